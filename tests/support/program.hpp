#pragma once

#include <string>
#include <vector>

#include "support/files.hpp"

namespace sennit::test {

struct Outcome {
  int status = 0;  ///< The exit status, or 128 plus the number of the signal that ended the program.
  std::string output;
  std::string errors;
};

/// A running program, whose output is kept. It is killed if it is not waited for.
class Program {
public:
  /// `command` is the program's path and then its arguments; no shell reads them.
  explicit Program(std::vector<std::string> command);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Waits until standard error holds `text`. False if the program ended first, or after a minute.
  bool wait_for_error_text(std::string_view text) const;
  void signal(int number) const;
  Outcome wait();

private:
  Scratch streams_;
  int id_ = 0;
};

inline Outcome run_program(std::vector<std::string> command) { return Program(std::move(command)).wait(); }

}  // namespace sennit::test
