// How fast `check` is, beside Oclgrind on the same kernels. docs/performance.md has the command.

#include <cstdlib>

#include "check/patterns.hpp"
#include "sennit/error.hpp"
#include "support/harness.hpp"

namespace sennit::bench {
namespace {

constexpr i64 side = 1024;

Device oclgrind() {
  for (const DeviceInfo& info : Device::list()) {
    if (info.model.starts_with("Oclgrind") && std::getenv("OCLGRIND_DATA_RACES") != nullptr)
      return Device::open(info.name);
  }
  throw Error("set OCL_ICD_VENDORS to Oclgrind's liboclgrind-rt-icd.so, and OCLGRIND_DATA_RACES=1");
}

Timed prepare(const Pattern& pattern, const Device& device) {
  pattern.prepare(device, 32)();  // compiles
  return [device, launch = pattern.prepare(device, side)] {
    return time_on_host([&] {
      launch();
      device.synchronize();
    });
  };
}

[[maybe_unused]] const bool added = [] {
  for (const Pattern& pattern : patterns()) {
    Case timed{.work = pattern.name, .device = "check", .amount = side * side, .unit = "items"};
    timed.prepare = [=] { return prepare(pattern, Device::open("check")); };
    add(timed);
    timed.author = "oclgrind";
    timed.prepare = [=] { return prepare(pattern, oclgrind()); };
    add(timed);
  }
  return true;
}();

}  // namespace
}  // namespace sennit::bench
