#include "sem/solver/benchmark.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

namespace sennit::sem {
namespace {

constexpr double cell_size = 1000;

Material material_for(const BenchmarkOptions& options) {
  const bool is_fluid = options.kind == WaveKind::acoustic;
  const Properties rock{.density = 2700,
                        .vp = 6000,
                        .vs = is_fluid ? 0.0 : 3400.0,
                        .q_kappa = options.finite_q_kappa ? 500 : elastic_q,
                        .q_mu = 200};
  Material material{.medium = is_fluid ? Medium::fluid : Medium::solid, .constant = rock};
  if (!options.material_by_point) return material;
  material.model = [rock, depth = options.cells * cell_size](const Point& position) {
    Properties here = rock;
    const double scale = 0.8 - 0.2 * position[2] / depth;
    here.vp *= scale;
    here.vs *= scale;
    return here;
  };
  return material;
}

}  // namespace

void displace_inner_nodes(Mesh& mesh, double distance) {
  const Bounds bounds = bounds_of(mesh);
  std::mt19937 random(1);
  std::uniform_real_distribution<double> offset(-distance, distance);
  for (Point& node : mesh.nodes) {
    bool is_inner = true;
    for (int axis = 0; axis < 3; ++axis) {
      is_inner = is_inner && node[axis] > bounds.low[axis] && node[axis] < bounds.high[axis];
    }
    for (double& coordinate : node) coordinate += is_inner ? offset(random) : 0;
  }
}

void shuffle_elements(Mesh& mesh) {
  std::vector<std::int32_t> places(mesh.element_count());
  std::iota(places.begin(), places.end(), 0);
  std::shuffle(places.begin(), places.end(), std::mt19937(2));
  const Mesh before = mesh;
  for (std::size_t element = 0; element < places.size(); ++element) {
    const auto nodes = before.nodes_of(element);
    std::copy(nodes.begin(), nodes.end(), &mesh.connectivity[places[element] * nodes.size()]);
    mesh.element_material[places[element]] = before.element_material[element];
  }
  for (std::vector<Face>* faces : {&mesh.side_faces, &mesh.bottom_faces, &mesh.top_faces}) {
    for (Face& face : *faces) face.element = places[face.element];
  }
}

Case benchmark_case(const BenchmarkOptions& options) {
  const int cells = options.cells;
  const double size = cells * cell_size;
  Case result{
      .settings = {.steps = std::numeric_limits<std::int32_t>::max(),
                   .dt = 0.01,
                   .attenuation = {.enabled = options.kind == WaveKind::attenuating},
                   .stacey = true},
      .mesh = box_mesh({cells, cells, cells}, {{0, 0, -size}, {size, size, 0}}, material_for(options))};
  if (options.kind == WaveKind::acoustic) result.settings.quantities = {Quantity::pressure};
  Properties bedrock = result.mesh.materials.front().constant;
  bedrock.q_kappa = bedrock.q_mu = elastic_q;
  result.mesh.materials.push_back({.constant = bedrock});
  std::fill_n(result.mesh.element_material.begin(), options.elastic_sheets * cells * cells, 1);
  if (options.layer_cells == 0) {
    displace_inner_nodes(result.mesh, 0.1 * cell_size);
  } else {
    const double depth = options.layer_cells * cell_size;
    result.mesh.interior = Bounds{{depth, depth, depth - size}, {size - depth, size - depth, HUGE_VAL}};
    result.settings.stacey = false;
    result.settings.layer_frequency = 1;
  }
  if (options.shuffled) shuffle_elements(result.mesh);

  std::mt19937 random(3);
  const double margin = std::max(0.05 * size, options.layer_cells * cell_size);
  std::uniform_real_distribution<double> inside(margin, size - margin);
  const auto anywhere = [&] { return Position{inside(random), inside(random), -inside(random)}; };
  for (int i = 0; i < options.sources; ++i) {
    result.sources.push_back({.label = "source " + std::to_string(i + 1),
                              .position = anywhere(),
                              .moment = {{{1e16, 0, 0}, {0, 1e16, 0}, {0, 0, 1e16}}},
                              .half_duration = 0.5});
  }
  for (int i = 0; i < options.stations; ++i)
    result.stations.push_back({"XX", std::to_string(i + 1), anywhere()});
  return result;
}

Point benchmark_motion(Medium, const Point& position, double time) {
  constexpr double wavenumber = 1 / cell_size;
  const double wave =
      std::sin(wavenumber * (0.48 * position[0] + 0.6 * position[1] + 0.64 * position[2] - 6000 * time));
  return {0.48 * wave, 0.6 * wave, 0.64 * wave};
}

}  // namespace sennit::sem
