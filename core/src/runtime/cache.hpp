#pragma once

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/backend.hpp"

namespace sennit::backend {

/// The 128-bit XXH3 hash, as `digest_size` hexadecimal digits.
std::string digest(std::string_view bytes);
inline constexpr std::size_t digest_size = 32;

/// Empty if the file cannot be read.
std::string read_file(const std::filesystem::path& path);

/// SENNIT_CACHE_DIR, or else "sennit" in the user's cache folder.
std::filesystem::path cache_location();
/// The same, made if missing. Its contents are run as code, so it is refused if anyone else could write
/// there.
std::filesystem::path cache_folder();

/// A name in the cache folder that no other thread or process is using. The file is removed on destruction.
class ScratchFile {
public:
  ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  const std::filesystem::path& path() const { return path_; }
  void write(std::string_view bytes) const;
  std::string read() const;

private:
  std::filesystem::path path_;
};

struct CacheEntry {
  /// A file that holds the binary, followed by a checksum.
  std::filesystem::path path;
  std::string binary;
};

/// The binary stored under `key`, which must cover source, flags, compiler and device model. If there is
/// none, or it is damaged, `build` makes it. Entries are published by rename, so any number of processes may
/// race.
CacheEntry cached_binary(std::initializer_list<std::string_view> key,
                         const std::function<std::string()>& build);

/// A device's programs by source and flags, so that a kernel traced again is not loaded again. A program is
/// unloaded when nothing refers to it, and it is not among the `kept` that were last asked for.
class ProgramTable {
public:
  explicit ProgramTable(std::size_t kept) : kept_(kept) {}

  using Load = std::function<std::shared_ptr<const Program>()>;
  std::shared_ptr<const Program> find_or_load(const std::string& source, const Load& load);

private:
  std::size_t kept_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<const Program>> programs_;
  std::deque<std::shared_ptr<const Program>> recent_;
};

}  // namespace sennit::backend
