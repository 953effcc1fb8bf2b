// Launches each pattern once on the default device, for a profiler to watch. The argument is the side.

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "check/patterns.hpp"

int main(int count, char** arguments) try {
  const long side = count == 2 ? std::atol(arguments[1]) : 0;
  if (side <= 0 || side % 32 != 0) throw std::invalid_argument("give one multiple of 32, such as 1024");
  const sennit::Device device = sennit::Device::open();
  for (const sennit::bench::Pattern& pattern : sennit::bench::patterns()) {
    pattern.prepare(device, side)();
    device.synchronize();
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
