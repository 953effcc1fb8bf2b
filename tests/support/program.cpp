#include "support/program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>
#include <utility>

namespace sennit::test {

Program::Program(std::vector<std::string> command) {
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
  const auto output = streams_.write("output", "");
  const auto errors = streams_.write("errors", "");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors.c_str(), O_WRONLY, 0);
  const int error = posix_spawn(&id_, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + command[0]);
}

Program::~Program() {
  if (id_ == 0) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

bool Program::wait_for_error_text(std::string_view text) const {
  for (int attempt = 0; attempt < 30'000; ++attempt) {
    siginfo_t ended{};
    waitid(P_PID, id_, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (read_file(streams_.path() / "errors").find(text) != std::string::npos) return true;
    if (ended.si_pid != 0) return false;
    usleep(2000);
  }
  return false;
}

void Program::signal(int number) const {
  if (id_ != 0) kill(id_, number);
}

Outcome Program::wait() {
  int status = 0;
  if (id_ == 0 || waitpid(std::exchange(id_, 0), &status, 0) < 0)
    throw std::logic_error("no program to wait for");
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          read_file(streams_.path() / "output"), read_file(streams_.path() / "errors")};
}

}  // namespace sennit::test
