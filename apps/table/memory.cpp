#include "table/memory.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>
#include <system_error>

#include "common/signals.hpp"

namespace sennit::app {
namespace {

[[noreturn]] void cannot_read(const std::filesystem::path& path) {
  throw std::system_error(errno, std::generic_category(), fmt::format("cannot read '{}'", path.string()));
}

class Mapping;
std::mutex mappings_mutex;
std::set<const Mapping*> mappings;

/// Owns the mapped bytes of a file, and remembers the state that the file was in.
class Mapping {
public:
  Mapping(const std::filesystem::path& path, const struct stat& state, std::byte* start)
      : path_(path), state_(state), bytes_(start, state.st_size), watch_(path, bytes_) {
    const std::lock_guard lock(mappings_mutex);
    mappings.insert(this);
  }

  ~Mapping() {
    const std::lock_guard lock(mappings_mutex);
    mappings.erase(this);
    munmap(bytes_.data(), bytes_.size());
  }

  void require_unchanged() const {
    struct stat now {};
    if (stat(path_.c_str(), &now) != 0 || now.st_dev != state_.st_dev || now.st_ino != state_.st_ino) return;
    if (now.st_size != state_.st_size || now.st_mtim.tv_sec != state_.st_mtim.tv_sec ||
        now.st_mtim.tv_nsec != state_.st_mtim.tv_nsec)
      throw std::runtime_error(fmt::format("'{}' {} while it was being read", path_.string(),
                                           now.st_size < state_.st_size ? "shrank" : "changed"));
  }

private:
  std::filesystem::path path_;
  struct stat state_;
  std::span<std::byte> bytes_;
  WatchedFile watch_;
};

}  // namespace

Memory::Memory(std::size_t size) : size_(size) {
  // Filling a fresh batch costs more in page faults than in decoding, unless the pages are large.
  constexpr std::size_t large_page = 2 << 20;
  const std::size_t alignment = size >= large_page ? large_page : 128;
  const std::size_t rounded = (size / alignment + 1) * alignment;
  auto* start = static_cast<std::byte*>(std::aligned_alloc(alignment, rounded));
  if (start == nullptr) throw std::bad_alloc();
  data_.reset(start, std::free);
  if (alignment == large_page) madvise(start, rounded, MADV_HUGEPAGE);
}

Memory Memory::of_file(const std::filesystem::path& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) cannot_read(path);
  struct stat state {};
  if (fstat(fileno(file.get()), &state) != 0) cannot_read(path);
  if (const auto size = std::size_t(state.st_size); S_ISREG(state.st_mode) && size > 0) {
    void* mapped = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
    if (mapped == MAP_FAILED) cannot_read(path);
    auto* start = static_cast<std::byte*>(mapped);
    return {{std::make_shared<Mapping>(path, state, start), start}, size};
  }
  return of_stream([&](std::span<std::byte> room) {
    const std::size_t count = std::fread(room.data(), 1, room.size(), file.get());
    if (std::ferror(file.get()) != 0) cannot_read(path);
    return count;
  });
}

Memory Memory::of_stream(const std::function<std::size_t(std::span<std::byte>)>& read) {
  const std::size_t most = std::size_t(sysconf(_SC_PHYS_PAGES)) * std::size_t(sysconf(_SC_PAGESIZE)) / 2;
  std::unique_ptr<std::byte, void (*)(void*)> bytes(nullptr, std::free);
  std::size_t size = 0, room = 0;
  for (std::size_t count = 1; count > 0; size += count) {
    if (size == room) {
      room = std::min(std::max<std::size_t>(2 * room, 1 << 16), most);
      std::byte* smaller = bytes.release();
      void* larger = size < most ? std::realloc(smaller, room) : nullptr;  // It moves pages, not bytes.
      bytes.reset(larger != nullptr ? static_cast<std::byte*>(larger) : smaller);
      if (larger == nullptr)
        throw std::runtime_error(
            fmt::format("a pipe or a compressed file is read whole, and there is no memory for more than {} "
                        "MiB of this one; save it as a plain file",
                        size >> 20));
    }
    count = read({bytes.get() + size, room - size});
  }
  return {std::move(bytes), size};
}

void require_unchanged_files() {
  const std::lock_guard lock(mappings_mutex);
  for (const Mapping* mapping : mappings) mapping->require_unchanged();
}

}  // namespace sennit::app
