#include "table/memory.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <system_error>

namespace sennit::app {
namespace {

[[noreturn]] void cannot_read(const std::filesystem::path& path) {
  throw std::system_error(errno, std::generic_category(), fmt::format("cannot read '{}'", path.string()));
}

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
  if (const std::size_t size = is_regular_file(path) ? file_size(path) : 0; size > 0) {
    void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
    if (start == MAP_FAILED) cannot_read(path);
    return {{static_cast<std::byte*>(start), [size](std::byte* mapped) { munmap(mapped, size); }}, size};
  }
  const auto bytes = std::make_shared<std::string>();
  char block[1 << 16];
  while (const std::size_t count = std::fread(block, 1, sizeof block, file.get()))
    bytes->append(block, count);
  if (std::ferror(file.get()) != 0) cannot_read(path);
  return {{bytes, reinterpret_cast<std::byte*>(bytes->data())}, bytes->size()};
}

}  // namespace sennit::app
