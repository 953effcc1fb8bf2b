// Usage: bundled_program DEVICE FACTOR FIRST. Prints the sum of FACTOR * i for i from FIRST to 999, and then
// whether NVRTC has been loaded. FACTOR is a constant of the kernel, and so are the device's traits.

#include <link.h>

#include <cstdio>
#include <numeric>

#include "sennit/sennit.hpp"

namespace {

using namespace sennit;

bool has_loaded_nvrtc() {
  const auto is_nvrtc = [](dl_phdr_info* library, std::size_t, void*) -> int {
    return std::string_view(library->dlpi_name).find("nvrtc") != std::string_view::npos;
  };
  return dl_iterate_phdr(is_nvrtc, nullptr) != 0;
}

int scaled_sum(const Device& device, int factor, int first) {
  const int width = device.traits().vector_bytes + device.traits().compute_units;
  const auto sum = kernel("scaled_sum", GroupSize{width}, [=](Group g, In<i32> x, Accum<i32> total) {
    g.each(width, [&](Val<i32> t) { total.add(0, factor * x.load_or(g.id() * width + t, 0)); });
  });
  std::vector<i32> values(1000);
  std::iota(values.begin(), values.end(), 0);
  const Buffer total(device, std::vector{0});
  device.launch(sum, 1000 / width + 1, Buffer(device, values).slice(first, 1000 - first), total);
  return total.read()[0];
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) return 2;
  const int sum = scaled_sum(Device::open(argv[1]), std::stoi(argv[2]), std::stoi(argv[3]));
  std::printf("%d %s\n", sum, has_loaded_nvrtc() ? "with NVRTC" : "alone");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
