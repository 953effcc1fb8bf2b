#pragma once

#include "example.hpp"
#include "support/program.hpp"

namespace sennit::test {

using Words = std::vector<std::string>;

inline Words sem_command(const Words& words, const Words& more = {}) {
  Words command{SENNIT_PROGRAM, "sem"};
  command.insert(command.end(), words.begin(), words.end());
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

inline Outcome succeed(const Words& command) {
  Outcome outcome = run_program(command);
  REQUIRE_MESSAGE(outcome.status == 0, outcome.output, outcome.errors);
  return outcome;
}

inline void check_failure(const Words& command, std::initializer_list<std::string_view> parts) {
  const Outcome outcome = run_program(command);
  CHECK(outcome.status > 0);
  CHECK(outcome.status < 128);
  for (const auto part : parts)
    CHECK_MESSAGE(holds(outcome.errors, part), outcome.errors, " lacks ", std::string(part));
}

struct ExampleRun : Example {
  std::string out(const std::string& name) const { return path() / name; }

  /// The waves reach the farthest station within these steps, if only just.
  Words run(const std::string& name, const Words& more = {}, const std::string& device = "serial") const {
    return sem_command({"run", path(), "--device", device, "--out", out(name), "--set", "NSTEP=300"}, more);
  }

  Words compare(const std::string& name, const std::string& reference, const std::string& tolerance) const {
    return sem_command({"compare", out(name), out(reference), "--tolerance", tolerance});
  }
};

}  // namespace sennit::test
