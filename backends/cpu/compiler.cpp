#include "cpu/compiler.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <sstream>

#include "cpu/host.hpp"
#include "runtime/cache.hpp"
#include "support/compile_error.hpp"
#include "support/shared_library.hpp"

namespace sennit::backend {
namespace {

namespace fs = std::filesystem;

/// Runs a command with one more variable set, and returns what went wrong, or nothing. A shell writes down
/// its status, which waitpid cannot give in a program that ignores SIGCHLD or reaps every child. The
/// command's words are arguments, never script.
std::optional<std::string> run(std::vector<std::string> command, const std::string& setting) {
  const ScratchFile log;
  const ScratchFile status;
  command.insert(command.begin(), {"/bin/sh", "-c", R"(export "$1"; shift; "$@"; printf %d $? >"$0")",
                                   status.path(), setting});
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, log.path().c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&streams, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t restored;
  sigemptyset(&restored);
  sigaddset(&restored, SIGCHLD);
  posix_spawnattr_setsigdefault(&attributes, &restored);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &streams, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) return std::strerror(error);

  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  const std::string code = status.read();
  if (code == "0") return std::nullopt;
  return log.read() + (code.empty() ? "It was interrupted." : fmt::format("It exited with status {}.", code));
}

}  // namespace

bool is_arm(std::string_view architecture) {
#ifdef __aarch64__
  if (architecture == "native") return true;
#endif
  return architecture.starts_with("armv");
}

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
  // Not -fno-trapping-math: GCC 12 then makes -0.0 of a small negative float that goes through an integer.
  // The partial redundancy elimination of GCC 12 and 13 can use a vector's parts before they are made.
  // GCC's last scheduler reorders accesses, which costs a scan a quarter of its speed; x86 cores need none.
  const std::string flags = fmt::format(
      "-std=c++17 -O2 -march={}{} -fno-tree-pre -ffp-contract={} -fno-math-errno -fwrapv "
      "-fno-strict-aliasing -fno-delete-null-pointer-checks "
      "-fno-exceptions -fno-stack-protector -fPIC -shared -nostdlib -pipe -w -x c++",
      architecture, is_arm(architecture) ? "" : " -fno-schedule-insns2",
      source.signature.fast_math ? "fast" : "off");
  // LLVM 15 and earlier can restart a loop's index in its vectorised remainder. Only Clang reads this
  // variable, which also deletes the flags that it lacks.
  const std::string for_clang =
      "CCC_OVERRIDE_OPTIONS=# x-fno-tree-pre x-fno-schedule-insns2 +-mllvm "
      "+-enable-epilogue-vectorization=false";
  const auto build = [&] {
    const ScratchFile input;
    const ScratchFile output;
    input.write(source.text);
    std::vector<std::string> command{compiler};
    std::istringstream words(flags);
    for (std::string word; words >> word;) command.push_back(word);
    command.insert(command.end(), {input.path(), "-o", output.path(), "-lm", "-lgcc"});
    const auto problem = run(command, for_clang);
    std::string binary = output.read();
    if (problem || binary.empty()) {
      compiler_refused(compiler.string(), source, problem.value_or("It wrote no library."),
                       "SENNIT_CXX chooses the compiler, which must be GCC 12, Clang 14 or later");
    }
    return binary;
  };
  return cached_binary({source.text, flags, for_clang, identity_of(compiler), host().identity}, build);
}

}  // namespace sennit::backend
