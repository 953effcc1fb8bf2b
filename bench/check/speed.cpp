// How fast `check` is, beside Oclgrind on the same kernels. docs/performance.md has the command.

#include <cstdlib>
#include <ctime>

#include "check/patterns.hpp"
#include "sennit/error.hpp"
#include "support/suite.hpp"

namespace sennit::bench {
namespace {

Device oclgrind() {
  for (const DeviceInfo& info : Device::list()) {
    if (info.model.starts_with("Oclgrind") && std::getenv("OCLGRIND_DATA_RACES") != nullptr)
      return Device::open(info.name);
  }
  throw DeviceUnavailable(
      "set OCL_ICD_VENDORS to Oclgrind's liboclgrind-rt-icd.so, and OCLGRIND_DATA_RACES=1");
}

Timed prepare(const Pattern& pattern, const Device& device, i64 side) {
  pattern.prepare(device, 32)();  // compiles
  return [device, launch = pattern.prepare(device, side)] {
    const std::clock_t start = std::clock();  // processor time: only Oclgrind has threads
    launch();
    device.synchronize();
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  };
}

void add_pattern(const Pattern& pattern, i64 side, const std::string& peer, Device (*open)()) {
  add({.work = pattern.name + "/" + std::to_string(side),
       .device = "check",
       .peer = peer,
       .amount = static_cast<double>(side * side),
       .unit = "item",
       .prepare = [=] { return prepare(pattern, open(), side); }});
}

[[maybe_unused]] const bool added = [] {
  for (const Pattern& pattern : patterns()) {
    for (const i64 side : {128, 1024}) add_pattern(pattern, side, "", [] { return Device::open("check"); });
    add_pattern(pattern, 128, "oclgrind", oclgrind);
  }
  return true;
}();

}  // namespace
}  // namespace sennit::bench
