#pragma once

#include "sem/mesh/mesh.hpp"

namespace sennit::sem {

/// The values of one property at every point.
struct ModelColumn {
  double Properties::*property;
  std::vector<float> values;
};

/// What the mesh's materials give at every point of this rank's elements.
ModelColumn sample_model(const Mesh& mesh, int order, double Properties::*property);

/// Gives each element that is held here a material of its own, with the values that it had but for those of
/// `columns`, which are of `elements`. Returns the columns, which the materials go on reading.
std::shared_ptr<std::vector<ModelColumn>> set_point_model(Mesh& mesh, int order,
                                                          std::span<const std::int32_t> elements,
                                                          std::vector<ModelColumn> columns);

}  // namespace sennit::sem
