#include "sem/output/snapshots.hpp"

#include <fmt/core.h>

#include "sem/mesh_input/import.hpp"
#include "sem/ranks/mail.hpp"

namespace sennit::sem {
namespace {

/// For each point of VTK's triquadratic hexahedron, its place in tensor order.
constexpr std::array<int, 27> vtk_node_order{0,  2,  8,  6,  18, 20, 26, 24,  // corners
                                             1,  5,  7,  3,  19, 23, 25, 21,
                                             9,  11, 17, 15,          // edges: bottom, top, vertical
                                             12, 14, 10, 16, 4,  22,  // faces
                                             13};

void add_point(std::vector<float>& points, const Point& point) {
  points.insert(points.end(), point.begin(), point.end());
}

/// The properties of a material at many places, as the fields of a picture.
class MaterialFields {
public:
  void add(const Properties& properties) {
    const std::array values{properties.density, properties.vp, properties.vs, properties.q_kappa,
                            properties.q_mu};
    for (std::size_t i = 0; i < values.size(); ++i) columns_[i].push_back(static_cast<float>(values[i]));
  }

  std::vector<VtkField> fields(bool on_cells) const {
    constexpr std::array names{"density", "vp", "vs", "Qkappa", "Qmu"};
    std::vector<VtkField> result(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) result[i] = {names[i], columns_[i], on_cells};
    return result;
  }

private:
  std::array<std::vector<float>, 5> columns_;
};

Point centre_of(const Mesh& mesh, std::size_t element) {
  Point centre{};
  for (int corner = 0; corner < 8; ++corner)
    for (int axis = 0; axis < 3; ++axis) centre[axis] += mesh.nodes[mesh.corner(element, corner)][axis] / 8;
  return centre;
}

}  // namespace

void write_elements_vtu(const std::filesystem::path& path, const Mesh& mesh,
                        std::span<const VtkField> fields) {
  const bool is_linear = mesh.nodes_per_edge == 2;
  VtkGrid grid{.kind = is_linear ? VtkCell::hexahedron : VtkCell::triquadratic_hexahedron};
  const Mesh own = part_of(mesh, own_elements(mesh));
  for (const Point& node : own.nodes) add_point(grid.points, node);
  for (std::size_t element = 0; element < own.element_count(); ++element) {
    for (const int place : is_linear ? std::span<const int>(corner_cycle) : vtk_node_order)
      grid.connectivity.push_back(own.nodes_of(element)[place]);
  }
  write_vtu(path, grid, fields, *mesh.ranks);
}

void write_mesh_vtu(const std::filesystem::path& path, const Mesh& mesh) {
  MaterialFields materials;
  for (const std::int32_t element : own_elements(mesh))
    materials.add(mesh.material_of(element).at(centre_of(mesh, element)));
  write_elements_vtu(path, mesh, materials.fields(true));
}

std::int32_t PointPicture::place_points(std::vector<float> own) {
  grid_.points = in_order(*ranks_, numbers_, std::move(own));
  const std::size_t count = grid_.points.size() / 3;
  if (count > INT32_MAX)
    throw std::runtime_error(fmt::format(
        "a snapshot may have {} points for each rank, but this one would have {}", INT32_MAX, count));
  return static_cast<std::int32_t>(count);
}

PointPicture PointPicture::volume(const Mesh& mesh, std::span<const Point> positions, int order) {
  PointPicture picture;
  picture.ranks_ = mesh.ranks;
  picture.numbers_ = own_numbers(mesh);
  std::vector<float> own;
  for (const Point& position : positions) add_point(own, position);
  const int n = order + 1;
  for (std::int32_t point = 0, count = picture.place_points(std::move(own)); point < count; ++point) {
    const bool starts_cell = point % n < order && point / n % n < order && point / (n * n) % n < order;
    if (!starts_cell) continue;
    for (const int corner : corner_cycle)
      picture.grid_.connectivity.push_back(point + corner % 2 + n * (corner / 2 % 2 + n * (corner / 4)));
  }
  return picture;
}

PointPicture PointPicture::surface(const Mesh& mesh, std::span<const Point> positions, int order) {
  const int n = order + 1;
  PointPicture picture;
  picture.ranks_ = mesh.ranks;
  picture.grid_.kind = VtkCell::quadrilateral;
  picture.solver_points_ = positions.size();
  const std::vector<std::int32_t> elements = own_elements(mesh);
  const std::array strides{1, n, n * n};
  std::vector<float> own;
  for (std::size_t i = 0; i < mesh.top_faces.size(); ++i) {
    const Face face = mesh.top_faces[i];
    if (!mesh.owns(face.element)) continue;
    picture.numbers_.push_back(mesh.number_of_top_face(i));
    const std::size_t element = std::ranges::lower_bound(elements, face.element) - elements.begin();
    const std::size_t first = element * n * n * n + (face.is_high() ? order * strides[face.axis()] : 0);
    // In this order the normal of each cell points out of the element.
    const std::size_t across = strides[(face.axis() + (face.is_high() ? 1 : 2)) % 3];
    const std::size_t along = strides[(face.axis() + (face.is_high() ? 2 : 1)) % 3];
    for (int index = 0; index < n * n; ++index) {
      picture.chosen_.push_back(first + index % n * across + index / n * along);
      add_point(own, positions[picture.chosen_.back()]);
    }
  }
  std::vector<std::int32_t>& cells = picture.grid_.connectivity;
  for (std::int32_t point = 0, count = picture.place_points(std::move(own)); point < count; ++point) {
    if (point % n < order && point / n % n < order)
      cells.insert(cells.end(), {point, point + 1, point + n + 1, point + n});
  }
  return picture;
}

void PointPicture::write(const std::filesystem::path& path, std::span<const VtkField> fields) const {
  const bool is_surface = grid_.kind == VtkCell::quadrilateral;
  std::vector<VtkField> written(fields.begin(), fields.end());
  std::vector<std::vector<float>> moved(is_surface || ranks_->size() > 1 ? fields.size() : 0);
  for (std::size_t i = 0; i < moved.size(); ++i) {
    const std::span<const float> values = fields[i].values;
    if (!is_surface) moved[i].assign(values.begin(), values.end());
    for (const std::size_t point : chosen_) {
      const std::size_t components = values.size() / solver_points_;
      for (const float value : values.subspan(point * components, components)) moved[i].push_back(value);
    }
    written[i].values = moved[i] = in_order(*ranks_, numbers_, std::move(moved[i]));
  }
  write_vtu(path, grid_, written, *ranks_);
}

void write_material_vtu(const std::filesystem::path& path, const Mesh& mesh, std::span<const Point> positions,
                        int order) {
  const std::vector<std::int32_t> elements = own_elements(mesh);
  MaterialFields materials;
  for (std::size_t point = 0; point < positions.size(); ++point)
    materials.add(mesh.material_of(elements[point / (positions.size() / elements.size())])
                      .at(positions[point], static_cast<int>(point % (positions.size() / elements.size()))));
  PointPicture::volume(mesh, positions, order).write(path, materials.fields(false));
}

}  // namespace sennit::sem
