// A plain C++ program adopts one kernel, which works on its own vector, and one from the library.

#include <cstdio>
#include <sennit/kernels/exact_sum.hpp>
#include <sennit/sennit.hpp>

using namespace sennit;

int main() {
  constexpr int count = 1000;
  std::vector<double> values(count);

  const Device device = Device::open("cpu");
  const Buffer<double> x = wrap_memory(device, std::span(values));
  device.launch(for_each("make_odd", [](Val<i64> i, Out<double> v) { v[i] = cast<double>(2 * i + 1); }),
                count, x);

  const double total = exact_sum(device.stream(), x);
  std::printf("The odd numbers up to %.0f add up to %.0f.\n", values.back(), total);
  return values.back() == 2 * count - 1 && total == count * count ? 0 : 1;
}
