#include "sennit/kokkos.hpp"
#include "sennit/sennit.hpp"
#include "support/errors.hpp"

namespace sennit {
namespace {

template <class Data, class Layout = Kokkos::LayoutRight>
using HostView = Kokkos::View<Data, Layout, Kokkos::HostSpace>;

const auto& number_cells() {
  static const auto kernel = for_each_2d(
      "number_cells",
      [](Val<i64> y, Val<i64> x, OutView<i64, 2, Contiguous::none> out) { out(y, x) = 10 * y + x + 1; });
  return kernel;
}

TEST_CASE_TEMPLATE("Kokkos Views and subviews are written in place", Layout, Kokkos::LayoutLeft,
                   Kokkos::LayoutRight) {
  const Device device = Device::open("kokkos");
  const HostView<i64***, Layout> cube("cube", 5, 3, 7);
  device.launch(number_cells(), {2, 4}, Kokkos::subview(cube, std::pair(1, 3), 1, std::pair(2, 6)));
  for (int i = 0; i < 5 * 3 * 7; ++i) {
    const int y = i / 21, plane = i / 7 % 3, x = i % 7;
    const bool is_inside = y >= 1 && y < 3 && plane == 1 && x >= 2 && x < 6;
    CHECK(cube(y, plane, x) == (is_inside ? 10 * (y - 1) + (x - 2) + 1 : 0));
  }
}

TEST_CASE("contiguous Kokkos Views pass as buffers, and are checked as buffers are") {
  const Device device = Device::open("kokkos");
  const auto add = for_each("add", [](Val<i64> i, In<float> x, InOut<float> y) { y[i] += x[i]; });
  const HostView<float**> rows("rows", 2, 2);
  Kokkos::deep_copy(rows, 2.0f);
  const auto second = Kokkos::subview(rows, 1, Kokkos::ALL);
  const HostView<const float*> first = Kokkos::subview(rows, 0, Kokkos::ALL);
  static_assert(!std::is_convertible_v<decltype(first), detail::Passed<InOut<float>>>);
  static_assert(!std::is_convertible_v<decltype(first), detail::Passed<In<double>>>);

  device.launch(add, 2, first, second);
  Device::open("serial").launch(add, 2, first, second);
  device.launch(add, 0, HostView<float*>(), HostView<float*>());
  CHECK(wrap_view(device, rows).buffer().read() == std::vector<float>{2, 2, 6, 6});
  test::check_error([&] { device.launch(add, 2, rows, second); }, {"overlap"});
  test::check_error([&] { device.launch(add, 2, Kokkos::subview(rows, Kokkos::ALL, 0), second); },
                    {"'rows'", "contiguous"});
}

}  // namespace
}  // namespace sennit
