#include "sem/inversion/smoother.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

#include "sem/survey/survey.hpp"

namespace sennit::sem {
namespace {

constexpr double cells_in_width = 1.5;
constexpr std::size_t gaussian_reach = 8;  // In cells. The next tap is below a float's rounding.

/// Along the axis whose nodes are `stride` apart. The first and last `margin` values are left at zero.
template <class Real>
Field blurred(const app::ParallelArray<Real>& lattice, std::size_t stride, std::size_t margin) {
  // Spreading and reading back each add a variance of a sixth of a cell squared.
  constexpr double variance = cells_in_width * cells_in_width - 1.0 / 3;
  constexpr std::size_t run = 64;
  static_assert(run <= gaussian_reach * gaussian_reach, "a last, short run lies in the margin of a plane");
  std::array<Real, gaussian_reach + 1> taps{};
  for (std::size_t i = 0; i < taps.size(); ++i)
    taps[i] = static_cast<Real>(std::exp(-static_cast<double>(i * i) / (2 * variance)));
  taps[0] /= 2;
  Field result(lattice.size());
  const std::size_t end = lattice.size() - margin;
  app::parallel_for((end - margin) / run, [&](std::size_t number) {
    const std::size_t first = margin + number * run;
    std::array<Real, run> sums{};
    for (std::size_t tap = taps.size(); tap-- > 0;) {
      const Real *before = &lattice[first - tap * stride], *after = &lattice[first + tap * stride];
      for (std::size_t i = 0; i < run; ++i) sums[i] += taps[tap] * (before[i] + after[i]);
    }
    std::ranges::copy(sums, &result[first]);
  });
  return result;
}

}  // namespace

Smoother::Smoother(std::span<const Point> positions, std::span<const float> volumes, std::size_t per_element,
                   const Point& widths)
    : volumes_(volumes), per_element_(per_element), places_(positions.size()), balance_(positions.size(), 1) {
  const double most_nodes = std::max(0x1p25, 8 * static_cast<double>(positions.size()));
  double nodes = 1;
  for (int axis = 0; axis < 3; ++axis) {
    Range range;
    const auto range_of = [&](std::size_t first, std::size_t end) {
      Range share;
      for (std::size_t i = first; i < end; ++i) share.add(positions[i][axis]);
      return share;
    };
    for (const Range& share : of_shares(positions.size(), range_of)) range.add(share);
    const auto place = [&](double coordinate) {
      return static_cast<float>((coordinate - range.least) * cells_in_width / widths[axis]);
    };
    const double count = std::floor(static_cast<double>(place(range.most))) + 2 + gaussian_reach;
    nodes *= count;
    if (!(nodes <= most_nodes)) {
      throw std::runtime_error(
          fmt::format("smoothing over {:g} m across and {:g} m in depth is finer than this mesh can show; "
                      "give --smooth a longer length, in metres",
                      widths[0], widths[2]));
    }
    strides_[axis + 1] = strides_[axis] * static_cast<std::size_t>(count);
    for_each_value(places_.size(), [&](std::size_t i) { places_[i][axis] = place(positions[i][axis]); });
  }
  strides_[3] += gaussian_reach * strides_[2];
  sort_into_tiles();
  Field share(positions.size(), 1);
  smooth(share);
  for_each_value(share.size(), [&](std::size_t i) { balance_[i] = 1 / std::sqrt(share[i]); });
}

/// An element belongs to the tile of its lowest node, and reaches no farther than into the next.
void Smoother::sort_into_tiles() {
  using Indices = std::array<std::size_t, 3>;
  std::vector<Indices> lowest(places_.size() / per_element_), sizes(lowest.size());
  app::parallel_for(lowest.size(), [&](std::size_t element) {
    for (int axis = 0; axis < 3; ++axis) {
      Range range;
      for (std::size_t i = 0; i < per_element_; ++i) range.add(places_[element * per_element_ + i][axis]);
      lowest[element][axis] = static_cast<std::size_t>(range.least);
      sizes[element][axis] = static_cast<std::size_t>(range.most) + 2 - lowest[element][axis];
    }
  });
  Indices size{128, 8, 8};  // At least, so that a tile is worth a thread.
  for (const Indices& own : sizes) std::ranges::transform(size, own, size.begin(), std::ranges::max);
  std::map<Indices, std::vector<std::size_t>> tiles;
  for (std::size_t element = 0; element < lowest.size(); ++element) {
    const auto [x, y, z] = lowest[element];
    tiles[{z / size[2], y / size[1], x / size[0]}].push_back(element);
  }
  for (auto& [tile, elements] : tiles)
    tiles_[tile[0] % 2 * 4 + tile[1] % 2 * 2 + tile[2] % 2].push_back(std::move(elements));
}

inline std::pair<std::size_t, std::array<float, 3>> Smoother::cell_of(std::size_t point) const {
  const auto [x, y, z] = places_[point];
  const auto i = static_cast<std::int64_t>(x), j = static_cast<std::int64_t>(y),
             k = static_cast<std::int64_t>(z);
  return {i + j * strides_[1] + (k + gaussian_reach) * strides_[2],
          {x - static_cast<float>(i), y - static_cast<float>(j), z - static_cast<float>(k)}};
}

/// A node may sum millions of points, so it is a double.
app::ParallelArray<double> Smoother::spread(std::span<const float> values) const {
  app::ParallelArray<double> lattice(strides_[3]);
  const auto spread_point = [&](std::size_t point) {
    const auto [node, past] = cell_of(point);
    const auto halves = [](double whole, double share) {
      return std::pair{whole - share * whole, share * whole};
    };
    const auto add_to_edge = [&, x = past[0]](std::size_t first, double amount) {
      const auto [low, high] = halves(amount, x);
      lattice[first] += low;
      lattice[first + 1] += high;
    };
    const auto add_to_face = [&, y = past[1]](std::size_t first, double amount) {
      const auto [low, high] = halves(amount, y);
      add_to_edge(first, low);
      add_to_edge(first + strides_[1], high);
    };
    const auto [low, high] =
        halves(static_cast<double>(volumes_[point]) * balance_[point] * values[point], past[2]);
    add_to_face(node, low);
    add_to_face(node + strides_[2], high);
  };
  for (const auto& colour : tiles_) {
    app::parallel_for(colour.size(), [&](std::size_t tile) {
      for (const std::size_t element : colour[tile]) {
        for (std::size_t i = 0; i < per_element_; ++i) spread_point(element * per_element_ + i);
      }
    });
  }
  return lattice;
}

void Smoother::smooth(std::span<float> values) const {
  const std::size_t margin = gaussian_reach * strides_[2];
  Field lattice = blurred(spread(values), 1, margin);
  for (const int axis : {1, 2}) lattice = blurred(lattice, strides_[axis], margin);
  for_each_value(values.size(), [&](std::size_t point) {
    const auto [node, past] = cell_of(point);
    const auto between = [](float low, float high, float share) { return low + share * (high - low); };
    const auto on_face = [&, x = past[0], y = past[1]](const float* low) {
      const float* high = low + strides_[1];
      return between(between(low[0], low[1], x), between(high[0], high[1], x), y);
    };
    values[point] =
        balance_[point] * between(on_face(&lattice[node]), on_face(&lattice[node + strides_[2]]), past[2]);
  });
}

}  // namespace sennit::sem
