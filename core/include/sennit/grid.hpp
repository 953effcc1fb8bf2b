#pragma once

#include <array>

#include "sennit/device.hpp"

namespace sennit {
namespace detail {

inline constexpr int grid_group_size = 256;

/// How many groups cover a grid. Throws if an extent is negative or they are too many.
i64 grid_groups(const AnyKernel& kernel, const long3& extents);
/// Opens the phase and the guard in which a group visits its part of the grid, and returns the point.
Val<long3> open_grid(const Val<long3>& extents, Where where);

}  // namespace detail

/// A kernel over a grid of 2 or 3 dimensions. It is launched with the extents, slowest first, in place of a
/// count: `device.launch(blur, {height, width}, from, to)`.
template <int Rank, class... P>
class GridKernel : public Kernel<Val<long3>, P...> {
public:
  explicit GridKernel(const Kernel<Val<long3>, P...>& groups) : Kernel<Val<long3>, P...>(groups) {}

  void launch(const Stream& stream, const std::array<i64, Rank>& extents,
              const detail::Passed<P>&... arguments) const {
    const long3 grid{extents[Rank - 1], extents[Rank - 2], Rank == 3 ? extents[0] : 1};
    stream.launch<Val<long3>, P...>(*this, detail::grid_groups(*this, grid), grid, arguments...);
  }
};

namespace detail {

template <int Rank, class... P, class Visit>
GridKernel<Rank, P...> define_grid(std::string_view name, KernelOptions options, Where where,
                                   const Visit& visit) {
  options.labels.insert(options.labels.begin(), "grid");
  const auto body = [&](Group, Val<long3> extents, P... parameters) {
    visit(open_grid(extents, where), parameters...);
    close_region();
    close_region();
  };
  return GridKernel<Rank, P...>(kernel(name, GroupSize{grid_group_size}, body, options, where));
}

template <class Body, class... P>
auto define_2d(std::string_view name, const Body& body, const KernelOptions& options, Where where,
               void (Body::*)(Val<i64>, Val<i64>, P...) const) {
  return define_grid<2, std::remove_cvref_t<P>...>(
      name, options, where, [&](const Val<long3>& at, const auto&... each) { body(at.y, at.x, each...); });
}

template <class Body, class... P>
auto define_3d(std::string_view name, const Body& body, const KernelOptions& options, Where where,
               void (Body::*)(Val<i64>, Val<i64>, Val<i64>, P...) const) {
  return define_grid<3, std::remove_cvref_t<P>...>(
      name, options, where,
      [&](const Val<long3>& at, const auto&... each) { body(at.z, at.y, at.x, each...); });
}

}  // namespace detail

/// A kernel that calls `body(y, x, parameters...)` at each point of the launch's grid. Neighbours in x run
/// together.
template <class Body>
auto for_each_2d(std::string_view name, const Body& body, const KernelOptions& options = {},
                 Where where = Where::here()) {
  return detail::define_2d(name, body, options, where, &Body::operator());
}

/// The same with `body(z, y, x, parameters...)`.
template <class Body>
auto for_each_3d(std::string_view name, const Body& body, const KernelOptions& options = {},
                 Where where = Where::here()) {
  return detail::define_3d(name, body, options, where, &Body::operator());
}

}  // namespace sennit
