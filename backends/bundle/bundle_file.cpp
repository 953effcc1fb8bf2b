#include "bundle/bundle_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "runtime/cache.hpp"
#include "sennit/bundle.hpp"
#include "sennit/error.hpp"

namespace sennit::backend {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view magic = "SENNITKB";
constexpr u64 version = 1;
static_assert(std::endian::native == std::endian::little);

[[noreturn]] void refuse(const fs::path& path, std::string_view why) {
  throw Error(fmt::format("the bundle '{}' {}", path.string(), why));
}

void append_number(std::string& bytes, u64 number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

std::string encode(const Bundle& bundle) {
  std::string bytes(magic);
  append_number(bytes, version);
  for (const auto& [key, binary] : bundle) {
    for (const std::string* field : {&key.target, &key.name, &key.digest, &binary}) {
      append_number(bytes, field->size());
      bytes += *field;
    }
  }
  return bytes + digest(bytes);
}

class Decoder {
public:
  Decoder(const fs::path& path, std::string_view bytes) : path_(path), whole_(bytes), rest_(bytes) {}

  Bundle decode() {
    if (!rest_.starts_with(magic))
      refuse(path_, "is some other kind of file; name a bundle, or a new file to record");
    take(magic.size());
    if (const u64 found = number(); found != version)
      refuse(path_,
             fmt::format("has format version {}, and this Sennit reads {}; record it again", found, version));
    if (rest_.size() < digest_size ||
        !whole_.ends_with(digest(whole_.substr(0, whole_.size() - digest_size))))
      damaged();
    rest_.remove_suffix(digest_size);

    Bundle bundle;
    while (!rest_.empty()) {
      const BundleKey key{field(), field(), field()};
      bundle[key] = field();
    }
    return bundle;
  }

private:
  [[noreturn]] void damaged() const { refuse(path_, "is damaged or cut short; copy or record it again"); }

  std::string_view take(u64 size) {
    if (size > rest_.size()) damaged();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  u64 number() {
    u64 value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  std::string field() { return std::string(take(number())); }

  const fs::path& path_;
  std::string_view whole_;
  std::string_view rest_;
};

/// Locks the bundle's folder, since the file itself is replaced.
class WriteLock {
public:
  explicit WriteLock(const fs::path& bundle)
      : folder_(open(absolute(bundle).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    if (folder_ < 0) refuse(bundle, fmt::format("cannot be written: {}", std::strerror(errno)));
    while (flock(folder_, LOCK_EX) != 0 && errno == EINTR) {
    }
  }
  WriteLock(const WriteLock&) = delete;
  WriteLock& operator=(const WriteLock&) = delete;
  ~WriteLock() { close(folder_); }

private:
  int folder_;
};

}  // namespace

Bundle read_bundle(const fs::path& path) {
  if (access(path.c_str(), R_OK) != 0)
    refuse(path, fmt::format("cannot be read: {}; record it with SENNIT_POSE set", std::strerror(errno)));
  const std::string bytes = read_file(path);
  return Decoder(path, bytes).decode();
}

void add_to_bundle(const fs::path& path, const BundleKey& key, const std::string& binary) {
  const WriteLock lock(path);
  Bundle bundle = exists(path) ? read_bundle(path) : Bundle{};
  if (!bundle.emplace(key, binary).second) return;
  const std::string partial = fmt::format("{}.partial-{}", path.string(), getpid());
  std::ofstream stream(partial, std::ios::binary);
  stream << encode(bundle);
  stream.close();
  if (stream && std::rename(partial.c_str(), path.c_str()) == 0) return;
  const std::string why = std::strerror(errno);
  unlink(partial.c_str());
  refuse(path, "cannot be written: " + why);
}

}  // namespace sennit::backend

std::vector<sennit::BundledKernel> sennit::list_bundle(const std::string& path) {
  std::vector<BundledKernel> kernels;
  for (const auto& [key, binary] : backend::read_bundle(path))
    kernels.push_back({key.target, key.name, std::ssize(binary)});
  return kernels;
}
