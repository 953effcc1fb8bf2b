#include "sem/imaging/point_model.hpp"

#include <numeric>

#include "common/parallel.hpp"
#include "sem/geometry/shape.hpp"

namespace sennit::sem {
namespace {

struct PointModel {
  Mesh earlier;  ///< With the materials that it had.
  GllBasis basis;
  std::vector<ModelColumn> columns;
  std::vector<std::int32_t> places;  ///< Of each element in the columns, or -1.

  Properties at(std::size_t element, const Point& position, int point) const {
    if (places[element] < 0) return earlier.material_of(element).at(position, point);
    const std::size_t n = basis.size();
    constexpr std::size_t all = sizeof(Properties) / sizeof(double);
    Properties properties =
        columns.size() == all ? Properties{} : earlier.material_of(element).at(position, point);
    for (const ModelColumn& column : columns)
      properties.*column.property = column.values[places[element] * n * n * n + point];
    return properties;
  }

  int nearest_point(std::size_t element, const Point& position) const {
    std::pair nearest{HUGE_VAL, 0};
    Shape(earlier, element).for_each_point(basis, [&](int point, const Frame& frame, double) {
      nearest = std::min(nearest, {dot(frame.position - position, frame.position - position), point});
    });
    return nearest.second;
  }
};

}  // namespace

ModelColumn sample_model(const Mesh& mesh, int order, double Properties::*property) {
  const GllBasis basis(order);
  const std::size_t per_element = basis.size() * basis.size() * basis.size();
  const std::vector<std::int32_t> own = own_elements(mesh);
  ModelColumn column{property, std::vector<float>(own.size() * per_element)};
  app::parallel_for(own.size(), [&](std::size_t i) {
    Shape(mesh, own[i]).for_each_point(basis, [&](int point, const Frame& frame, double) {
      column.values[i * per_element + point] =
          static_cast<float>(mesh.material_of(own[i]).at(frame.position, point).*property);
    });
  });
  return column;
}

std::shared_ptr<std::vector<ModelColumn>> set_point_model(Mesh& mesh, int order,
                                                          std::span<const std::int32_t> elements,
                                                          std::vector<ModelColumn> columns) {
  const auto model = std::make_shared<PointModel>(
      PointModel{mesh, GllBasis(order), std::move(columns), std::vector(mesh.element_count(), -1)});
  for (std::int32_t i = 0; i < std::ssize(elements); ++i) model->places[elements[i]] = i;
  // Values may jump between elements, so each is a material of its own.
  std::vector<Material> materials(mesh.element_count());
  for (std::size_t element = 0; element < materials.size(); ++element) {
    Material& material = materials[element] = mesh.material_of(element);
    material.model = [model, element](const Point& position) {
      return model->at(element, position, model->nearest_point(element, position));
    };
    material.model_by_number = [model, element](const Point& position, int point) {
      return model->at(element, position, point);
    };
  }
  mesh.materials = std::move(materials);
  std::iota(mesh.element_material.begin(), mesh.element_material.end(), 0);
  return {model, &model->columns};
}

}  // namespace sennit::sem
