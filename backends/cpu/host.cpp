#include "cpu/host.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace sennit::backend {
namespace {

int vector_bytes() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")) return 64;
  if (__builtin_cpu_supports("avx2")) return 32;
#endif
  return 16;
}

Host read_host() {
  Host found{.model = "this machine's processor"};
  std::ifstream description("/proc/cpuinfo");
  for (std::string line;
       std::getline(description, line) && !line.empty();) {  // the first core stands for all
    if (line.starts_with("model name")) found.model = line.substr(line.find(": ") + 2);
    for (const char* key : {"vendor_id", "cpu family", "model", "flags", "Features", "CPU part"}) {
      if (line.starts_with(key)) found.identity += line;
    }
  }
  found.traits = {
      .vector_bytes = vector_bytes(),
      .shared_bytes = 1 << 20,  // on the stack of the thread that runs the group
      .cache_bytes = std::max({sysconf(_SC_LEVEL2_CACHE_SIZE), sysconf(_SC_LEVEL3_CACHE_SIZE), 0L}),
      .memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
  return found;
}

}  // namespace

const Host& host() {
  static const Host found = read_host();
  return found;
}

}  // namespace sennit::backend
