#pragma once

#include <type_traits>

#include "sem/grid/grid.hpp"
#include "waves/fields.hpp"

namespace sennit::sem {

/// Returns `make(std::type_identity<F>())` for the `waves::Fields` of a grid.
template <class Make>
auto with_fields(const Grid& grid, bool double_precision, const Make& make) {
  const auto in_precision = [&]<class Real>(Real) {
    if (grid.medium() == Medium::solid) return make(std::type_identity<waves::SolidFields<Real>>());
    if (grid.schedule.classes.front().tuning.mobility_apart)
      return make(std::type_identity<waves::BareFluidFields<Real>>());
    return make(std::type_identity<waves::FluidFields<Real>>());
  };
  return double_precision ? in_precision(0.0) : in_precision(0.0F);
}

}  // namespace sennit::sem
