#include "sem/stepping/gain.hpp"

#include <cmath>
#include <numeric>

#include "common/parallel.hpp"

namespace sennit::sem {

double gain_for(const Setup& setup, const Sources& sources, const std::function<double(std::size_t)>& peak,
                double kick) {
  const Mesh& mesh = setup.simulation.mesh;
  std::vector<double> accelerations(sources.count);
  app::parallel_for(sources.count, [&](std::size_t i) {
    const std::int32_t element = sources.element(i);
    for (const auto& grid : setup.grids) {
      if (!grid->holds(element)) continue;
      double force = 0;
      for (const Point& part : sources.forces(*grid, i)) force += length(part);
      const Properties properties = mesh.material_of(element).at(Shape(mesh, element).at({}).position);
      const double mass = grid->constitution.inertia(properties) *
                          std::pow(longest_edge(mesh, element) / grid->basis.order(), 3);
      accelerations[i] = peak(i) * force / mass;
    }
  });
  std::array ratio{std::accumulate(accelerations.begin(), accelerations.end(), 0.0) *
                   std::pow(setup.simulation.settings.dt, 2) / kick};
  setup.ranks().sum(ratio);
  return std::isnormal(ratio[0]) ? std::ldexp(1.0, -std::ilogb(ratio[0])) : 1;
}

}  // namespace sennit::sem
