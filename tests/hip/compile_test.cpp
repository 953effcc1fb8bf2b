#include <fmt/core.h>

#include "bundle/targets.hpp"
#include "hip/hip.hpp"
#include "runtime/state.hpp"
#include "sennit/kernels/catalog.hpp"
#include "sennit/kernels/scan.hpp"
#include "sennit/kernels/select.hpp"
#include "sennit/kernels/sort.hpp"
#include "support/errors.hpp"
#include "support/program.hpp"
#include "waves/catalog.hpp"

namespace sennit::test {
namespace {

constexpr std::array amd_targets{"gfx90a", "gfx942", "gfx1100"};

/// Whether the metadata of code objects, which is MessagePack, has the key, and always gives 0 for it.
bool is_zero_in(const std::string& code, const std::string& key) {
  std::size_t place = code.find(key);
  if (place == std::string::npos) return false;
  while (place != std::string::npos && code.at(place + key.size()) == '\0') place = code.find(key, place + 1);
  return place == std::string::npos;
}

void check_for_spills(const std::string& code) {
  CHECK(is_zero_in(code, ".vgpr_spill_count"));
  CHECK(is_zero_in(code, ".private_segment_fixed_size"));
}

bool has_hiprtc() {
  try {
    backend::hiprtc_identity();
    return true;
  } catch (const DeviceUnavailable& error) {
    fmt::print("skipped compiling for AMD's GPUs: {}\n", error.what());
    return false;
  }
}

TEST_CASE("every kernel that ships compiles for AMD's GPUs, without spills" * doctest::test_suite("hiprtc")) {
  if (!has_hiprtc()) return;
  for (const std::string architecture : amd_targets) {
    const backend::BundleTarget target = backend::parse_target(architecture);
    std::vector<AnyKernel> kernels = library_kernels(target.traits);
    for (AnyKernel& wave : waves::typical_kernels(target.traits)) kernels.push_back(std::move(wave));
    for (const AnyKernel& kernel : kernels) {
      INFO(kernel.name(), " for ", architecture);
      const backend::Source source = target.print(backend::specialise(kernel.state().code, {}));
      backend::check_limits(source.signature, {.name = architecture, .traits = target.traits});
      check_for_spills(target.compile(source));
    }
  }
}

TEST_CASE("calls that make their kernels as they go" * doctest::skip()) {
  const Device device = Device::open();
  const Buffer values(device, std::vector<i32>{3, -1, 4, 1});
  const auto is_positive = [](Val<i32> value) { return value > 0; };
  CHECK(select_rows(device.stream(), values, is_positive).size() == 3);
  CHECK(select_values(device.stream(), values, is_positive).size() == 3);
  top_k(device.stream(), values, 2);
  inclusive_scan(device.stream(), values, values);
  CHECK(values.read().back() == 7);
}

TEST_CASE("so do the kernels that commands and calls make as they go" * doctest::test_suite("hiprtc")) {
  if (!has_hiprtc()) return;
  const Scratch scratch;
  std::string rows = "key,price,count\n";
  for (int i = 0; i < 3000; ++i) rows += fmt::format("{},{}.25,{}\n", i % 7, i * 37 % 1000, i);
  const std::string table = scratch.write("table.csv", rows);
  const std::string packed = scratch.path() / "table.sennit";
  const std::string sennit = SENNIT_COMMAND;
  const std::vector<std::vector<std::string>> commands{
      {sennit, "pack", table, "--out", packed},
      {sennit, "select", packed, "--where", "price > 990 and count * 2 > key"},
      {sennit, "reduce", packed, "--where", "price > 50", "--by", "key", "--sum", "count * key", "--mean",
       "price"},
      {sennit, "reduce", packed, "--approx", "--where", "price > 50", "--sum", "price * count"},
      {sennit, "reduce", table, "--by", "count", "--max", "price", "--count"},
      {std::filesystem::read_symlink("/proc/self/exe"), "--no-skip", "--test-case=calls that make*"}};
  for (const std::string architecture : amd_targets) {
    const std::string bundle = scratch.path() / architecture;
    for (std::vector<std::string> command : commands) {
      INFO(command[1], " for ", architecture);
      command.insert(command.begin(),
                     {"/usr/bin/env", "SENNIT_POSE=" + architecture, "SENNIT_BUNDLE=" + bundle});
      const Outcome outcome = run_program(command);
      REQUIRE_MESSAGE(outcome.status == 0, outcome.errors);
    }
    check_for_spills(read_file(bundle));
  }
}

}  // namespace
}  // namespace sennit::test
