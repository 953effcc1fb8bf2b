#include "runtime/cache.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

#include "sennit/error.hpp"

namespace sennit::backend {
namespace {

namespace fs = std::filesystem;

/// Covers the name too, so that an entry is not trusted under another's.
std::string checksum(const std::string& name, std::string_view binary) {
  return digest(name + digest(binary));
}

[[noreturn]] void unusable(const fs::path& folder, std::string_view why) {
  throw Error(
      fmt::format("the kernel cache '{}' cannot be used: {}; set SENNIT_CACHE_DIR to a folder of your own",
                  folder.string(), why));
}

}  // namespace

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string read_file(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

fs::path cache_location() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return fs::path(value != nullptr ? value : "");
  };
  if (auto own = variable("SENNIT_CACHE_DIR"); !own.empty()) return absolute(own);
  if (const auto caches = variable("XDG_CACHE_HOME"); !caches.empty()) return caches / "sennit";
  if (const auto home = variable("HOME"); !home.empty()) return home / ".cache/sennit";
  return fs::temp_directory_path() / fmt::format("sennit-{}", geteuid());
}

fs::path cache_folder() {
  fs::path folder = cache_location();
  std::error_code shows_below;
  fs::create_directories(folder.parent_path(), shows_below);
  struct stat status {};
  if ((mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) || stat(folder.c_str(), &status) != 0) {
    unusable(folder, std::strerror(errno));
  }
  if (status.st_uid != geteuid())
    unusable(folder, fmt::format("it belongs to another user, number {}", status.st_uid));
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    unusable(folder, "other users can write to it, and its files are run as code (`chmod go-w` mends that)");
  return folder;
}

ScratchFile::ScratchFile() {
  const fs::path folder = cache_folder();
  std::string pattern = folder / "partial-XXXXXX";
  const int descriptor = mkstemp(pattern.data());
  if (descriptor < 0) unusable(folder, std::strerror(errno));
  close(descriptor);
  path_ = pattern;
}

ScratchFile::~ScratchFile() { unlink(path_.c_str()); }

void ScratchFile::write(std::string_view bytes) const {
  std::ofstream stream(path_, std::ios::binary);
  stream << bytes;
  stream.close();
  if (!stream) unusable(path_.parent_path(), std::strerror(errno));
}

std::string ScratchFile::read() const { return read_file(path_); }

CacheEntry cached_binary(std::initializer_list<std::string_view> key,
                         const std::function<std::string()>& build) {
  std::string digests;
  for (const std::string_view part : key) digests += digest(part);
  const std::string name = digest(digests) + ".kernel";
  CacheEntry entry{cache_folder() / name};

  const std::string stored = read_file(entry.path);
  entry.binary = stored.substr(0, stored.size() - std::min(stored.size(), digest_size));
  if (stored.ends_with(checksum(name, entry.binary))) return entry;

  // The folder may be deleted at any time, and the files of a compiler at work with it.
  for (int attempts_left = 3;; --attempts_left) {
    const ScratchFile file;
    try {
      entry.binary = build();
      if (!exists(file.path())) unusable(entry.path.parent_path(), "it is deleted again and again");
      file.write(entry.binary + checksum(name, entry.binary));
      if (std::rename(file.path().c_str(), entry.path.c_str()) != 0)
        unusable(entry.path.parent_path(), std::strerror(errno));
      return entry;
    } catch (const Error&) {
      if (exists(file.path()) || attempts_left == 0) throw;
    }
  }
}

std::shared_ptr<const Program> ProgramTable::find_or_load(const std::string& source, const Load& load) {
  const std::string key = digest(source);
  std::shared_ptr<const Program> dropped;  // unloading may wait for the device, so it comes after the lock
  std::unique_lock lock(mutex_);
  std::shared_ptr<const Program> program = programs_[key].lock();
  if (!program) {
    lock.unlock();  // other kernels can compile meanwhile
    program = load();
    lock.lock();
    std::erase_if(programs_, [](const auto& entry) { return entry.second.expired(); });
    programs_[key] = program;
  }
  std::erase(recent_, program);
  recent_.push_back(program);
  if (recent_.size() > kept_) {
    dropped = std::move(recent_.front());
    recent_.pop_front();
  }
  return program;
}

}  // namespace sennit::backend
