// The environment variables with which an unchanged program is checked. That program is this one, started
// again.

#include <cstdio>

#include "sennit/sennit.hpp"
#include "support/program.hpp"

#include <doctest/doctest.h>

using namespace sennit;

namespace {

/// What the skipped test case `name` prints, on both streams.
std::string output_of(const std::string& name, std::vector<std::string> variables) {
  variables.insert(variables.begin(), "/usr/bin/env");
  variables.insert(variables.end(),
                   {std::filesystem::read_symlink("/proc/self/exe"), "--no-skip", "--test-case=" + name});
  const test::Outcome outcome = test::run_program(variables);
  return outcome.output + outcome.errors;
}

void check_holds(const std::string& text, std::string_view part) {
  CHECK_MESSAGE(text.find(part) != std::string::npos, text, " lacks ", std::string(part));
}

}  // namespace

TEST_CASE("racing program" * doctest::skip()) {
  const Device device = Device::open();
  const Buffer<i64> x(device, 1);
  device.launch(for_each("last", [](Val<i64> i, Out<i64> last) { last[0] = i; }), 1000, x);
  std::printf("the last item was %s\n", x.read()[0] == 999 ? "999" : "another");
  CHECK(x.read()[0] < 1000);
}

TEST_CASE("overrunning program" * doctest::skip()) {
  const Device device = Device::open();
  const Buffer x(device, std::vector<i64>(16));
  device.launch(for_each("number", [](Val<i64> i, Out<i64> out) { out[i] = i; }), 9, x.slice(0, 8));
  std::printf("the neighbour holds %d\n", static_cast<int>(x.read()[8]));
  CHECK(x.read()[7] == 7);
}

TEST_CASE("the environment chooses check, its order, what it ignores, and its profile") {
  const auto with = [](const char* ignore, const char* other) {
    return output_of("racing program",
                     {"SENNIT_DEVICE=check", std::string("SENNIT_CHECK_IGNORE=") + ignore, other});
  };
  check_holds(with("", "SENNIT_CHECK_SEED="), "race on element 0");
  check_holds(with("Unwritten, race", "SENNIT_CHECK_SEED=0"), "the last item was 999");
  check_holds(with("race", "SENNIT_CHECK_SEED=3"), "the last item was another");
  check_holds(with("race", "SENNIT_CHECK_PROFILE=On"), "kernel 'last', 1 launch\n");
  check_holds(with("races", "SENNIT_CHECK_SEED=0"), "SENNIT_CHECK_IGNORE names 'races'");
  check_holds(with("", "SENNIT_CHECK_SEED=-1"), "must be a whole number");
  check_holds(with("", "SENNIT_CHECK_PROFILE=maybe"), "must be 1 or 0");
}

TEST_CASE("the environment turns bounds checks on for a real device") {
  check_holds(output_of("overrunning program", {"SENNIT_DEVICE=serial", "SENNIT_CHECK_BOUNDS=0"}),
              "the neighbour holds 8");
  check_holds(output_of("overrunning program", {"SENNIT_DEVICE=serial", "SENNIT_CHECK_BOUNDS=1"}),
              "out of bounds: element 8");
}
