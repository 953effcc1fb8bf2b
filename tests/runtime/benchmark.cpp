#include <doctest/doctest.h>

#include "support/program.hpp"

TEST_CASE(
    "the harness prepares only what is selected, times rivals in turns, and tells failure from absence") {
  const auto run = [](const std::string& filter, const char* format = "console") {
    return sennit::test::run_program(
        {HARNESS_PROBE, "--benchmark_filter=" + filter, std::string("--benchmark_format=") + format});
  };
  const auto holds = [](const std::string& text, std::string_view part) {
    return text.find(part) != std::string::npos;
  };

  const auto sums = run("^sum");
  CHECK(sums.status == 0);
  CHECK(holds(sums.errors, "++spspspspspsp+tttttt"));
  CHECK(holds(sums.output, "2.000 x the speed of loop, 4.000 x the speed of there"));
  CHECK(holds(sums.output, "skipped: no such card"));
  CHECK(run("^sum", "json").output.ends_with("}\n"));

  const auto others = run("-sum");
  CHECK(others.status == 1);
  CHECK(holds(others.errors, "scan/here/sennit failed: wrong"));
  CHECK(!holds(others.errors, "+s"));
  CHECK(holds(run("nothing").errors, "no benchmark is selected"));
  CHECK(holds(run("(").errors, "no regular expression"));
}
