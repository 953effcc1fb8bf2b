#include "sem/inversion/pictures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "sem/geometry/locator.hpp"

namespace sennit::sem {
namespace {

constexpr int slice_pixels = 48;    // Along each side.
constexpr double slice_side = 240;  // On the page.

/// Red where the model has become slower, as is the custom, and blue where faster. `share` is from -1 to 1.
std::string colour_of_change(double share) {
  const Point end = share < 0 ? Point{178, 24, 43} : Point{33, 102, 172};
  const auto mixed = [&](int i) {
    return std::lround(std::lerp(247.0, end[i], std::min(std::abs(share), 1.0)));
  };
  return fmt::format("#{:02x}{:02x}{:02x}", mixed(0), mixed(1), mixed(2));
}

}  // namespace

std::string draw_misfits(std::span<const IterationRecord> records) {
  const auto decades = [](double relative) { return std::log10(std::max(relative, 1e-16)); };
  double lowest = -0.1;
  for (const IterationRecord& record : records) lowest = std::min(lowest, decades(record.relative));
  const app::Scale across{0, std::max(10.0, static_cast<double>(records.size() - 1)), 80, 620};
  const app::Scale up{1.05 * lowest, 0, 340, 20};
  app::Svg svg(640, 390);
  svg.x_axis(across, up.first, "iteration");
  svg.y_axis(up, across.first, "log10 of the misfit over that at the start of its stage");
  for (std::size_t i = 0; i < records.size(); ++i) {
    const app::Pixel at{across(static_cast<double>(i)), up(decades(records[i].relative))};
    svg.rectangle({at.x - 3, at.y - 3}, {at.x + 3, at.y + 3}, "#2166ac");
    if (i == 0) continue;
    const double before = records[i - 1].stage == records[i].stage ? records[i - 1].relative : 1;
    svg.line({across(static_cast<double>(i - 1)), up(decades(before))}, at, {"#2166ac", 1.5});
  }
  return svg.document();
}

Slices::Slices(const Mesh& mesh, const ModelSpace& space, int order)
    : space_(space), basis_(order), bounds_(bounds_of(mesh)) {
  const Locator locator(mesh);
  const auto along = [&](int axis, double share) {
    return std::lerp(bounds_.low[axis], bounds_.high[axis], share);
  };
  for (const int normal : {2, 1, 0}) {
    // Not the middle, where a model of some symmetry has nothing to show.
    const double level = along(normal, normal == 2 ? 2.0 / 3 : 0.4);
    Cut cut{fmt::format("{} = {:.6g} km", "xyz"[normal], level / 1000), normal == 0 ? 1 : 0,
            normal == 2 ? 1 : 2};
    std::vector<Point> positions;
    for (int i = 0; i < slice_pixels * slice_pixels; ++i) {
      const auto [row, column] = std::div(i, slice_pixels);
      Point& position = positions.emplace_back();
      position[normal] = level;
      position[cut.across] = along(cut.across, (column + 0.5) / slice_pixels);
      position[cut.up] = along(cut.up, (row + 0.5) / slice_pixels);
    }
    cut.pixels = locator.place_all(positions);
    cuts_.push_back(std::move(cut));
  }
}

double Slices::value_at(const Placement& place, std::span<const float> values) const {
  const auto elements = space_.elements();
  const auto found = std::ranges::lower_bound(elements, place.element);
  if (found == elements.end() || *found != place.element) return 0;
  const int n = basis_.size();
  const std::array weights{basis_.values_at(place.reference[0]), basis_.values_at(place.reference[1]),
                           basis_.values_at(place.reference[2])};
  const std::size_t first = (found - elements.begin()) * space_.points_per_element();
  double sum = 0;
  for (int point = 0; point < n * n * n; ++point) {
    const auto [i, j, k] = lattice_indices(point, n);
    sum += weights[0][i] * weights[1][j] * weights[2][k] * values[first + point];
  }
  return sum;
}

void Slices::draw_cut(app::Svg& svg, const Cut& cut, app::Pixel corner, std::span<const float> values,
                      double peak) const {
  constexpr double side = slice_side / slice_pixels;
  const double outside = 1e-6 * length(bounds_.high - bounds_.low);
  std::vector<double> shown(cut.pixels.size());
  std::ranges::transform(cut.pixels, shown.begin(),
                         [&](const Placement& place) { return value_at(place, values); });
  space_.ranks().sum(shown);
  for (int i = 0; i < std::ssize(cut.pixels); ++i) {
    if (cut.pixels[i].distance_moved > outside) continue;
    const auto [row, column] = std::div(i, slice_pixels);
    const app::Pixel at{corner.x + column * side, corner.y - row * side};
    // They overlap, or the page would show between them.
    svg.rectangle(at, {at.x + side + 0.5, at.y - side - 0.5}, colour_of_change(std::expm1(shown[i]) / peak));
  }
  const auto scale = [&](int axis, double first, double last) {
    return app::Scale{bounds_.low[axis] / 1000, bounds_.high[axis] / 1000, first, last};
  };
  svg.x_axis(scale(cut.across, corner.x, corner.x + slice_side), corner.y,
             fmt::format("{} (km)", "xyz"[cut.across]));
  svg.y_axis(scale(cut.up, corner.y, corner.y - slice_side), corner.x, fmt::format("{} (km)", "xyz"[cut.up]));
}

std::string Slices::draw(const Field& x, std::string_view title) const {
  constexpr double column_width = slice_side + 80, row_height = slice_side + 80;
  app::Svg svg(3 * column_width + 110, 30 + row_height * static_cast<double>(space_.unknowns().size()));
  svg.text({70, 24}, fmt::format("{}: change from the starting model", title), {.size = 14, .bold = true});
  for (std::size_t k = 0; k < space_.unknowns().size(); ++k) {
    const auto values = std::span(x).subspan(k * space_.points(), space_.points());
    Range range{0, 0};
    for (const float value : values) range.add(value);
    const double peak =
        space_.ranks().largest(std::max({std::expm1(range.most), -std::expm1(range.least), 1e-4}));
    const std::string_view name = model_parameters[space_.unknowns()[k]].name;
    app::Pixel corner{70, 60 + slice_side + row_height * static_cast<double>(k)};
    for (const Cut& cut : cuts_) {
      svg.text({corner.x, corner.y - slice_side - 8}, fmt::format("{} at {}", name, cut.title));
      draw_cut(svg, cut, corner, values, peak);
      corner.x += column_width;
    }
    const app::Scale key{-100 * peak, 100 * peak, corner.y, corner.y - slice_side};
    for (int i = 0; i < slice_pixels; ++i) {
      const double share = 2.0 * i / slice_pixels - 1, next = share + 2.0 / slice_pixels;
      svg.rectangle({corner.x, key(100 * peak * share)}, {corner.x + 15, key(100 * peak * next) - 0.5},
                    colour_of_change((share + next) / 2));
    }
    svg.y_axis(key, corner.x, "percent");
  }
  return svg.document();
}

}  // namespace sennit::sem
