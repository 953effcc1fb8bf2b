// A Kokkos program adopts one kernel. It keeps its own Views, and its own threads do the work.

#include <cstdio>
#include <sennit/kokkos.hpp>
#include <sennit/sennit.hpp>

int main(int argc, char** argv) {
  using namespace sennit;
  const Kokkos::ScopeGuard kokkos(argc, argv);
  using Range = Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>;
  constexpr int count = 1000;
  const Kokkos::View<double* [3], Kokkos::LayoutRight, Kokkos::HostSpace> points("points", count);
  const Kokkos::View<double*, Kokkos::HostSpace> odd("odd", count);
  Kokkos::parallel_for(Range(0, count), [=](int i) { points(i, 1) = i; });

  // The adopted kernel reads one column, whose stride is 3, in place.
  const auto make_odd = for_each("make_odd", [](Val<i64> i, InView<double, 1, Contiguous::none> y,
                                                Out<double> out) { out[i] = 2.0 * y(i) + 1.0; });
  const Device device = Device::open("kokkos");
  device.launch(make_odd, count, Kokkos::subview(points, Kokkos::ALL, 1), odd);

  double total = 0;
  Kokkos::parallel_reduce(
      Range(0, count), [=](int i, double& sum) { sum += odd(i); }, total);
  std::printf("The first %d odd numbers add up to %.0f on %s.\n", count, total, device.model().c_str());
  return total == count * count ? 0 : 1;
}
