#include "sem/inversion/smoother.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

#include "sem/ranks/mail.hpp"

namespace sennit::sem {
namespace {

constexpr double cells_in_width = 1.5;
constexpr std::size_t gaussian_reach = 8;  // In cells. The next tap is below a float's rounding.
constexpr std::size_t blurred_run = 64;    // A lattice has room for one more such run of nodes at its end.

/// Along the axis whose nodes are `stride` apart. The result is of no use in the margins of that axis.
template <class Real>
Field blurred(const app::ParallelArray<Real>& lattice, std::size_t stride) {
  // Spreading and reading back each add a variance of a sixth of a cell squared.
  constexpr double variance = cells_in_width * cells_in_width - 1.0 / 3;
  constexpr std::size_t run = blurred_run;
  std::array<Real, gaussian_reach + 1> taps{};
  for (std::size_t i = 0; i < taps.size(); ++i)
    taps[i] = static_cast<Real>(std::exp(-static_cast<double>(i * i) / (2 * variance)));
  taps[0] /= 2;
  Field result(lattice.size());
  const std::size_t margin = gaussian_reach * stride;
  app::parallel_for((lattice.size() - 2 * margin) / run, [&](std::size_t number) {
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

Smoother::Box Smoother::Box::with_margin() const {
  constexpr std::int64_t reach = gaussian_reach;
  return {{low[0] - reach, low[1] - reach, low[2] - reach},
          {high[0] + reach, high[1] + reach, high[2] + reach}};
}

Smoother::Smoother(const ModelSpace& space, const Point& widths)
    : space_(space), balance_(space.points(), 1) {
  place_points(widths);
  sort_into_tiles();
  Field share(space.points(), 1);
  smooth(share);
  for_each_value(share.size(), [&](std::size_t i) { balance_[i] = 1 / std::sqrt(share[i]); });
}

void Smoother::place_points(const Point& widths) {
  Ranks& ranks = space_.ranks();
  const std::span<const Point> positions = space_.positions();
  const auto bounds_of_share = [&](std::size_t first, std::size_t end) {
    Bounds bounds = empty_bounds;
    for (std::size_t i = first; i < end; ++i) include(bounds, {positions[i], positions[i]});
    return bounds;
  };
  std::vector<Bounds> parts(ranks.size(), empty_bounds);
  for (const Bounds& share : of_shares(positions.size(), bounds_of_share))
    include(parts[ranks.rank()], share);
  include_over_ranks(ranks, parts);
  Bounds whole = empty_bounds;
  for (const Bounds& part : parts) include(whole, part);
  const auto place = [&](const Point& position, int axis) {
    return (position[axis] - whole.low[axis]) * cells_in_width / widths[axis];
  };

  double nodes = 1;
  for (int axis = 0; axis < 3; ++axis) nodes *= place(whole.high, axis) + 2 * gaussian_reach;
  if (!(nodes <= std::max(0x1p25, 8 * static_cast<double>(ranks.count(positions.size()))))) {
    throw std::runtime_error(
        fmt::format("smoothing over {:g} m across and {:g} m in depth is finer than this mesh can show; "
                    "give --smooth a longer length, in metres",
                    widths[0], widths[2]));
  }
  for (const Bounds& part : parts) {
    Box& box = boxes_.emplace_back();
    for (int axis = 0; axis < 3 && part.low[0] <= part.high[0]; ++axis) {
      box.low[axis] = static_cast<std::int64_t>(place(part.low, axis));
      // As a float, a place may be rounded into the next cell.
      box.high[axis] = static_cast<std::int64_t>(place(part.high, axis)) + 3;
    }
  }
  held_ = boxes_[ranks.rank()].with_margin();
  for (int axis = 0; axis < 3; ++axis)
    strides_[axis + 1] = strides_[axis] * (held_.high[axis] - held_.low[axis]);
  places_ = decltype(places_)::undefined(positions.size());
  for_each_value(positions.size(), [&](std::size_t i) {
    for (int axis = 0; axis < 3; ++axis)
      places_[i][axis] = static_cast<float>(place(positions[i], axis) - static_cast<double>(held_.low[axis]));
  });
}

/// An element belongs to the tile of its lowest node, and reaches no farther than into the next.
void Smoother::sort_into_tiles() {
  using Indices = std::array<std::size_t, 3>;
  const std::size_t each = space_.points_per_element();
  std::vector<Indices> lowest(space_.elements().size()), sizes(lowest.size());
  app::parallel_for(lowest.size(), [&](std::size_t element) {
    for (int axis = 0; axis < 3; ++axis) {
      Range range;
      for (std::size_t i = 0; i < each; ++i) range.add(places_[element * each + i][axis]);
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
  return {i + j * strides_[1] + k * strides_[2],
          {x - static_cast<float>(i), y - static_cast<float>(j), z - static_cast<float>(k)}};
}

template <class Visit>
void Smoother::for_each_shared_node(const Box& a, const Box& b, const Visit& visit) const {
  const auto first = [&](int axis) { return std::max(a.low[axis], b.low[axis]) - held_.low[axis]; };
  const auto end = [&](int axis) { return std::min(a.high[axis], b.high[axis]) - held_.low[axis]; };
  for (std::int64_t k = first(2); k < end(2); ++k) {
    for (std::int64_t j = first(1); j < end(1); ++j) {
      for (std::int64_t i = first(0); i < end(0); ++i) visit(i + j * strides_[1] + k * strides_[2]);
    }
  }
}

void Smoother::add_other_ranks(std::span<double> lattice) const {
  Ranks& ranks = space_.ranks();
  Mail<double> mail(ranks.size());
  for (int other = 0; other < ranks.size(); ++other) {
    if (other != ranks.rank())
      for_each_shared_node(boxes_[ranks.rank()], boxes_[other].with_margin(),
                           [&](std::size_t node) { mail[other].push_back(lattice[node]); });
  }
  mail = deliver(ranks, std::move(mail));
  for (int other = 0; other < ranks.size(); ++other) {
    auto next = mail[other].begin();
    if (other != ranks.rank())
      for_each_shared_node(boxes_[other], held_, [&](std::size_t node) { lattice[node] += *next++; });
  }
}

/// A node may sum millions of points, so it is a double.
app::ParallelArray<double> Smoother::spread(std::span<const float> values) const {
  const std::span<const float> volumes = space_.volume_shares();
  const std::size_t each = space_.points_per_element();
  app::ParallelArray<double> lattice(strides_[3] + blurred_run);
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
        halves(static_cast<double>(volumes[point]) * balance_[point] * values[point], past[2]);
    add_to_face(node, low);
    add_to_face(node + strides_[2], high);
  };
  for (const auto& colour : tiles_) {
    app::parallel_for(colour.size(), [&](std::size_t tile) {
      for (const std::size_t element : colour[tile]) {
        for (std::size_t i = 0; i < each; ++i) spread_point(element * each + i);
      }
    });
  }
  add_other_ranks(lattice);
  return lattice;
}

void Smoother::smooth(std::span<float> values) const {
  Field lattice = blurred(spread(values), 1);
  for (const int axis : {1, 2}) lattice = blurred(lattice, strides_[axis]);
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
