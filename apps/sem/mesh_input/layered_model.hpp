#pragma once

#include "sem/mesh/projection.hpp"
#include "sem/mesh_input/grid_axis.hpp"
#include "sem/mesh_input/mesh_files.hpp"

namespace sennit::sem {

/// A layer of the internal mesher, with the gridded interface on top of it.
struct Layer {
  std::string name;         ///< The interface's file.
  Projection projection{};  ///< Between the interface's grid and metres.
  GridAxis east{};
  GridAxis north{};
  std::vector<double> heights{};  ///< East fastest.
  int cells = 0;                  ///< From the bottom of the layer to its top.

  double top_at(double x, double y) const;
};

/// A box of cells with one material.
struct Region {
  std::array<int, 3> first{};
  std::array<int, 3> end{};
  std::int32_t material = 0;
};

/// What a Mesh_Par_file and its interfaces describe. Cells are the finest ones, counted from zero.
struct LayeredModel {
  std::string name;
  std::array<double, 2> low{};  ///< The south-west corner, in metres.
  std::array<double, 2> high{};
  double bottom = 0;
  std::array<int, 3> cells{};
  std::vector<Layer> layers;   ///< The deepest first.
  std::vector<int> doublings;  ///< The lower of the two sheets of cells that each one replaces, ascending.
  std::vector<Material> materials;
  std::vector<Region> regions;  ///< A later one overrides an earlier one.
  std::vector<Bounds> cavities;
  std::array<double, 6> absorbing_thickness{};  ///< On each side, numbered as the faces of an element are.

  /// The material of each cell in a row along x, or -1 where no region covers it.
  std::vector<std::int32_t> materials_in_row(int y, int z) const;
};

LayeredModel read_layered_model(const std::filesystem::path& folder, const MeshContext& context);

}  // namespace sennit::sem
