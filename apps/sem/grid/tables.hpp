#pragma once

#include <cstdint>
#include <vector>

#include "common/parallel_array.hpp"
#include "sem/grid/grid.hpp"

// What the kernels of a class of elements read, in the order in which they read it.
namespace sennit::sem {

/// The point numbers, as an array of width 1.
app::ParallelArray<std::int32_t> point_table(const Grid& grid, const ElementClass& element_class);

/// The shape of each slot, and its material if that is constant: [batch][coefficient][slot].
/// Empty slots have no stiffness.
template <class Real>
std::vector<Real> element_table(const Grid& grid, const ElementClass& element_class);

/// The material coefficients as an array of their number in width, or nothing if they are constant.
template <class Real>
app::ParallelArray<Real> material_table(const Grid& grid, const ElementClass& element_class);

}  // namespace sennit::sem
