// The internal mesher. Every node lies on a lattice of half cells, which is stretched between the interfaces.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "sem/mesh/interior.hpp"
#include "sem/mesh_input/layered_model.hpp"
#include "sem/process/memory.hpp"
#include "sem/ranks/mail.hpp"

namespace sennit::sem {
namespace {

/// A lattice point: east, north and up.
using Site = std::array<int, 3>;
/// The corners of an element, in tensor order.
using Hexahedron = std::array<Site, 8>;

constexpr Hexahedron plain_cell{
    {{0, 0, 0}, {2, 0, 0}, {0, 2, 0}, {2, 2, 0}, {0, 0, 2}, {2, 0, 2}, {0, 2, 2}, {2, 2, 2}}};

/// The south-west quarter of a doubling block: one coarse face below, four fine ones on top. Its north and
/// east sides are mirror planes of the block.
constexpr std::array<Hexahedron, 8> doubling_quarter{{
    {{{0, 2, 2}, {2, 2, 3}, {0, 4, 2}, {2, 4, 3}, {0, 2, 4}, {2, 2, 4}, {0, 4, 4}, {2, 4, 4}}},  // top, NW
    {{{0, 0, 1}, {2, 0, 2}, {0, 2, 2}, {2, 2, 3}, {0, 0, 4}, {2, 0, 4}, {0, 2, 4}, {2, 2, 4}}},  // top, SW
    {{{0, 0, 1}, {4, 0, 1}, {0, 4, 1}, {4, 4, 1}, {2, 0, 2}, {4, 0, 2}, {2, 4, 2}, {4, 4, 2}}},  // lower
                                                                                                 // wedge
    {{{2, 2, 3}, {4, 2, 3}, {2, 4, 3}, {4, 4, 3}, {2, 2, 4}, {4, 2, 4}, {2, 4, 4}, {4, 4, 4}}},  // top, NE
    {{{0, 0, 1}, {2, 0, 2}, {0, 4, 1}, {2, 4, 2}, {0, 2, 2}, {2, 2, 3}, {0, 4, 2}, {2, 4, 3}}},  // west wedge
    {{{2, 0, 2}, {4, 0, 2}, {2, 2, 3}, {4, 2, 3}, {2, 0, 4}, {4, 0, 4}, {2, 2, 4}, {4, 2, 4}}},  // top, SE
    {{{2, 0, 2}, {4, 0, 2}, {2, 4, 2}, {4, 4, 2}, {2, 2, 3}, {4, 2, 3}, {2, 4, 3}, {4, 4, 3}}},  // east wedge
    {{{0, 0, 0}, {4, 0, 0}, {0, 4, 0}, {4, 4, 0}, {0, 0, 1}, {4, 0, 1}, {0, 4, 1}, {4, 4, 1}}},  // base
}};

/// Mirrors an element within a doubling block, swapping its corners so that it stays right-handed.
Hexahedron mirrored(const Hexahedron& element, int axis) {
  Hexahedron image{};
  for (int corner = 0; corner < 8; ++corner) {
    image[corner] = element[corner ^ (1 << axis)];
    image[corner][axis] = 8 - image[corner][axis];
  }
  return image;
}

/// In SPECFEM3D's order, which decides the element of a source that lies on a face.
std::vector<Hexahedron> doubling_block() {
  std::vector<Hexahedron> block;
  for (const bool east : {true, false}) {
    for (const bool north : {true, false}) {
      for (Hexahedron element : doubling_quarter) {
        if (east) element = mirrored(element, 0);
        block.push_back(north ? mirrored(element, 1) : element);
      }
    }
  }
  return block;
}

/// Below each doubling, a sheet has a quarter of the elements.
void check_mesh_fits_memory(const LayeredModel& model, int ranks) {
  constexpr double least_bytes_an_element = 500;
  double elements = 0;
  for (int z = 0; z < model.cells[2]; ++z) {
    const auto above =
        model.doublings.end() - std::lower_bound(model.doublings.begin(), model.doublings.end(), z);
    elements +=
        std::ldexp(static_cast<double>(model.cells[0]) * model.cells[1], -2 * static_cast<int>(above)) /
        ranks;
  }
  check_fits_memory(least_bytes_an_element * elements,
                    fmt::format("{}: to be set up, about {:.0f} elements", model.name, elements),
                    "lower NEX_XI and NEX_ETA, or use more ranks");
}

/// Each rank makes one run of the elements.
class Mesher {
public:
  Mesher(const LayeredModel& model, Ranks& ranks)
      : model_(model),
        ranks_(ranks),
        last_{2 * model.cells[0], 2 * model.cells[1], 2 * model.cells[2]},
        columns_(std::size_t(last_[0] + 1) * (last_[1] + 1)),
        hollowed_(model.cavities.size()) {
    for (std::size_t layer = 0; layer < model.layers.size(); ++layer) {
      const int steps = 2 * model.layers[layer].cells;
      for (int step = layer == 0 ? 0 : 1; step <= steps; ++step)
        levels_.push_back({layer, double(step) / steps});
    }
  }

  Mesh build(const Warn& warn) {
    const std::vector<Hexahedron> block = doubling_block();
    std::vector<Sheet> sheets;
    std::int64_t count = 0;
    int width = 1 << model_.doublings.size();
    for (int z = 0; z < model_.cells[2]; ++z) {
      if (std::binary_search(model_.doublings.begin(), model_.doublings.end(), z)) {
        width /= 2;
        sheets.push_back({block, z++, 4 * width, width, count});
      } else {
        sheets.push_back({{&plain_cell, 1}, z, width, width, count});
      }
      count += tiles_in(sheets.back()) * std::ssize(sheets.back().pattern);
    }
    for (const Sheet& sheet : sheets) add_tiles(sheet, Blocks(ranks_, count));
    ranks_.maximum(hollowed_);
    if (const auto idle = std::ranges::count(hollowed_, 0.0); idle > 0)
      warn(fmt::format("{}: {} of the cavities remove no element, as they hold the centre of none",
                       model_.name, idle));
    mesh_.materials = model_.materials;
    mesh_.origin = "the internal mesher, on " + model_.name;
    if (ranks_.size() > 1) make_excerpt();
    return std::move(mesh_);
  }

private:
  /// Repeats a pattern every `period` cells, widened by `scale`.
  struct Sheet {
    std::span<const Hexahedron> pattern;
    int z;
    int period;
    int scale;
    std::int64_t elements_below;  ///< Those in cavities too.
  };

  std::int64_t tiles_in(const Sheet& sheet) const {
    return std::int64_t{model_.cells[0] / sheet.period} * (model_.cells[1] / sheet.period);
  }

  /// Adds the copies of the pattern that begin in a block of elements. Each has the material of its first
  /// cell.
  void add_tiles(const Sheet& sheet, const Blocks& block) {
    const auto tiles_before = [&](std::int64_t element) {
      const std::int64_t each = std::ssize(sheet.pattern);
      return std::clamp<std::int64_t>((element - sheet.elements_below + each - 1) / each, 0, tiles_in(sheet));
    };
    const int in_row = model_.cells[0] / sheet.period;
    std::vector<std::int32_t> materials;
    for (std::int64_t tile = tiles_before(block.first()); tile < tiles_before(block.end()); ++tile) {
      const int x = static_cast<int>(tile % in_row) * sheet.period;
      const int y = static_cast<int>(tile / in_row) * sheet.period;
      if (x == 0 || materials.empty()) materials = model_.materials_in_row(y, sheet.z);
      for (Hexahedron element : sheet.pattern) {
        for (Site& site : element)
          site = {2 * x + sheet.scale * site[0], 2 * y + sheet.scale * site[1], 2 * sheet.z + site[2]};
        add_element(element, materials[x]);
      }
    }
  }

  void make_excerpt() {
    Excerpt excerpt{.elements = std::vector<std::int64_t>(mesh_.element_count()),
                    .nodes = std::move(node_numbers_)};
    std::iota(excerpt.elements.begin(), excerpt.elements.end(),
              ranks_.count_before(std::ssize(excerpt.elements)));
    for (std::size_t list = 0; list < Mesh::face_lists.size(); ++list) {
      for (const Face face : mesh_.*Mesh::face_lists[list])
        excerpt.faces[list].push_back(6 * excerpt.elements[face.element] + face.side);
    }
    mesh_.ranks = &ranks_;
    mesh_.excerpt = std::move(excerpt);
    measure_whole(mesh_);
  }

  void add_element(const Hexahedron& corners, std::int32_t material) {
    if (is_in_cavity(corners)) return;
    const auto element = static_cast<std::int32_t>(mesh_.element_count());
    for (const Site& site : corners) mesh_.connectivity.push_back(node_at(site));
    mesh_.element_material.push_back(material);
    for (std::int32_t side = 0; side < 6; ++side) {
      const Face face{element, side};
      bool is_outer = true;
      for (int corner = 0; corner < 8; ++corner)
        if ((corner >> face.axis() & 1) == side % 2)
          is_outer &= corners[corner][face.axis()] == (face.is_high() ? last_[face.axis()] : 0);
      if (is_outer) mesh_.boundary_facing(side).push_back(face);
    }
  }

  /// As in SPECFEM3D, the middle of one diagonal decides.
  bool is_in_cavity(const Hexahedron& corners) {
    if (model_.cavities.empty()) return false;
    const Point middle = 0.5 * (position_of(corners.front()) + position_of(corners.back()));
    const auto holds = [&](const Bounds& box) { return depth_in_layers(box, middle) == Point{}; };
    const auto found = std::ranges::find_if(model_.cavities, holds);
    if (found != model_.cavities.end()) hollowed_[found - model_.cavities.begin()] = 1;
    return found != model_.cavities.end();
  }

  std::size_t column_of(const Site& site) const { return site[0] + std::size_t(last_[0] + 1) * site[1]; }

  std::int32_t node_at(const Site& site) {
    const auto number = static_cast<std::int64_t>(column_of(site) + columns_ * site[2]);
    const auto [entry, is_new] = node_at_.try_emplace(number, mesh_.nodes.size());
    if (is_new) {
      mesh_.nodes.push_back(position_of(site));
      node_numbers_.push_back(number);
    }
    return entry->second;
  }

  Point position_of(const Site& site) {
    const double x = std::lerp(model_.low[0], model_.high[0], double(site[0]) / last_[0]);
    const double y = std::lerp(model_.low[1], model_.high[1], double(site[1]) / last_[1]);
    std::vector<double>& heights = interfaces_[column_of(site)];
    if (heights.empty()) heights = interfaces_at(x, y);
    const auto [layer, fraction] = levels_[site[2]];
    return {x, y, std::lerp(heights[layer], heights[layer + 1], fraction)};
  }

  /// The heights of the bottom and of each interface.
  std::vector<double> interfaces_at(double x, double y) const {
    std::vector<double> heights{model_.bottom};
    for (const Layer& layer : model_.layers) {
      const double top = layer.top_at(x, y);
      if (top <= heights.back()) {
        throw std::runtime_error(fmt::format(
            "{}: at x = {:g}, y = {:g} this interface is at z = {:g}, not above the {} at z = {:g}; "
            "list interfaces deepest first, with heights in metres",
            layer.name, x, y, top, heights.size() == 1 ? "bottom" : "interface before it", heights.back()));
      }
      heights.push_back(top);
    }
    return heights;
  }

  struct Level {
    std::size_t layer;
    double fraction;  ///< Of the way up through the layer.
  };

  const LayeredModel& model_;
  Ranks& ranks_;
  Site last_;
  std::size_t columns_;
  std::unordered_map<std::int64_t, std::int32_t> node_at_;  ///< By the number of its site.
  std::vector<std::int64_t> node_numbers_;
  std::unordered_map<std::size_t, std::vector<double>> interfaces_;  ///< For each column that has nodes.
  std::vector<Level> levels_;
  std::vector<double> hollowed_;  ///< For each cavity, 1 if it has removed an element.
  Mesh mesh_;
};

/// An element belongs to a layer if all of it is within the thickness of that side.
void find_absorbing_layers(const LayeredModel& model, Mesh& mesh) {
  constexpr double tolerance = 1.005;
  const Bounds bounds = bounds_of(mesh);
  for (int side = 0; side < 6; ++side) {
    const double thickness = model.absorbing_thickness[side];
    if (thickness <= 0) continue;
    const int axis = side / 2;
    bool has_element = false;
    for (std::size_t element = 0; element < mesh.element_count(); ++element) {
      const Bounds box = box_around(mesh, mesh.nodes_of(element));
      const double reach =
          side % 2 == 0 ? box.high[axis] - bounds.low[axis] : bounds.high[axis] - box.low[axis];
      if (reach > tolerance * thickness) continue;
      shrink_interior(mesh, element, side);
      has_element = true;
    }
    if (mesh.ranks->any(has_element)) continue;
    throw std::runtime_error(
        fmt::format("{}: THICKNESS_OF_{}_PML gives {:g} m, which holds no whole element; make it three or "
                    "more elements thick",
                    model.name, "XYZ"[axis], thickness));
  }
  agree_on_interior(mesh);
}

}  // namespace

Mesh build_layered_mesh(const std::filesystem::path& folder, const MeshContext& context) {
  const LayeredModel model = read_layered_model(folder, context);
  check_mesh_fits_memory(model, context.ranks->size());
  Mesh mesh = Mesher(model, *context.ranks).build(context.warn);
  find_absorbing_layers(model, mesh);
  return mesh;
}

}  // namespace sennit::sem
