#include "sem/imaging/point_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <numeric>

#include "common/output_file.hpp"
#include "sem/solver/parallel.hpp"
#include "sem/solver/shape.hpp"
#include "sem/text/fortran_record.hpp"

namespace sennit::sem {
namespace {

struct ModelFile {
  std::string_view name;
  double Properties::*property;
};

constexpr std::array<ModelFile, 3> model_files{
    {{"rho", &Properties::density}, {"vp", &Properties::vp}, {"vs", &Properties::vs}}};

std::filesystem::path point_file(const std::filesystem::path& folder, std::string_view name) {
  return folder / fmt::format("proc000000_{}.bin", name);
}

/// One element's share of a model, which a rank can keep without the rest.
class ElementModel {
public:
  using Values = std::array<std::vector<float>, model_files.size()>;

  ElementModel(const Mesh& mesh, std::size_t element, const GllBasis& basis, const Values& values)
      : earlier_(mesh.material_of(element)),
        origin_(mesh.nodes[mesh.corner(element, 0)]),
        points_(values[0].size() / mesh.element_count()) {
    Shape(mesh, element).for_each_point(basis, [&](int point, const Frame& frame, double) {
      points_[point].offset = offset_of(frame.position);
      for (std::size_t i = 0; i < values.size(); ++i)
        points_[point].values[i] = values[i][element * points_.size() + point];
    });
  }

  /// The solver asks at its own points, which rounding may have moved a little.
  Properties operator()(const Point& position) const {
    const std::array<float, 3> offset = offset_of(position);
    const Sample* nearest = points_.data();
    float least = std::numeric_limits<float>::infinity();
    for (const Sample& point : points_) {
      const float distance = std::abs(point.offset[0] - offset[0]) + std::abs(point.offset[1] - offset[1]) +
                             std::abs(point.offset[2] - offset[2]);
      if (distance >= least) continue;
      nearest = &point;
      least = distance;
      if (least == 0) break;
    }
    Properties properties = earlier_.at(position);
    for (std::size_t i = 0; i < model_files.size(); ++i)
      properties.*model_files[i].property = nearest->values[i];
    return properties;
  }

private:
  struct Sample {
    std::array<float, 3> offset;
    std::array<float, model_files.size()> values;
  };

  std::array<float, 3> offset_of(const Point& position) const {
    const auto [x, y, z] = position - origin_;
    return {static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)};
  }

  Material earlier_;
  Point origin_;
  std::vector<Sample> points_;
};

}  // namespace

void check_fits_point_file(const Mesh& mesh, int order) {
  const std::size_t n = order + 1;
  const std::size_t most = INT32_MAX / (n * n * n * sizeof(float));
  if (mesh.element_count() <= most) return;
  throw std::runtime_error(
      fmt::format("a kernel's file holds {} elements at order {}, but the mesh has {}; use fewer elements or "
                  "a lower order",
                  most, order, mesh.element_count()));
}

void write_point_file(const std::filesystem::path& folder, std::string_view name,
                      std::span<const float> values) {
  app::make_folder(folder);
  write_fortran_record(point_file(folder, name), values);
}

void write_point_model(const std::filesystem::path& folder, const Mesh& mesh, int order) {
  const GllBasis basis(order);
  const std::size_t per_element = basis.size() * basis.size() * basis.size();
  std::vector<float> values;
  for (const ModelFile& file : model_files) {
    if (exists(point_file(folder, file.name))) continue;  // it may be the user's own updated model
    values.resize(mesh.element_count() * per_element);
    parallel_for(mesh.element_count(), [&](std::size_t element) {
      Shape(mesh, element).for_each_point(basis, [&](int point, const Frame& frame, double) {
        values[element * per_element + point] =
            static_cast<float>(mesh.material_of(element).at(frame.position).*file.property);
      });
    });
    write_point_file(folder, file.name, values);
  }
}

void read_point_model(const std::filesystem::path& folder, Mesh& mesh, int order) {
  const GllBasis basis(order);
  const std::size_t per_element = basis.size() * basis.size() * basis.size();
  ElementModel::Values model;
  std::uint64_t hash = 0;
  for (std::size_t i = 0; i < model_files.size(); ++i) {
    const std::filesystem::path path = point_file(folder, model_files[i].name);
    const std::vector<float>& values = model[i] = read_fortran_record(path);
    if (values.size() != per_element * mesh.element_count()) {
      throw std::runtime_error(
          fmt::format("{}: MODEL = gll needs {} values for each of {} elements in one file, but it has {}",
                      path.string(), per_element, mesh.element_count(), values.size()));
    }
    hash = 31 * hash + std::hash<std::string_view>()(
                           {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
  }

  // Values may jump between elements, so each is a material of its own.
  std::vector<Material> materials(mesh.element_count());
  parallel_for(materials.size(), [&](std::size_t element) {
    Material& material = materials[element] = mesh.material_of(element);
    const auto own = std::make_shared<const ElementModel>(mesh, element, basis, model);
    material.model = [own](const Point& position) { return (*own)(position); };
    material.model_hash ^= hash;
  });
  mesh.materials = std::move(materials);
  std::iota(mesh.element_material.begin(), mesh.element_material.end(), 0);
}

}  // namespace sennit::sem
