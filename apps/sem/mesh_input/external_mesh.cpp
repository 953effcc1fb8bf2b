#include <fmt/core.h>

#include <algorithm>

#include "sem/division/migration.hpp"
#include "sem/mesh/interior.hpp"
#include "sem/mesh_input/import.hpp"
#include "sem/mesh_input/material_table.hpp"
#include "sem/mesh_input/mesh_files.hpp"
#include "sem/mesh_input/outer_faces.hpp"
#include "sem/text/shared_table.hpp"

namespace sennit::sem {
namespace {

namespace fs = std::filesystem;

/// For each node of a 27-node element in the file, its place in tensor order.
constexpr std::array<int, 27> specfem_node_order{
    0, 2,  8,  6,  18, 20, 26, 24,                  // corners
    1, 5,  7,  3,  9,  11, 17, 15, 19, 23, 25, 21,  // edges: bottom, vertical, top
    4, 10, 14, 16, 12, 22,                          // faces: bottom, the four sides, top
    13};

/// The file has had several names.
fs::path top_file(const fs::path& folder) {
  constexpr std::array names{"free_or_absorbing_surface_file_zmax", "free_surface_file",
                             "absorbing_surface_file_zmax", "absorbing_surface_file_top"};
  for (const char* name : names)
    if (TextFile::exists(folder / name)) return folder / name;
  return folder / names.front();
}

constexpr std::array wall_files{"absorbing_surface_file_xmin", "absorbing_surface_file_xmax",
                                "absorbing_surface_file_ymin", "absorbing_surface_file_ymax",
                                "absorbing_surface_file_bottom"};

bool has_wall_files(const fs::path& folder) {
  return std::ranges::all_of(wall_files, [&](const char* name) { return TextFile::exists(folder / name); });
}

/// Each rank gets one block of the elements.
class ExternalReader {
public:
  ExternalReader(const fs::path& folder, const MeshContext& context)
      : folder_(folder), context_(context), ranks_(*context.ranks) {
    mesh_.origin = "the external mesh in " + folder.lexically_normal().string();
    mesh_.is_imported = true;
    mesh_.ranks = &ranks_;
  }

  Mesh read() && {
    read_elements(read_nodes());
    read_materials();
    for (std::size_t i = 0; i < wall_files.size(); ++i)
      read_faces(folder_ / wall_files[i], i + 1 < wall_files.size() ? 0 : 1);
    read_faces(top_file(folder_), 2);
    mesh_.excerpt = std::move(excerpt_);
    drop_repeated_faces(mesh_);
    if (ranks_.size() == 1) {
      mesh_.excerpt.reset();
      weld_nodes(mesh_);
      check_missing_files(folder_, mesh_);
    }
    measure_whole(mesh_);
    if (context_.layers.sides) read_layer_elements();
    return std::move(mesh_);
  }

private:
  using Corners = std::array<std::int64_t, 4>;  ///< Of a face, by their numbers in the files.

  Corners corners_of(Face face) const {
    Corners numbers{};
    std::ranges::transform(mesh_.corners_of(face), numbers.begin(),
                           [&](std::int32_t node) { return excerpt_.nodes[node]; });
    return numbers;
  }

  std::int64_t read_node(Line& row) const { return row.integer("a node number", 1, node_count_) - 1; }

  std::vector<Point> read_nodes() {
    SharedTable table(folder_ / "nodes_coords_file", ranks_);
    node_count_ = table.read_count("the number of nodes");
    return table.read_each<Point>(node_count_, "node", [](Line& row, std::vector<Point>& nodes) {
      nodes.push_back({row.real("x"), row.real("y"), row.real("z")});
      row.finish("x, y and z");
    });
  }

  std::vector<std::int64_t> read_connectivity() {
    SharedTable table(folder_ / "mesh_file", ranks_);
    count_ = table.read_count("the number of elements");
    if (const std::int64_t most = element_limit * ranks_.size(); count_ == 0 || count_ > most)
      table.file().fail(
          fmt::format("{} elements, but a mesh must have from 1 to {}, or more ranks", count_, most));
    const std::int64_t nodes =
        table.from_next_row(fmt::format("the last of {} elements", count_), [](const Line& row) {
          const std::size_t words = row.count_words() - 1;
          if (words != 8 && words != 27)
            row.fail(fmt::format("an element needs 8 or 27 nodes, but has {}", words));
          return words;
        });
    mesh_.nodes_per_edge = nodes == 8 ? 2 : 3;
    const std::span<const int> order = nodes == 8 ? std::span<const int>(corner_cycle) : specfem_node_order;
    return table.read_each<std::int64_t>(count_, "element",
                                         [&](Line& row, std::vector<std::int64_t>& numbers) {
                                           const std::size_t first = numbers.size();
                                           numbers.resize(first + order.size());
                                           for (const int place : order)
                                             numbers[first + place] = read_node(row);
                                           row.finish("as many nodes as the first element has");
                                         });
  }

  /// `positions` are those of this rank's block of the nodes.
  void read_elements(const std::vector<Point>& positions) {
    excerpt_.nodes = renumber(read_connectivity(), mesh_.connectivity);
    const Blocks nodes(ranks_, node_count_), elements(ranks_, count_);
    Mail<std::int64_t> wanted(ranks_.size());
    for (const std::int64_t node : excerpt_.nodes) wanted[nodes.rank_of(node)].push_back(node);
    mesh_.nodes = joined(
        ask(ranks_, std::move(wanted), [&](std::int64_t node) { return positions[node - nodes.first()]; }));
    first_ = elements.first();
    for (std::int64_t number = first_; number < elements.end(); ++number) excerpt_.elements.push_back(number);
  }

  void read_materials() {
    const MaterialTable materials(folder_ / "nummaterial_velocity_file", context_);
    mesh_.materials = materials.materials();
    mesh_.element_material =
        SharedTable(folder_ / "materials_file", ranks_)
            .read_each<std::int32_t>(count_, "element", [&](Line& row, std::vector<std::int32_t>& indices) {
              indices.push_back(materials.index_of(row.integer("the material number"), row));
            });
  }

  /// A row has an element and the four corners of one of its faces. Any further nodes of the face add
  /// nothing.
  void read_faces(const fs::path& path, std::size_t list) {
    if (!TextFile::exists(path))
      return context_.warn(fmt::format("'{}' is missing, so that boundary has no faces", path.string()));
    SharedTable table(path, ranks_);
    const auto [labels, faces] = table.read_rows<Corners>(
        table.read_count("the number of faces"), "face", count_, "element",
        [&](Line& row, std::vector<Corners>& read) {
          read.push_back({read_node(row), read_node(row), read_node(row), read_node(row)});
        });
    for (std::size_t i = 0; i < labels.size(); ++i) {
      Face face{static_cast<std::int32_t>(labels[i].item - first_), 0};
      while (face.side < 6 && !std::ranges::is_permutation(corners_of(face), faces[i])) ++face.side;
      if (face.side == 6)
        table.fail(labels[i], fmt::format("these nodes are not the corners of a face of element {}",
                                          labels[i].item + 1));
      (mesh_.*Mesh::face_lists[list]).push_back(face);
      excerpt_.faces[list].push_back(earlier_lines_ + labels[i].line);
    }
    earlier_lines_ +=
        static_cast<std::int64_t>(ranks_.largest(static_cast<double>(table.file().lines_read())));
  }

  void read_layer_elements() {
    const fs::path path = folder_ / "absorbing_cpml_file";
    if (!TextFile::exists(path)) return;
    SharedTable table(path, ranks_);
    const auto [labels, flags] =
        table.read_rows<int>(table.read_count("the number of elements"), "element", count_, "element",
                             [](Line& row, std::vector<int>& axes) {
                               constexpr std::array axes_of_flag{1, 2, 4, 3, 5, 6, 7};
                               axes.push_back(axes_of_flag[row.integer("the flag of its layers", 1, 7) - 1]);
                             });
    const Bounds bounds = bounds_of(mesh_);
    for (std::size_t i = 0; i < labels.size(); ++i) {
      const std::size_t element = labels[i].item - first_;
      const Bounds box = box_around(mesh_, mesh_.nodes_of(element));
      for (int axis = 0; axis < 3; ++axis) {
        if ((flags[i] >> axis & 1) == 0) continue;
        const bool is_high = box.low[axis] + box.high[axis] > bounds.low[axis] + bounds.high[axis];
        if (axis == 2 && !(is_high ? context_.layers.top : context_.layers.bottom)) {
          table.fail(labels[i],
                     is_high ? "this element is in a layer at the top, but PML_INSTEAD_OF_FREE_SURFACE is off"
                             : "this element is in a layer at the bottom, but BOTTOM_FREE_SURFACE is on");
        }
        shrink_interior(mesh_, element, 2 * axis + (is_high ? 1 : 0));
      }
    }
    agree_on_interior(mesh_);
  }

  const fs::path& folder_;
  const MeshContext& context_;
  Ranks& ranks_;
  Mesh mesh_;
  Excerpt excerpt_;
  std::int64_t node_count_ = 0;
  std::int64_t count_ = 0;          ///< Of all elements.
  std::int64_t first_ = 0;          ///< Of this rank's.
  std::int64_t earlier_lines_ = 0;  ///< In the files of faces.
};

}  // namespace

void check_missing_files(const fs::path& folder, Mesh& mesh) {
  if (has_wall_files(folder) && TextFile::exists(top_file(folder))) return;
  const UnlistedFaces unlisted = find_unlisted_faces(mesh);
  if (!has_wall_files(folder)) mesh.doubtful_boundary = unlisted.side_or_bottom;
  if (TextFile::exists(top_file(folder)) || !unlisted.fluid_top) return;
  throw std::runtime_error(
      fmt::format("'{}' is missing, so the fluid would have no free surface; list the faces of the top "
                  "there, or write 0 in it for a rigid lid",
                  top_file(folder).string()));
}

Mesh read_external_mesh(const fs::path& folder, const MeshContext& context) {
  return ExternalReader(folder, context).read();
}

}  // namespace sennit::sem
