#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <numeric>
#include <unordered_map>

#include "sem/mesh_input/import.hpp"
#include "sem/mesh_input/material_table.hpp"
#include "sem/mesh_input/mesh_files.hpp"
#include "sem/mesh_input/outer_faces.hpp"
#include "sem/ranks/mail.hpp"

namespace sennit::sem {
namespace {

/// For each node of Gmsh's 27-node hexahedron, its place in tensor order.
constexpr std::array<int, 27> gmsh_node_order{0, 2,  8,  6,  18, 20, 26, 24,                  // corners
                                              1, 3,  9,  5,  11, 7,  17, 15, 19, 21, 23, 25,  // edges
                                              4, 10, 12, 14, 16, 22,                          // faces
                                              13};

/// Gmsh's numbers for the element types that matter here.
enum ElementType : std::uint8_t {
  line_2 = 1,
  quadrangle_4 = 3,
  hexahedron_8 = 5,
  line_3 = 8,
  quadrangle_9 = 10,
  hexahedron_27 = 12,
  point_1 = 15,
};

/// A dimension and a tag, which together name an entity or a physical group.
using Tagged = std::pair<std::int64_t, std::int64_t>;
using Boundary = std::vector<Face> Mesh::*;

Boundary boundary_named(std::string_view name) {
  if (name == "TOP" || name == "ZMAX") return &Mesh::top_faces;
  if (name == "BOTTOM" || name == "ZMIN") return &Mesh::bottom_faces;
  const bool is_side =
      name == "XMIN" || name == "XMAX" || name == "YMIN" || name == "YMAX" || name == "SIDES";
  return is_side ? &Mesh::side_faces : nullptr;
}

class GmshReader {
public:
  GmshReader(const std::filesystem::path& path, const MaterialTable& table) : file_(path), table_(table) {}

  Mesh read() {
    read_format();
    while (const auto line = file_.next()) {
      if (line->text() == "$PhysicalNames") read_names();
      if (line->text() == "$Entities") read_entities();
      if (line->text() == "$Nodes") in_blocks_ ? read_node_blocks() : read_node_list();
      if (line->text() == "$Elements") in_blocks_ ? read_element_blocks() : read_element_list();
    }
    if (mesh_.element_count() == 0)
      file_.fail("no hexahedra; mesh in 3-D with recombination, and put the volumes in physical groups");
    mesh_.materials = table_.materials();
    const std::vector<std::int32_t> renumbered = weld_nodes(mesh_);
    if (named_faces_.empty()) {
      mesh_.doubtful_boundary = find_boundaries_by_direction(mesh_);
    } else {
      assign_named_boundaries(renumbered);
    }
    mesh_.origin = fmt::format("the Gmsh mesh {}, with boundaries found by {}", file_.name(),
                               named_faces_.empty() ? "direction" : "name");
    return std::move(mesh_);
  }

private:
  void read_format() {
    const Line first = file_.expect("$MeshFormat");
    if (first.text() != "$MeshFormat") first.fail("not a Gmsh mesh, which starts with $MeshFormat");
    Line line = file_.expect("the version");
    const double version = line.real("the version");
    if (version != 2.2 && version != 4.1)
      line.fail(fmt::format("version {} is not supported; save with -format msh41 or msh22", version));
    if (line.integer("the file type") != 0) line.fail("binary Gmsh files are not supported; save as ASCII");
    in_blocks_ = version == 4.1;
  }

  /// Reads a line that starts with a count, and calls `read` with each of that many lines.
  template <class Read>
  void read_counted(std::string_view what, Read read) {
    Line header = file_.expect(what);
    for (std::size_t left = file_.row_count(header, "the count"); left > 0; --left) read(file_.expect(what));
  }

  void read_names() {
    read_counted("the last physical name", [&](Line row) {
      const Tagged group{row.integer("the dimension"), row.integer("the tag")};
      names_[group] = to_upper(row.word("the name"));
    });
  }

  void read_entities() {
    Line counts = file_.expect("the numbers of entities");
    for (int dimension = 0; dimension <= 3; ++dimension) {
      for (std::size_t left = file_.row_count(counts, "the number of entities"); left > 0; --left) {
        Line row = file_.expect("the last entity");
        if (dimension < 2) continue;
        auto& groups = groups_[{dimension, row.integer("the tag")}];
        for (int i = 0; i < 6; ++i) row.real("the bounding box");
        groups.resize(file_.row_count(row, "the number of physical groups"));
        for (std::int64_t& group : groups) group = std::abs(row.integer("a physical group"));
      }
    }
  }

  void add_node(std::int64_t tag, Line row) {
    if (!node_of_tag_.emplace(tag, mesh_.nodes.size()).second)
      row.fail(fmt::format("node {} is listed twice", tag));
    mesh_.nodes.push_back({row.real("x"), row.real("y"), row.real("z")});
  }

  void read_node_list() {
    read_counted("the last node", [&](Line row) {
      const std::int64_t tag = row.integer("the node tag");
      add_node(tag, row);
    });
  }

  void read_node_blocks() {
    read_counted("the last block of nodes", [&](Line header) {
      for (int i = 0; i < 3; ++i) header.integer("the header of a block");
      std::vector<std::int64_t> tags(file_.row_count(header, "the number of nodes"));
      for (std::int64_t& tag : tags) tag = file_.expect("the last node").integer("the node tag");
      for (const std::int64_t tag : tags) add_node(tag, file_.expect("the last node"));
    });
  }

  void read_element_list() {
    read_counted("the last element", [&](Line row) {
      row.integer("the element tag");
      const std::int64_t type = row.integer("the element type");
      std::vector<std::int64_t> tags(file_.row_count(row, "the number of tags"));
      for (std::int64_t& tag : tags) tag = row.integer("a tag");
      tags.resize(!tags.empty() && tags[0] != 0 ? 1 : 0);  // The first is the physical group, if any.
      add_element(type, tags, row);
    });
  }

  void read_element_blocks() {
    read_counted("the last block of elements", [&](Line header) {
      const auto& groups = groups_[Tagged{header.integer("the dimension"), header.integer("the entity")}];
      const std::int64_t type = header.integer("the element type");
      for (std::size_t left = file_.row_count(header, "the number of elements"); left > 0; --left) {
        Line row = file_.expect("the last element");
        row.integer("the element tag");
        add_element(type, groups, row);
      }
    });
  }

  void add_element(std::int64_t type, const std::vector<std::int64_t>& groups, Line& row) {
    if (type == hexahedron_8) {
      add_hexahedron(corner_cycle, groups, row);
    } else if (type == hexahedron_27) {
      add_hexahedron(gmsh_node_order, groups, row);
    } else if (type == quadrangle_4 || type == quadrangle_9) {
      const FaceKey corners{read_node(row), read_node(row), read_node(row), read_node(row)};
      for (const std::int64_t group : groups) {
        const std::string& name = names_[{2, group}];
        if (const Boundary boundary = boundary_named(name); boundary || name == "REFLECTING")
          named_faces_.emplace_back(corners, boundary);
      }
    } else if (type != point_1 && type != line_2 && type != line_3) {
      row.fail(fmt::format(
          "Gmsh element type {} is not supported; the mesh must be all hexahedra of 8 or 27 nodes", type));
    }
  }

  void add_hexahedron(std::span<const int> order, const std::vector<std::int64_t>& groups, Line& row) {
    if (mesh_.element_count() == 0) mesh_.nodes_per_edge = order.size() == 8 ? 2 : 3;
    if (order.size() != mesh_.nodes_per_element()) row.fail("the mesh mixes hexahedra of 8 and 27 nodes");
    if (mesh_.element_count() == element_limit) row.fail(fmt::format("more than {} elements", element_limit));
    if (groups.size() > 1)
      row.fail("this element is in several physical volumes, so its material is unclear");
    const std::size_t first = mesh_.connectivity.size();
    mesh_.connectivity.resize(first + order.size());
    for (const int place : order) mesh_.connectivity[first + place] = read_node(row);
    mesh_.element_material.push_back(table_.index_of(groups.empty() ? 1 : material_of(groups[0]), row));
  }

  /// A physical volume named like "M2" or "M-1" has that material; any other has the one with its tag.
  std::int64_t material_of(std::int64_t group) {
    const std::string& name = names_[{3, group}];
    if (!name.starts_with('M')) return group;
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(name.data() + 1, name.data() + name.size(), number);
    return error == std::errc() && end == name.data() + name.size() ? number : group;
  }

  std::int32_t read_node(Line& row) const {
    const std::int64_t tag = row.integer("a node tag");
    const auto found = node_of_tag_.find(tag);
    if (found == node_of_tag_.end()) row.fail(fmt::format("node {} is not in $Nodes", tag));
    return found->second;
  }

  void assign_named_boundaries(std::span<const std::int32_t> renumbered) {
    std::map<FaceKey, Boundary> named;
    for (auto [corners, boundary] : named_faces_) {
      for (std::int32_t& node : corners) node = renumbered[node];
      named[face_key(corners)] = boundary;
    }
    std::vector<Face> reflecting;
    for (const Face face : outer_faces(mesh_)) {
      if (const auto found = named.find(face_key(mesh_.corners_of(face))); found != named.end())
        (found->second ? mesh_.*found->second : reflecting).push_back(face);
    }
    const UnlistedFaces unlisted = find_unlisted_faces(mesh_, reflecting);
    mesh_.doubtful_boundary = unlisted.side_or_bottom;
    if (mesh_.top_faces.empty() && unlisted.fluid_top) {
      throw std::runtime_error(
          fmt::format("{}: no physical surface is named top, so the fluid would have no free surface; name "
                      "its top so, or name it reflecting for a rigid lid",
                      file_.name()));
    }
  }

  TextFile file_;
  const MaterialTable& table_;
  Mesh mesh_;
  bool in_blocks_ = false;  ///< Version 4.1 lists nodes and elements entity by entity.
  std::map<Tagged, std::string> names_;
  std::map<Tagged, std::vector<std::int64_t>> groups_;
  std::unordered_map<std::int64_t, std::int32_t> node_of_tag_;
  std::vector<std::pair<FaceKey, Boundary>> named_faces_;  ///< One that reflects has no boundary.
};

std::vector<std::int64_t> numbers_below(std::size_t count) {
  std::vector<std::int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// Makes the whole mesh of rank 0 an excerpt, and the empty meshes of the others too.
void share_from_root(Mesh& mesh, Ranks& ranks) {
  mesh.ranks = &ranks;
  mesh.nodes_per_edge = of_first_rank(ranks, std::vector{mesh.nodes_per_edge}).front();
  mesh.doubtful_boundary = of_first_rank(ranks, std::vector{mesh.doubtful_boundary}).front();
  Excerpt excerpt{.elements = numbers_below(mesh.element_count()), .nodes = numbers_below(mesh.nodes.size())};
  for (std::size_t list = 0; list < excerpt.faces.size(); ++list)
    excerpt.faces[list] = numbers_below((mesh.*Mesh::face_lists[list]).size());
  mesh.excerpt = std::move(excerpt);
  measure_whole(mesh);
}

}  // namespace

Mesh read_gmsh_mesh(const std::filesystem::path& path, const MeshContext& context) {
  const MaterialTable table(path.parent_path() / "nummaterial_velocity_file", context);
  Mesh mesh =
      context.ranks->is_root() ? GmshReader(path, table).read() : Mesh{.materials = table.materials()};
  mesh.is_imported = true;
  if (context.ranks->size() > 1) share_from_root(mesh, *context.ranks);
  return mesh;
}

}  // namespace sennit::sem
