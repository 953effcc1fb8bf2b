#include "sem/mesh_input/layered_model.hpp"

#include <fmt/core.h>

#include "sem/mesh_input/material_table.hpp"
#include "sem/ranks/mail.hpp"
#include "sem/text/parameters.hpp"

namespace sennit::sem {
namespace {

namespace fs = std::filesystem;

void read_box(const Parameters& file, LayeredModel& model) {
  const Projection projection =
      file["SUPPRESS_UTM_PROJECTION"].logical() ? Projection() : utm_projection(file["UTM_PROJECTION_ZONE"]);
  model.low = projection.to_metres(file["LONGITUDE_MIN"].real(), file["LATITUDE_MIN"].real());
  model.high = projection.to_metres(file["LONGITUDE_MAX"].real(), file["LATITUDE_MAX"].real());
  for (int axis = 0; axis < 2; ++axis) {
    const std::string name = axis == 0 ? "LONGITUDE" : "LATITUDE";
    const Line& line = file[name + "_MAX"].value;
    const double width = model.high[axis] - model.low[axis];
    if (!std::isfinite(width))
      line.fail(
          "the corners are not degrees in this UTM zone; for metres, set SUPPRESS_UTM_PROJECTION = .true.");
    if (width <= 0) line.fail(fmt::format("{0}_MAX must be above {0}_MIN", name));
  }
  model.bottom = -1000 * std::abs(file["DEPTH_BLOCK_KM"].real());
  model.cells[0] = static_cast<int>(file["NEX_XI"].integer(1, element_limit));
  model.cells[1] = static_cast<int>(file["NEX_ETA"].integer(1, element_limit));
}

bool is_level(const std::vector<double>& heights) {
  return std::adjacent_find(heights.begin(), heights.end(), std::not_equal_to()) == heights.end();
}

void read_heights(const fs::path& path, Layer& layer) {
  TextFile file(path);
  layer.name = file.name();
  const std::string last = fmt::format("the last of {} x {} heights", layer.east.count, layer.north.count);
  while (layer.heights.size() < layer.east.count * layer.north.count) {
    Line row = file.expect(last);
    layer.heights.push_back(row.real("the height"));
    row.finish("the height; there must be one on each line");
  }
  // More heights than the grid has mean that its rows have another length, unless all is level.
  while (auto extra = file.next()) {
    if (is_level(layer.heights) && extra->real("the height") == layer.heights.front()) continue;
    extra->fail(
        fmt::format("there is more after {}; correct the numbers of points in the interfaces file", last));
  }
}

/// Beyond its grid an interface keeps the heights of the rim, which is right if that is level.
void check_interface_coverage(const Layer& layer, const LayeredModel& model) {
  constexpr int samples = 32;
  int missed = 0;
  for (int j = 0; j < samples; ++j) {
    for (int i = 0; i < samples; ++i) {
      const auto [x, y] =
          layer.projection.from_metres(std::lerp(model.low[0], model.high[0], (i + 0.5) / samples),
                                       std::lerp(model.low[1], model.high[1], (j + 0.5) / samples));
      missed += layer.east.holds(x) && layer.north.holds(y) ? 0 : 1;
    }
  }
  const double share = static_cast<double>(missed) / (samples * samples);
  std::vector<double> rim;
  for (std::size_t i = 0; i < layer.heights.size(); ++i) {
    if (layer.east.is_end(i % layer.east.count) || layer.north.is_end(i / layer.east.count))
      rim.push_back(layer.heights[i]);
  }
  if (share <= largest_overhang || is_level(share < 1 ? rim : layer.heights)) return;
  throw std::runtime_error(
      fmt::format("{}: the grid of this interface misses {:.0f}% of the mesh: it spans {:.8g} to {:.8g} east "
                  "and {:.8g} to {:.8g} "
                  "north, in {}; correct its origin and spacing in the interfaces file, or extend it",
                  layer.name, 100 * share, layer.east.low(), layer.east.high(), layer.north.low(),
                  layer.north.high(), layer.projection.is_geographic() ? "degrees" : "metres"));
}

Layer read_interface(TextFile& list, const Parameters& file, const fs::path& folder) {
  Line grid = list.expect("the grid of an interface");
  Layer layer;
  if (!grid.logical("the interface's SUPPRESS_UTM_PROJECTION"))
    layer.projection = utm_projection(file["UTM_PROJECTION_ZONE"]);
  for (GridAxis* axis : {&layer.east, &layer.north}) axis->count = grid.integer("the number of points", 2);
  for (GridAxis* axis : {&layer.east, &layer.north}) axis->origin = grid.real("the origin of the grid");
  for (GridAxis* axis : {&layer.east, &layer.north}) {
    axis->spacing = grid.real("the spacing of the grid");
    if (axis->spacing == 0) grid.fail("the spacing of the grid must not be zero");
  }
  read_heights(folder / list.expect("the name of an interface's file").word("the name"), layer);
  return layer;
}

void read_layers(const Parameters& file, const fs::path& folder, int ranks, LayeredModel& model) {
  constexpr int layer_limit = 10'000;
  TextFile list(folder / file["INTERFACES_FILE"].word());
  model.layers.resize(
      list.expect("the number of interfaces").integer("the number of interfaces", 1, layer_limit));
  for (Layer& layer : model.layers) {
    layer = read_interface(list, file, folder);
    check_interface_coverage(layer, model);
  }
  double total = 0;
  for (Layer& layer : model.layers) {
    constexpr std::string_view what = "the number of cells in a layer";
    layer.cells = static_cast<int>(list.expect(what).integer(what, 1));
    total += layer.cells;
  }
  if (total * model.cells[0] * model.cells[1] / ranks > element_limit || total > element_limit) {
    file["NEX_XI"].value.fail(
        fmt::format("{} x {} x {:.0f} cells are more than the limit of {} for each rank", model.cells[0],
                    model.cells[1], total, element_limit));
  }
  model.cells[2] = static_cast<int>(total);
}

void read_doublings(const Parameters& file, LayeredModel& model) {
  const Parameter* regular = file.find("USE_REGULAR_MESH");
  if (!regular || regular->logical()) return;
  const auto count = static_cast<int>(file["NDOUBLINGS"].integer(0, 10));
  for (int i = 1; i <= count; ++i) {
    const Parameter& doubling = file[fmt::format("NZ_DOUBLING_{}", i)];
    const int sheet = static_cast<int>(doubling.integer(2, model.cells[2])) - 2;
    for (const int other : model.doublings)
      if (std::abs(sheet - other) < 2) doubling.value.fail("doublings must be at least 2 cells apart");
    model.doublings.push_back(sheet);
  }
  std::sort(model.doublings.begin(), model.doublings.end());

  const int block = count == 0 ? 1 : 2 << count;
  for (const Parameter* cells : {&file["NEX_XI"], &file["NEX_ETA"]}) {
    if (cells->integer() % block != 0) {
      cells->value.fail(fmt::format("{} is {}, but must be a multiple of {} for NDOUBLINGS = {}", cells->key,
                                    cells->integer(), block, count));
    }
  }
}

/// The rows under a count such as NMATERIALS.
std::vector<Line> counted_rows(const Parameter& count, const Warn& warn) {
  const auto wanted = static_cast<std::size_t>(count.integer(1));
  const std::string mismatch =
      fmt::format("{} is {}, but {} rows follow", count.key, wanted, count.rows.size());
  if (count.rows.size() < wanted) count.value.fail(mismatch);
  if (count.rows.size() > wanted)
    warn(fmt::format("{}: {}; the last are ignored", count.value.where(), mismatch));
  return {count.rows.begin(), count.rows.begin() + static_cast<std::ptrdiff_t>(wanted)};
}

Region read_region(Line row, const MaterialTable& table, const LayeredModel& model) {
  std::array<int, 3> first{};
  std::array<int, 3> end{};
  for (int axis = 0; axis < 3; ++axis) {
    const char letter = "xyz"[axis];
    first[axis] =
        static_cast<int>(row.integer(fmt::format("the first {} cell", letter), 1, model.cells[axis])) - 1;
    const std::string last = fmt::format("the last {} cell", letter);
    const bool to_the_edge = Line(row).integer(last) == -1;
    end[axis] = static_cast<int>(row.integer(last, to_the_edge ? -1 : first[axis] + 1, model.cells[axis]));
    if (to_the_edge) end[axis] = model.cells[axis];
  }
  return {first, end, table.index_of(row.integer("the material number"), row)};
}

void read_regions(const Parameters& file, LayeredModel& model, const MeshContext& context) {
  const MaterialTable table(counted_rows(file["NMATERIALS"], context.warn), context);
  model.materials = table.materials();
  for (const Line& row : counted_rows(file["NREGIONS"], context.warn))
    model.regions.push_back(read_region(row, table, model));

  const auto [nx, ny, nz] = model.cells;
  const Blocks rows(*context.ranks, std::int64_t{ny} * nz);
  for (std::int64_t row = rows.first(); row < rows.end(); ++row) {
    const auto y = static_cast<int>(row % ny), z = static_cast<int>(row / ny);
    const std::vector<std::int32_t> materials = model.materials_in_row(y, z);
    const auto gap = std::ranges::find(materials, -1);
    if (gap == materials.end()) continue;
    file["NREGIONS"].value.fail(fmt::format("no region covers cell {} {} {} of {} x {} x {}",
                                            gap - materials.begin() + 1, y + 1, z + 1, nx, ny, nz));
  }
  context.ranks->meet();
}

void read_cavities(const Parameters& file, const fs::path& folder, LayeredModel& model) {
  const Parameter* name = file.find("CAVITY_FILE");
  if (!name || !TextFile::exists(folder / name->word())) return;
  TextFile list(folder / name->word());
  auto first = list.next();
  const std::int64_t count = first ? first->integer("the number of cavities", 0) : 0;
  while (std::ssize(model.cavities) < count) {
    Line row = list.expect("the range of a cavity");
    Bounds& box = model.cavities.emplace_back();
    for (int axis = 0; axis < 3; ++axis) {
      box.low[axis] = row.real("the start of a cavity's range");
      box.high[axis] = row.real("the end of a cavity's range");
      if (box.high[axis] <= box.low[axis]) row.fail("expected 'x0 x1 y0 y1 z0 z1', with each pair rising");
    }
  }
}

void read_absorbing_layers(const Parameters& file, const LayerSides& wanted, LayeredModel& model) {
  constexpr double metres_in_degree = 111195;
  if (!wanted.sides) return;
  const double unit = file["SUPPRESS_UTM_PROJECTION"].logical() ? 1 : metres_in_degree;
  for (int side = 0; side < 6; ++side) {
    if ((side == 4 && !wanted.bottom) || (side == 5 && !wanted.top)) continue;
    model.absorbing_thickness[side] = unit * file[fmt::format("THICKNESS_OF_{}_PML", "XYZ"[side / 2])].real();
  }
}

}  // namespace

double Layer::top_at(double x, double y) const {
  const auto [longitude, latitude] = projection.from_metres(x, y);
  const GridAxis::Place column = east.locate(longitude);
  const GridAxis::Place row = north.locate(latitude);
  auto along_row = [&](std::size_t j) {
    const double* pair = &heights[column.cell + east.count * j];
    return std::lerp(pair[0], pair[1], column.fraction);
  };
  return std::lerp(along_row(row.cell), along_row(row.cell + 1), row.fraction);
}

std::vector<std::int32_t> LayeredModel::materials_in_row(int y, int z) const {
  std::vector<std::int32_t> row(cells[0], -1);
  for (const auto& [first, end, material] : regions) {
    if (first[1] <= y && y < end[1] && first[2] <= z && z < end[2])
      std::fill(row.begin() + first[0], row.begin() + end[0], material);
  }
  return row;
}

LayeredModel read_layered_model(const fs::path& folder, const MeshContext& context) {
  const Parameters file(folder / "Mesh_Par_file", context.warn);
  LayeredModel model;
  model.name = file.file_name();
  read_box(file, model);
  read_layers(file, folder, context.ranks->size(), model);
  read_doublings(file, model);
  read_regions(file, model, context);
  read_cavities(file, folder, model);
  read_absorbing_layers(file, context.layers, model);
  return model;
}

}  // namespace sennit::sem
