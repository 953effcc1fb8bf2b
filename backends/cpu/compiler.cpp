#include "cpu/compiler.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <sstream>

#include "cpu/host.hpp"
#include "runtime/cache.hpp"
#include "support/compile_error.hpp"
#include "support/shared_library.hpp"

namespace sennit::backend {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> find_program(const std::string& name) {
  const auto is_program = [](const fs::path& file) {
    return access(file.c_str(), X_OK) == 0 && is_regular_file(file);
  };
  if (name.find('/') != std::string::npos)
    return is_program(name) ? std::optional(fs::absolute(name)) : std::nullopt;
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (is_program(fs::path(folder) / name)) return fs::absolute(fs::path(folder) / name);
  }
  return std::nullopt;
}

/// Runs a command, without a shell, and returns what went wrong, or nothing.
std::optional<std::string> run(std::vector<std::string> command) {
  const ScratchFile log;
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, log.path().c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&streams, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &streams, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) return std::strerror(error);

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status == 0) return std::nullopt;
  return WIFEXITED(status) ? fmt::format("{}It exited with status {}.", log.read(), WEXITSTATUS(status))
                           : fmt::format("{}It was ended by signal {}.", log.read(), WTERMSIG(status));
}

}  // namespace

std::optional<fs::path> find_compiler() {
  if (const char* chosen = std::getenv("SENNIT_CXX"); chosen != nullptr && *chosen != '\0')
    return find_program(chosen);
  for (const char* name : {"c++", "g++", "clang++"}) {
    if (auto found = find_program(name)) return found;
  }
  return std::nullopt;
}

fs::path require_compiler() {
  if (auto found = find_compiler()) return *found;
  throw DeviceUnavailable(std::string(no_compiler));
}

CacheEntry compile_to_library(const fs::path& compiler, const Source& source, std::string_view architecture) {
  const std::string flags = fmt::format(
      "-std=c++17 -O2 -march={} -ffp-contract={} -fno-math-errno -fno-trapping-math -fwrapv "
      "-fno-strict-aliasing "
      "-fno-exceptions -fno-stack-protector -fPIC -shared -nostdlib -pipe -w -x c++",
      architecture, source.signature.fast_math ? "fast" : "off");
  const auto build = [&] {
    const ScratchFile input;
    const ScratchFile output;
    input.write(source.text);
    std::vector<std::string> command{compiler};
    std::istringstream words(flags);
    for (std::string word; words >> word;) command.push_back(word);
    command.insert(command.end(), {input.path(), "-o", output.path(), "-lm", "-lgcc"});
    if (const auto problem = run(command)) {
      compiler_refused(compiler.string(), source, *problem,
                       "SENNIT_CXX chooses the compiler, which must be GCC 12, Clang 14 or later");
    }
    return output.read();
  };
  return cached_binary({source.text, flags, identity_of(compiler), host().identity}, build);
}

}  // namespace sennit::backend
