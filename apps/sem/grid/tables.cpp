#include "sem/grid/tables.hpp"

namespace sennit::sem {

app::ParallelArray<std::int32_t> point_table(const Grid& grid, const ElementClass& element_class) {
  app::ParallelArray<std::int32_t> table(element_class.array_size(1));
  app::parallel_for(element_class.slots(), [&](std::size_t index) {
    const std::size_t slot = element_class.first_slot + index;
    const auto points = grid.numbering.of_slot(slot);
    element_class.for_each_place(slot, 1,
                                 [&](int point, std::size_t place) { table[place] = points[point]; });
  });
  return table;
}

template <class Real>
std::vector<Real> element_table(const Grid& grid, const ElementClass& element_class) {
  const Mesh& mesh = grid.simulation.mesh;
  const Schedule& schedule = grid.schedule;
  const waves::Physics& physics = element_class.physics;
  const std::size_t lanes = element_class.tuning.layout.elements;
  std::vector<Real> table(element_class.slots() * physics.element_coefficients());
  app::parallel_for(element_class.slots(), [&](std::size_t index) {
    const std::size_t slot = element_class.first_slot + index;
    Real* const first = &table[index / lanes * lanes * physics.element_coefficients() + index % lanes];
    const std::int32_t element = schedule.elements[schedule.occupied(slot)];
    const Shape shape(mesh, element);
    const int terms = physics.shape_coefficients();
    for (int i = 0; i < terms; ++i) first[i * lanes] = static_cast<Real>(shape.coefficient(1 + i / 3)[i % 3]);
    if (physics.element_coefficients() == terms || schedule.elements[slot] == Schedule::none) return;
    const auto material = grid.constitution.coefficients(
        physics, mesh.material_of(element).at(shape.at({-1, -1, -1}).position, 0));
    int next = terms;
    for (int i = 0; i < physics.constant_coefficients(); ++i)
      first[next++ * lanes] = static_cast<Real>(material[i]);
    for (int i = 0; i < physics.relative_rates(); ++i)
      first[next++ * lanes] =
          static_cast<Real>(material[waves::coefficient::shear_rates + i] / material[i / mechanisms]);
  });
  return table;
}

template <class Real>
app::ParallelArray<Real> material_table(const Grid& grid, const ElementClass& element_class) {
  const waves::Physics& physics = element_class.physics;
  const int width = physics.point_coefficients();
  if (width == 0) return {};
  const Mesh& mesh = grid.simulation.mesh;
  app::ParallelArray<Real> table(element_class.array_size(width));
  app::parallel_for(element_class.slots(), [&](std::size_t index) {
    const std::size_t slot = element_class.first_slot + index;
    const std::int32_t element = grid.schedule.elements[slot];
    if (element == Schedule::none) return;
    std::vector<Point> positions(grid.numbering.per_element);
    Shape(mesh, element).for_each_point(grid.basis, [&](int point, const Frame& frame, double) {
      positions[point] = frame.position;
    });
    std::vector<double> material(physics.material_coefficients());
    element_class.for_each_place(slot, width, [&](int point, std::size_t place) {
      grid.constitution.coefficients_at(physics, mesh.material_of(element), positions[point], point,
                                        material);
      for (int i = 0; i < width; ++i)
        table[place + i * element_class.tuning.row()] =
            static_cast<Real>(material[physics.constant_coefficients() + i]);
    });
  });
  return table;
}

template std::vector<float> element_table(const Grid&, const ElementClass&);
template std::vector<double> element_table(const Grid&, const ElementClass&);
template app::ParallelArray<float> material_table(const Grid&, const ElementClass&);
template app::ParallelArray<double> material_table(const Grid&, const ElementClass&);

}  // namespace sennit::sem
