// cache_probe DEVICE CONSTANT [HABIT]: prints twice the constant, as computed by a kernel that has it built
// in. The habits are `fast` math, `daemon`, which ignores SIGCHLD, `steps`, which makes a kernel for each
// constant up to that one, and `late`, which does the work in a static destructor too.

#include <csignal>
#include <cstdio>
#include <string>

#include "sennit/buffer.hpp"

namespace {

int probe(const char* device_name, int first, int last, bool is_fast) noexcept {
  using namespace sennit;
  try {
    const Device device = Device::open(device_name);
    int result = 0;
    for (int constant = first; constant <= last; ++constant) {
      const auto scale =
          for_each("scale", [=](Val<i64> i, InOut<i32> x) { x[i] *= constant; }, {.fast_math = is_fast});
      const Buffer x(device, std::vector{2});
      device.launch(scale, 1, x);
      result = x.read()[0];
    }
    std::printf("%d", result);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

struct Late {
  ~Late() {
    if (device != nullptr) probe(device, 4, 4, false);
  }
  const char* device = nullptr;
} late;

}  // namespace

int main(int argc, char** argv) {
  const std::string habit = argc > 3 ? argv[3] : "";
  if (habit == "daemon") std::signal(SIGCHLD, SIG_IGN);
  if (habit == "late") late.device = argv[1];
  const int constant = std::atoi(argv[2]);
  return probe(argv[1], habit == "steps" ? 2 : constant, constant, habit == "fast");
}
