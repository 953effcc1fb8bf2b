#include "sem/process/memory.hpp"

#include <fmt/core.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

namespace sennit::sem {

std::string format_bytes(double bytes) {
  constexpr std::string_view prefixes = "kMGTPE";
  std::size_t prefix = 0;
  for (bytes /= 1000; bytes >= 999.5 && prefix + 1 < prefixes.size(); bytes /= 1000) ++prefix;
  return fmt::format("{:.3g} {}B", bytes, prefixes[prefix]);
}

double memory_limit() {
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min(static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
                  static_cast<double>(address_space.rlim_cur));
}

void keep_freed_memory() {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
}

void check_fits_memory(double bytes, std::string_view what, std::string_view way_out) {
  if (bytes <= memory_limit()) return;
  throw std::runtime_error(fmt::format("{} need {} of memory, but this process can have only {}; {}", what,
                                       format_bytes(bytes), format_bytes(memory_limit()), way_out));
}

}  // namespace sennit::sem
