// cache_probe DEVICE CONSTANT [fast]: prints twice the constant, as computed by a kernel that has it built
// in.

#include <cstdio>
#include <string>

#include "sennit/buffer.hpp"

int main(int argc, char** argv) {
  using namespace sennit;
  try {
    const Device device = Device::open(argv[1]);
    const int constant = std::stoi(argv[2]);
    const auto scale =
        for_each("scale", [=](Val<i64> i, InOut<i32> x) { x[i] *= constant; }, {.fast_math = argc > 3});
    const Buffer x(device, std::vector{2});
    device.launch(scale, 1, x);
    std::printf("%d", x.read()[0]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
