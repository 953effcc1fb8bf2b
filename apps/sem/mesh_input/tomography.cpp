#include "sem/mesh_input/tomography.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "sem/mesh_input/grid_axis.hpp"
#include "sem/text/shared_table.hpp"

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

/// Some consecutive points along an axis.
struct PointRange {
  std::size_t first = 0;
  std::size_t count = 0;
};

struct ModelGrid {
  std::array<GridAxis, 3> axes{};
  std::array<double, limited_columns> least{};
  std::array<double, limited_columns> most{};
  bool has_q = false;
  bool is_anisotropic = false;
  /// The box of points that `samples` has. Without one, they are this rank's run of the file's rows.
  std::array<PointRange, 3> held{};
  std::vector<Sample> samples;
  std::vector<Stiffness> stiffness;  ///< For each sample of an anisotropic file, in place of its speeds.

  std::int64_t rows() const {
    return static_cast<std::int64_t>(axes[0].count * axes[1].count * axes[2].count);
  }
  int first_column() const { return is_anisotropic ? density_column : vp_column; }

  /// The cell is counted within the box.
  GridAxis::Place locate(int axis, const Point& point) const {
    GridAxis::Place place = axes[axis].locate(point[axis]);
    if (place.cell < held[axis].first || place.cell + 2 > held[axis].first + held[axis].count)
      throw std::runtime_error("an element reaches far beyond its nodes; check their order and coordinates");
    place.cell -= held[axis].first;
    return place;
  }
};

/// The values of some rows, whose numbers rise. Each rank has one run of the rows in `own`.
template <class T>
std::vector<T> fetch_rows(Ranks& ranks, const std::vector<T>& own, std::span<const std::int64_t> rows) {
  const auto sizes = deliver(ranks, Mail<std::int64_t>(ranks.size(), {std::ssize(own)}));
  Mail<std::int64_t> places(ranks.size());
  std::int64_t holder = 0, first = 0;
  for (const std::int64_t row : rows) {
    while (row >= first + sizes[holder][0]) first += sizes[holder++][0];
    places[holder].push_back(row - first);
  }
  return joined(ask(ranks, std::move(places), [&](std::int64_t place) { return own[place]; }));
}

/// Those of the grid's box, a plane at a time, which keeps the messages small.
template <class T>
std::vector<T> fetch_planes(const ModelGrid& grid, Ranks& ranks, const std::vector<T>& own) {
  const auto [x, y, z] = grid.held;
  std::vector<T> values;
  values.reserve(x.count * y.count * z.count);
  for (std::size_t plane = 0; ranks.any(plane < z.count); ++plane) {
    std::vector<std::int64_t> rows(plane < z.count ? x.count * y.count : 0);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::size_t line = y.first + i / x.count + grid.axes[1].count * (z.first + plane);
      rows[i] = static_cast<std::int64_t>(x.first + i % x.count + grid.axes[0].count * line);
    }
    std::ranges::copy(fetch_rows(ranks, own, rows), std::back_inserter(values));
  }
  return values;
}

void fetch_box(ModelGrid& grid, Ranks& ranks, const Bounds& box) {
  for (int a = 0; a < 3 && box.low[a] <= box.high[a]; ++a) {
    const auto [first, last] =
        std::minmax({grid.axes[a].locate(box.low[a]).cell, grid.axes[a].locate(box.high[a]).cell});
    grid.held[a] = {first, last + 2 - first};
  }
  grid.samples = fetch_planes(grid, ranks, grid.samples);
  if (grid.is_anisotropic) grid.stiffness = fetch_planes(grid, ranks, grid.stiffness);
}

/// The places of c11 and c66, which stand for the moduli of P and S waves.
constexpr int c11 = 0, c66 = 20;

/// Calls `visit(sample, weight)` for the corners of a point's cell. The weights are trilinear, except that
/// each of the four vertical edges goes by the heights in its own rows.
template <class Visit>
void for_each_neighbour(const ModelGrid& grid, const Point& point, const Visit& visit) {
  const GridAxis::Place x = grid.locate(0, point), y = grid.locate(1, point), z = grid.locate(2, point);
  const std::size_t row = grid.held[0].count;
  const std::size_t plane = row * grid.held[1].count;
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

/// Whether nothing changes along x or y in the rows of any rank. This one's are those from `first` on.
template <class T>
bool is_level(const ModelGrid& grid, int axis, const std::vector<T>& own, std::int64_t first, Ranks& ranks) {
  const std::size_t stride = axis == 0 ? 1 : grid.axes[0].count;
  std::vector<std::int64_t> rows(std::min<std::size_t>(stride, first));
  std::iota(rows.begin(), rows.end(), first - std::ssize(rows));
  const std::vector<T> earlier = fetch_rows(ranks, own, rows);
  bool changes = false;
  for (std::size_t i = 0; i < own.size() && !changes; ++i) {
    if ((first + i) / stride % grid.axes[axis].count == 0) continue;
    changes = own[i] != (i < stride ? earlier[earlier.size() + i - stride] : own[i - stride]);
  }
  return !ranks.any(changes);
}

/// A model that does not change along a horizontal axis holds all along it.
Bounds reach_of_grid(const ModelGrid& grid, std::int64_t first, Ranks& ranks) {
  Bounds reach;
  for (int axis = 0; axis < 3; ++axis) {
    const bool is_endless = axis < 2 && is_level(grid, axis, grid.samples, first, ranks) &&
                            (!grid.is_anisotropic || is_level(grid, axis, grid.stiffness, first, ranks));
    reach.low[axis] = is_endless ? -HUGE_VAL : grid.axes[axis].low();
    reach.high[axis] = is_endless ? HUGE_VAL : grid.axes[axis].high();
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
  if (!grid.is_anisotropic) return values;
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

void read_header(SharedTable& table, ModelGrid& grid) {
  Line line = table.share_row("the corners of the grid");
  for (GridAxis& axis : grid.axes) axis.origin = line.real("the origin of the grid");
  const Point end{line.real("the far corner of the grid"), line.real("the far corner of the grid"),
                  line.real("the far corner of the grid")};
  const Line corners = line;
  line = table.share_row("the spacing of the grid");
  for (GridAxis& axis : grid.axes) {
    axis.spacing = line.real("the spacing of the grid");
    if (axis.spacing == 0) line.fail("the spacing of the grid must not be zero");
  }
  line = table.share_row("the numbers of grid points");
  double total = 1;
  for (GridAxis& axis : grid.axes) {
    axis.count = line.integer("the number of grid points", 2);
    total *= static_cast<double>(axis.count);
  }
  if (const std::uint64_t bytes = table.file().whole_size(); total > static_cast<double>(bytes))
    line.fail(fmt::format("the grid has {:.0f} points, but the file only {} bytes", total, bytes));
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

  line = table.share_row("the limits of vp, vs and the density");
  for (int c = 0; c < limited_columns; ++c) {
    grid.least[c] = line.real("a lower limit");
    grid.most[c] = line.real("an upper limit");
    if (grid.least[c] > grid.most[c])
      line.fail(fmt::format("the lower limit of {} is above its upper limit", column_names[c]));
  }
}

std::size_t count_columns(const Line& row, Medium medium, bool anisotropy) {
  const std::size_t columns = row.count_words();
  if (columns == 6 || columns == 8) return columns;
  if (columns != 25 && columns != 27) {
    row.fail(
        fmt::format("expected 'x y z vp vs density', or 21 elastic constants in place of the speeds, and "
                    "perhaps 'Qp Qs', but found {} columns",
                    columns));
  }
  if (!anisotropy) row.fail("this file has 21 elastic constants a row, so ANISOTROPY must be on");
  if (medium == Medium::fluid)
    row.fail("this file has 21 elastic constants a row, but its material is acoustic");
  return columns;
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
  if ((!grid.is_anisotropic && limited(vp_column) <= 0) || limited(density_column) <= 0)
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

/// Returns the number of this rank's first row.
std::int64_t read_samples(SharedTable& table, ModelGrid& grid, Medium medium, bool anisotropy) {
  const std::string last = fmt::format("the last of the {} rows that the header promises", grid.rows());
  const std::int64_t columns =
      table.from_next_row(last, [&](const Line& row) { return count_columns(row, medium, anisotropy); });
  grid.has_q = columns == 8 || columns == 27;
  grid.is_anisotropic = columns > 8;
  const std::int64_t first = table.rows_before();
  table.read_rest(first, grid.rows(), last, [&](Line& row, std::int64_t number) {
    Sample& sample = grid.samples.emplace_back();
    sample.z = static_cast<float>(read_grid_position(row, grid, number));
    if (grid.is_anisotropic) grid.stiffness.push_back(read_stiffness(row));
    for (int c = grid.first_column(); c < (grid.has_q ? column_count : limited_columns); ++c)
      sample.values[c] = static_cast<float>(row.real(column_names[c]));
    row.finish("as many columns as the first row has");
    check_sample(grid, sample, medium, row);
  });
  return first;
}

bool has_loss(const Sample& sample) {
  return is_lossy({.q_kappa = sample.values[qp_column], .q_mu = sample.values[qs_column]});
}

/// The limits are there to trim a model, not to replace it.
void check_limits(const TextFile& file, const ModelGrid& grid, const MeshContext& context) {
  Ranks& ranks = *context.ranks;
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
    trimmed = ranks.count(trimmed);
    if (trimmed == 0) continue;
    const std::string finding =
        fmt::format("in {} of {} rows, {} is outside the header's limits of {:g} to {:g}", trimmed,
                    grid.rows(), column_names[c], grid.least[c], grid.most[c]);
    if (std::cmp_equal(trimmed, grid.rows()) || ranks.total(change - largest_mean_change * total) > 0)
      file.fail(fmt::format("the rows contradict the header: {}; correct the limits, or the units", finding));
    context.warn(fmt::format("{}: {}, and is kept within them", file.name(), finding));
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
  Ranks& ranks = *context.ranks;
  SharedTable table(path, ranks);
  const TextFile& file = table.file();
  // SPECFEM3D switches to another meaning of the columns when a comment holds these words.
  if (file.text().find("lon / lat / depth") != std::string_view::npos)
    file.fail("the 'lon / lat / depth' coordinate format is not supported; give x, y and z in metres");
  auto grid = std::make_shared<ModelGrid>();
  read_header(table, *grid);
  const std::int64_t first = read_samples(table, *grid, medium, context.anisotropy);
  check_limits(file, *grid, context);
  const Coverage coverage{file.name(), reach_of_grid(*grid, first, ranks),
                          ranks.any(std::ranges::any_of(grid->samples, has_loss))};
  Material material{.medium = medium,
                    .model = [grid](const Point& point) { return properties_at(*grid, point); },
                    .model_hash = hash_of_text(file.text(), ranks),
                    .coverage = std::make_shared<Coverage>(coverage)};
  if (ranks.size() > 1) {
    material.fetch_model = [grid, &ranks](const Bounds& box) { fetch_box(*grid, ranks, box); };
  } else {
    for (int a = 0; a < 3; ++a) grid->held[a].count = grid->axes[a].count;
  }
  if (grid->is_anisotropic)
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
