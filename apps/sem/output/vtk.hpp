#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "sem/ranks/ranks.hpp"

namespace sennit::sem {

/// VTK's numbers for the kinds of cell.
enum class VtkCell : std::uint8_t { quadrilateral = 9, hexahedron = 12, triquadratic_hexahedron = 29 };

/// An unstructured grid whose cells are all of one kind.
struct VtkGrid {
  VtkCell kind = VtkCell::hexahedron;
  std::vector<float> points{};               ///< x, y and z of each.
  std::vector<std::int32_t> connectivity{};  ///< In VTK's order for the kind.
};

/// Values on the points or the cells of a grid; the number of components follows from their count.
struct VtkField {
  std::string_view name;
  std::span<const float> values;
  bool on_cells = false;
};

/// Writes a binary .vtu file, with the grids of all ranks one after the other.
void write_vtu(const std::filesystem::path& path, const VtkGrid& grid, std::span<const VtkField> fields,
               Ranks& ranks);

struct VtkFrame {
  double time = 0;
  std::string file_name;
};

/// Writes the .pvd file through which ParaView opens .vtu files beside it as one animation.
void write_pvd(const std::filesystem::path& path, std::span<const VtkFrame> frames);

}  // namespace sennit::sem
