#include "sem/imaging/point_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "common/output_file.hpp"
#include "sem/solver/shape.hpp"
#include "sem/solver/survey.hpp"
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

struct PointModel {
  std::vector<Material> earlier;
  std::vector<Point> positions;
  std::size_t per_element = 0;
  std::array<std::vector<float>, model_files.size()> values;

  /// The solver asks at its own points, which rounding may have moved a little.
  Properties at(std::size_t element, std::int32_t earlier_material, const Point& point) const {
    const auto first = positions.begin() + static_cast<std::ptrdiff_t>(element * per_element);
    const auto nearest = std::min_element(first, first + static_cast<std::ptrdiff_t>(per_element),
                                          [&](const Point& a, const Point& b) {
                                            return dot(a - point, a - point) < dot(b - point, b - point);
                                          });
    Properties properties = earlier[earlier_material].at(point);
    for (std::size_t i = 0; i < values.size(); ++i)
      properties.*model_files[i].property = values[i][nearest - positions.begin()];
    return properties;
  }
};

}  // namespace

void write_point_file(const std::filesystem::path& folder, std::string_view name,
                      std::span<const float> values) {
  app::make_folder(folder);
  write_fortran_record(point_file(folder, name), values);
}

void write_point_model(const std::filesystem::path& folder, const Mesh& mesh, int order) {
  const std::vector<Point> positions = point_positions(mesh, order);
  const std::size_t per_element = positions.size() / mesh.element_count();
  std::vector<float> values(positions.size());
  for (const ModelFile& file : model_files) {
    if (exists(point_file(folder, file.name))) continue;  // it may be the user's own updated model
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = static_cast<float>(mesh.material_of(i / per_element).at(positions[i]).*file.property);
    write_point_file(folder, file.name, values);
  }
}

void read_point_model(const std::filesystem::path& folder, Mesh& mesh, int order) {
  const auto model = std::make_shared<PointModel>();
  model->positions = point_positions(mesh, order);
  model->per_element = model->positions.size() / mesh.element_count();
  std::uint64_t hash = 0;
  for (std::size_t i = 0; i < model_files.size(); ++i) {
    const std::filesystem::path path = point_file(folder, model_files[i].name);
    const std::vector<float>& values = model->values[i] = read_fortran_record(path);
    if (values.size() != model->positions.size()) {
      throw std::runtime_error(
          fmt::format("{}: MODEL = gll needs {} values for each of {} elements in one file, but it has {}",
                      path.string(), model->per_element, mesh.element_count(), values.size()));
    }
    hash = 31 * hash + std::hash<std::string_view>()(
                           {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
  }

  // Values may jump between elements, so each is a material of its own.
  model->earlier = std::exchange(mesh.materials, {});
  for (std::size_t element = 0; element < mesh.element_count(); ++element) {
    const std::int32_t index =
        std::exchange(mesh.element_material[element], static_cast<std::int32_t>(element));
    Material& material = mesh.materials.emplace_back(model->earlier[index]);
    material.model = [model, element, index](const Point& point) { return model->at(element, index, point); };
    material.model_hash ^= hash;
  }
}

}  // namespace sennit::sem
