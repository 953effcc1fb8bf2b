#include "sem/mesh_input/tomography.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "sem/mesh_input/grid_axis.hpp"
#include "sem/text/text_file.hpp"

namespace sennit::sem {
namespace {

enum Column : std::uint8_t { vp_column, vs_column, density_column, qp_column, qs_column, column_count };

/// The header gives limits for the columns before this one.
constexpr int limited_columns = qp_column;
constexpr std::array<const char*, column_count> column_names{"vp", "vs", "the density", "Qp", "Qs"};

/// How far a position may be from where the header puts it, in cells.
constexpr double cell_tolerance = 0.1;

struct Sample {
  float z = 0;
  std::array<float, column_count> values{};  ///< A Q of zero means no attenuation.

  bool operator==(const Sample&) const = default;
};

struct ModelGrid {
  std::array<GridAxis, 3> axes{};
  std::array<double, limited_columns> least{};
  std::array<double, limited_columns> most{};
  bool has_q = false;
  std::vector<Sample> samples;
  std::vector<Stiffness> stiffness;  ///< For each sample of an anisotropic file, in place of its speeds.

  int first_column() const { return stiffness.empty() ? vp_column : density_column; }
};

/// The places of c11 and c66, which stand for the moduli of P and S waves.
constexpr int c11 = 0, c66 = 20;

/// Calls `visit(sample, weight)` for the corners of a point's cell. The weights are trilinear, except that
/// each of the four vertical edges goes by the heights in its own rows.
template <class Visit>
void for_each_neighbour(const ModelGrid& grid, const Point& point, const Visit& visit) {
  const GridAxis::Place x = grid.axes[0].locate(point[0]);
  const GridAxis::Place y = grid.axes[1].locate(point[1]);
  const GridAxis::Place z = grid.axes[2].locate(point[2]);
  const std::size_t row = grid.axes[0].count;
  const std::size_t plane = row * grid.axes[1].count;
  for (int j = 0; j < 2; ++j) {
    for (int i = 0; i < 2; ++i) {
      const std::size_t index = x.cell + i + row * (y.cell + j) + plane * z.cell;
      const Sample& first = grid.samples[index];
      const Sample& second = grid.samples[index + plane];
      const double along =
          first.z == second.z ? 1 : std::clamp((point[2] - first.z) / (second.z - first.z), 0.0, 1.0);
      const double weight = x.weight(i) * y.weight(j);
      visit(index, weight * (1 - along));
      visit(index + plane, weight * along);
    }
  }
}

/// A model that does not change along a horizontal axis holds all along it.
Bounds reach_of_grid(const ModelGrid& grid) {
  Bounds reach;
  std::size_t stride = 1;
  for (int axis = 0; axis < 3; stride *= grid.axes[axis++].count) {
    bool is_level = axis < 2;
    for (std::size_t i = 0; i < grid.samples.size() && is_level; ++i) {
      const std::size_t first = i - i / stride % grid.axes[axis].count * stride;
      is_level = grid.samples[i] == grid.samples[first] &&
                 (grid.stiffness.empty() || grid.stiffness[i] == grid.stiffness[first]);
    }
    reach.low[axis] = is_level ? -HUGE_VAL : grid.axes[axis].low();
    reach.high[axis] = is_level ? HUGE_VAL : grid.axes[axis].high();
  }
  return reach;
}

Stiffness stiffness_at(const ModelGrid& grid, const Point& point) {
  Stiffness sum{};
  for_each_neighbour(grid, point, [&](std::size_t sample, double weight) {
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += weight * grid.stiffness[sample][i];
  });
  return sum;
}

std::array<double, column_count> interpolate(const ModelGrid& grid, const Point& point) {
  std::array<double, column_count> values{};
  for_each_neighbour(grid, point, [&](std::size_t sample, double weight) {
    for (int c = 0; c < column_count; ++c) values[c] += weight * grid.samples[sample].values[c];
  });
  for (int c = 0; c < limited_columns; ++c) values[c] = std::clamp(values[c], grid.least[c], grid.most[c]);
  if (grid.stiffness.empty()) return values;
  const Stiffness stiffness = stiffness_at(grid, point);
  values[vp_column] = std::sqrt(stiffness[c11] / values[density_column]);
  values[vs_column] = std::sqrt(stiffness[c66] / values[density_column]);
  return values;
}

Properties properties_at(const ModelGrid& grid, const Point& point) {
  const auto values = interpolate(grid, point);
  Properties properties{.density = values[density_column], .vp = values[vp_column], .vs = values[vs_column]};
  if (!grid.has_q) return properties;

  // 1/Qp = (1 - s)/Qkappa + s/Qmu, where s is the share of shear in the P modulus.
  constexpr double largest_q = 9000;
  auto or_elastic = [&](double q) { return q > 1e-5 ? q : largest_q; };
  const double shear_share =
      4.0 / 3 * (values[vs_column] * values[vs_column]) / (values[vp_column] * values[vp_column]);
  const double bulk_loss = 1 / or_elastic(values[qp_column]) - shear_share / or_elastic(values[qs_column]);
  properties.q_mu = std::clamp(or_elastic(values[qs_column]), 1.0, largest_q);
  properties.q_kappa = bulk_loss > 0 ? std::clamp((1 - shear_share) / bulk_loss, 1.0, largest_q) : largest_q;
  return properties;
}

void read_header(TextFile& file, ModelGrid& grid) {
  Line line = file.expect("the corners of the grid");
  for (GridAxis& axis : grid.axes) axis.origin = line.real("the origin of the grid");
  const Point end{line.real("the far corner of the grid"), line.real("the far corner of the grid"),
                  line.real("the far corner of the grid")};
  const Line corners = line;
  line = file.expect("the spacing of the grid");
  for (GridAxis& axis : grid.axes) {
    axis.spacing = line.real("the spacing of the grid");
    if (axis.spacing == 0) line.fail("the spacing of the grid must not be zero");
  }
  line = file.expect("the numbers of grid points");
  double total = 1;
  for (GridAxis& axis : grid.axes) {
    axis.count = line.integer("the number of grid points", 2);
    total *= static_cast<double>(axis.count);
  }
  if (total > static_cast<double>(file.text().size()))
    line.fail(
        fmt::format("the grid has {:.0f} points, but the file only {} bytes", total, file.text().size()));
  for (int a = 0; a < 3; ++a) {
    // Some writers put the far corner at the end of one more cell.
    const GridAxis& axis = grid.axes[a];
    if (axis.is_near(end[a], axis.count - 1, cell_tolerance) ||
        axis.is_near(end[a], axis.count, cell_tolerance))
      continue;
    corners.fail(
        fmt::format("the header contradicts itself: {} ends at {:.8g}, but {} points from {:.8g} with a "
                    "spacing of {:.8g} end at "
                    "{:.8g}; all are in metres",
                    "xyz"[a], end[a], axis.count, axis.origin, axis.spacing, axis.at(axis.count - 1)));
  }
  grid.samples.resize(static_cast<std::size_t>(total));

  line = file.expect("the limits of vp, vs and the density");
  for (int c = 0; c < limited_columns; ++c) {
    grid.least[c] = line.real("a lower limit");
    grid.most[c] = line.real("an upper limit");
    if (grid.least[c] > grid.most[c])
      line.fail(fmt::format("the lower limit of {} is above its upper limit", column_names[c]));
  }
}

void read_columns(const Line& row, ModelGrid& grid, Medium medium, bool anisotropy) {
  const std::size_t columns = row.count_words();
  grid.has_q = columns == 8 || columns == 27;
  if (columns == 6 || columns == 8) return;
  if (columns != 25 && columns != 27) {
    row.fail(
        fmt::format("expected 'x y z vp vs density', or 21 elastic constants in place of the speeds, and "
                    "perhaps 'Qp Qs', but found {} columns",
                    columns));
  }
  if (!anisotropy) row.fail("this file has 21 elastic constants a row, so ANISOTROPY must be on");
  if (medium == Medium::fluid)
    row.fail("this file has 21 elastic constants a row, but its material is acoustic");
  grid.stiffness.resize(grid.samples.size());
}

/// By Gauss's elimination: whether every strain takes energy.
bool is_positive_definite(const Stiffness& constants) {
  std::array<std::array<double, 6>, 6> upper{};
  for (int i = 0, next = 0; i < 6; ++i)
    for (int j = i; j < 6; ++j) upper[i][j] = constants[next++];
  for (int k = 0; k < 6; ++k) {
    if (!(upper[k][k] > 0)) return false;
    for (int i = k + 1; i < 6; ++i)
      for (int j = i; j < 6; ++j) upper[i][j] -= upper[k][i] * upper[k][j] / upper[k][k];
  }
  return true;
}

Stiffness read_stiffness(Line& row) {
  Stiffness constants{};
  for (double& constant : constants) constant = row.real("an elastic constant");
  if (!is_positive_definite(constants))
    row.fail(
        "no solid has these constants, as they are not positive definite; their order is c11 c12 ... c16 c22 "
        "... c66");
  return constants;
}

void check_sample(const ModelGrid& grid, const Sample& sample, Medium medium, const Line& row) {
  auto limited = [&](Column c) { return std::clamp<double>(sample.values[c], grid.least[c], grid.most[c]); };
  if ((grid.stiffness.empty() && limited(vp_column) <= 0) || limited(density_column) <= 0)
    row.fail("vp and the density must be positive");
  if (medium == Medium::fluid && limited(vs_column) != 0)
    row.fail(fmt::format("vs is {} in an acoustic material; make it 0, or the material elastic",
                         limited(vs_column)));
}

/// Reads x, y and z, which must be those of point `index` of the grid, and returns z.
double read_grid_position(Line& row, const ModelGrid& grid, std::size_t index) {
  double coordinate = 0;
  for (int a = 0; a < 3; ++a) {
    const GridAxis& axis = grid.axes[a];
    const std::string_view name = std::string_view("xyz").substr(a, 1);
    coordinate = row.real(name);
    if (!axis.is_near(coordinate, index % axis.count, cell_tolerance)) {
      row.fail(
          fmt::format("this row contradicts the header: its {} is {:.8g}, but an origin of {:.8g} and a "
                      "spacing of {:.8g} give "
                      "{:.8g}; rows go with x fastest, then y, then z, in metres",
                      name, coordinate, axis.origin, axis.spacing, axis.at(index % axis.count)));
    }
    index /= axis.count;
  }
  return coordinate;
}

void read_samples(TextFile& file, ModelGrid& grid, Medium medium, bool anisotropy) {
  const std::string rows =
      fmt::format("the last of the {} rows that the header promises", grid.samples.size());
  for (std::size_t index = 0; index < grid.samples.size(); ++index) {
    Line row = file.expect(rows);
    if (index == 0) read_columns(row, grid, medium, anisotropy);
    Sample& sample = grid.samples[index];
    sample.z = static_cast<float>(read_grid_position(row, grid, index));
    if (!grid.stiffness.empty()) grid.stiffness[index] = read_stiffness(row);
    for (int c = grid.first_column(); c < (grid.has_q ? column_count : limited_columns); ++c)
      sample.values[c] = static_cast<float>(row.real(column_names[c]));
    row.finish("as many columns as the first row has");
    check_sample(grid, sample, medium, row);
  }
  file.finish(rows);
}

/// The limits are there to trim a model, not to replace it.
void check_limits(const TextFile& file, const ModelGrid& grid, const Warn& warn) {
  constexpr double rounding = 1e-3;
  constexpr double largest_mean_change = 0.1;
  for (int c = grid.first_column(); c < limited_columns; ++c) {
    std::size_t trimmed = 0;
    double change = 0;
    double total = 0;
    for (const Sample& sample : grid.samples) {
      const double value = sample.values[c];
      const double cut = std::abs(std::clamp(value, grid.least[c], grid.most[c]) - value);
      trimmed += cut > rounding * std::abs(value) ? 1 : 0;
      change += cut;
      total += std::abs(value);
    }
    if (trimmed == 0) continue;
    const std::string finding =
        fmt::format("in {} of {} rows, {} is outside the header's limits of {:g} to {:g}", trimmed,
                    grid.samples.size(), column_names[c], grid.least[c], grid.most[c]);
    if (trimmed == grid.samples.size() || change > largest_mean_change * total)
      file.fail(fmt::format("the rows contradict the header: {}; correct the limits, or the units", finding));
    warn(fmt::format("{}: {}, and is kept within them", file.name(), finding));
  }
}

double shared_volume(const Bounds& a, const Bounds& b) {
  double volume = 1;
  for (int axis = 0; axis < 3; ++axis)
    volume *= std::max(0.0, std::min(a.high[axis], b.high[axis]) - std::max(a.low[axis], b.low[axis]));
  return volume;
}

std::string extent_text(const Bounds& box) {
  return fmt::format("x = {:.8g} to {:.8g}, y = {:.8g} to {:.8g}, z = {:.8g} to {:.8g}", box.low[0],
                     box.high[0], box.low[1], box.high[1], box.low[2], box.high[2]);
}

}  // namespace

Material read_tomography(const std::filesystem::path& path, Medium medium, const MeshContext& context) {
  TextFile file(path);
  // SPECFEM3D switches to another meaning of the columns when a comment holds these words.
  if (file.text().find("lon / lat / depth") != std::string_view::npos)
    file.fail("the 'lon / lat / depth' coordinate format is not supported; give x, y and z in metres");
  auto grid = std::make_shared<ModelGrid>();
  read_header(file, *grid);
  read_samples(file, *grid, medium, context.anisotropy);
  check_limits(file, *grid, context.warn);
  Material material{.medium = medium,
                    .model = [grid](const Point& point) { return properties_at(*grid, point); },
                    .model_hash = std::hash<std::string_view>()(file.text()),
                    .coverage = std::make_shared<Coverage>(Coverage{file.name(), reach_of_grid(*grid)})};
  if (!grid->stiffness.empty())
    material.stiffness = [grid](const Point& point) { return stiffness_at(*grid, point); };
  return material;
}

void check_coverage(const Mesh& mesh) {
  std::vector<double> volumes(mesh.materials.size());
  std::vector<double> covered(mesh.materials.size());
  for (std::size_t element = 0; element < mesh.element_count(); ++element) {
    const auto& coverage = mesh.material_of(element).coverage;
    if (!coverage) continue;
    const Bounds box = box_around(mesh, mesh.nodes_of(element));
    volumes[mesh.element_material[element]] += shared_volume(box, box);
    covered[mesh.element_material[element]] += shared_volume(box, coverage->bounds);
  }
  mesh.ranks->sum(volumes);
  mesh.ranks->sum(covered);
  for (std::size_t i = 0; i < volumes.size(); ++i) {
    if (covered[i] >= (1 - largest_overhang) * volumes[i]) continue;
    const Coverage& coverage = *mesh.materials[i].coverage;
    throw std::runtime_error(
        fmt::format("{}: the grid misses {:.0f}% of the material that it is to fill: it spans {}, and the "
                    "mesh {}; extend it, "
                    "or give it in metres with z up",
                    coverage.file, 100 * (1 - covered[i] / volumes[i]), extent_text(coverage.bounds),
                    extent_text(bounds_of(mesh))));
  }
}

}  // namespace sennit::sem
