#include "sem/mesh/tomography.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "sem/mesh/grid_axis.hpp"
#include "sem/text/text_file.hpp"

namespace sennit::sem {
namespace {

enum Column : std::uint8_t { vp_column, vs_column, density_column, qp_column, qs_column, column_count };

/// The header gives limits for the columns before this one.
constexpr int limited_columns = qp_column;
constexpr std::array<const char*, column_count> column_names{"vp", "vs", "the density", "Qp", "Qs"};

struct Sample {
  float z = 0;
  std::array<float, column_count> values{};  ///< A Q of zero means no attenuation.
};

struct ModelGrid {
  std::array<GridAxis, 3> axes{};
  std::array<double, limited_columns> least{};
  std::array<double, limited_columns> most{};
  bool has_q = false;
  std::vector<Sample> samples;
};

/// Trilinear, except that each of the four vertical edges of a cell goes by the heights in its own rows.
std::array<double, column_count> interpolate(const ModelGrid& grid, const Point& point) {
  const GridAxis::Place x = grid.axes[0].locate(point[0]);
  const GridAxis::Place y = grid.axes[1].locate(point[1]);
  const GridAxis::Place z = grid.axes[2].locate(point[2]);
  const std::size_t row = grid.axes[0].count;
  const std::size_t plane = row * grid.axes[1].count;
  std::array<double, column_count> values{};
  for (int j = 0; j < 2; ++j) {
    for (int i = 0; i < 2; ++i) {
      const std::size_t index = x.cell + i + row * (y.cell + j) + plane * z.cell;
      const Sample& first = grid.samples[index];
      const Sample& second = grid.samples[index + plane];
      const double along =
          first.z == second.z ? 1 : std::clamp((point[2] - first.z) / (second.z - first.z), 0.0, 1.0);
      const double weight = x.weight(i) * y.weight(j);
      for (int c = 0; c < column_count; ++c)
        values[c] += weight * ((1 - along) * first.values[c] + along * second.values[c]);
    }
  }
  for (int c = 0; c < limited_columns; ++c) values[c] = std::clamp(values[c], grid.least[c], grid.most[c]);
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
  grid.samples.resize(static_cast<std::size_t>(total));

  line = file.expect("the limits of vp, vs and the density");
  for (int c = 0; c < limited_columns; ++c) {
    grid.least[c] = line.real("a lower limit");
    grid.most[c] = line.real("an upper limit");
    if (grid.least[c] > grid.most[c])
      line.fail(fmt::format("the lower limit of {} is above its upper limit", column_names[c]));
  }
}

bool has_q_columns(const Line& row) {
  const std::size_t columns = row.count_words();
  if (columns == 25 || columns == 27) row.fail("anisotropy (21 elastic constants a row) is not supported");
  if (columns != 6 && columns != 8)
    row.fail(
        fmt::format("expected 'x y z vp vs density' and perhaps 'Qp Qs', but found {} columns", columns));
  return columns == 8;
}

void check_sample(const ModelGrid& grid, const Sample& sample, Medium medium, const Line& row) {
  auto limited = [&](Column c) { return std::clamp<double>(sample.values[c], grid.least[c], grid.most[c]); };
  if (limited(vp_column) <= 0 || limited(density_column) <= 0)
    row.fail("vp and the density must be positive");
  if (medium == Medium::fluid && limited(vs_column) != 0)
    row.fail(fmt::format("vs is {} in an acoustic material; make it 0, or the material elastic",
                         limited(vs_column)));
}

void read_samples(TextFile& file, ModelGrid& grid, Medium medium, const Warn& warn) {
  const std::string rows =
      fmt::format("the last of the {} rows that the header promises", grid.samples.size());
  const GridAxis& east = grid.axes[0];
  const GridAxis& north = grid.axes[1];
  bool in_order = true;
  for (std::size_t index = 0; index < grid.samples.size(); ++index) {
    Line row = file.expect(rows);
    if (index == 0) grid.has_q = has_q_columns(row);
    const double x = row.real("x");
    const double y = row.real("y");
    if (in_order &&
        !(east.is_near(x, index % east.count) && north.is_near(y, index / east.count % north.count))) {
      warn(row.where() +
           ": x and y are not those of the header's grid; rows are taken with x fastest, then y");
      in_order = false;
    }
    Sample& sample = grid.samples[index];
    sample.z = static_cast<float>(row.real("z"));
    for (int c = 0; c < (grid.has_q ? column_count : limited_columns); ++c)
      sample.values[c] = static_cast<float>(row.real(column_names[c]));
    check_sample(grid, sample, medium, row);
  }
  file.finish(rows);
}

}  // namespace

Material read_tomography(const std::filesystem::path& path, Medium medium, const Warn& warn) {
  TextFile file(path);
  // SPECFEM3D switches to another meaning of the columns when a comment holds these words.
  if (file.text().find("lon / lat / depth") != std::string_view::npos)
    file.fail("the 'lon / lat / depth' coordinate format is not supported; give x, y and z in metres");
  auto grid = std::make_shared<ModelGrid>();
  read_header(file, *grid);
  read_samples(file, *grid, medium, warn);
  return {.medium = medium,
          .model = [grid](const Point& point) { return properties_at(*grid, point); },
          .model_hash = std::hash<std::string_view>()(file.text())};
}

}  // namespace sennit::sem
