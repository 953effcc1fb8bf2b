#include "sem/inversion/smoother.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "sem/survey/survey.hpp"

namespace sennit::sem {
namespace {

constexpr double cells_in_width = 1.5;

/// Along the axis that has `count` nodes, `stride` apart.
std::vector<double> blurred(const std::vector<double>& lattice, std::size_t count, std::size_t stride) {
  // Spreading and reading back each add a variance of a sixth of a cell squared.
  constexpr double variance = cells_in_width * cells_in_width - 1.0 / 3;
  constexpr std::size_t reach = 8;  // The next tap is below a float's rounding.
  std::array<double, 2 * reach + 1> taps{};
  for (std::size_t i = 0; i < taps.size(); ++i)
    taps[i] = std::exp(-std::pow(static_cast<double>(i) - reach, 2) / (2 * variance));
  std::vector<double> result(lattice.size());
  for_each_value(lattice.size(), [&](std::size_t node) {
    const std::size_t place = node / stride % count;
    double sum = 0;
    for (std::size_t i = reach - std::min(reach, place); i < std::min(taps.size(), reach + count - place);
         ++i)
      sum += taps[i] * lattice[node + i * stride - reach * stride];
    result[node] = sum;
  });
  return result;
}

}  // namespace

Smoother::Smoother(std::span<const Point> positions, std::span<const float> volumes, const Point& widths)
    : volumes_(volumes), places_(positions.size()), balance_(positions.size(), 1) {
  const double most_nodes = std::max(0x1p25, 8 * static_cast<double>(positions.size()));
  double nodes = 1;
  for (int axis = 0; axis < 3; ++axis) {
    Range range;
    for (const Point& position : positions) range.add(position[axis]);
    const auto place = [&](double coordinate) {
      return static_cast<float>((coordinate - range.least) * cells_in_width / widths[axis]);
    };
    const double count = std::floor(static_cast<double>(place(range.most))) + 2;
    nodes *= count;
    if (!(nodes <= most_nodes)) {
      throw std::runtime_error(
          fmt::format("smoothing over {:g} m across and {:g} m in depth is finer than this mesh can show; "
                      "give --smooth a longer length, in metres",
                      widths[0], widths[2]));
    }
    nodes_[axis] = static_cast<std::size_t>(count);
    for_each_value(places_.size(), [&](std::size_t i) { places_[i][axis] = place(positions[i][axis]); });
  }
  const auto longest = std::ranges::max_element(nodes_);
  sheets_.resize(*longest);
  for (std::size_t i = 0; i < places_.size(); ++i)
    sheets_[static_cast<std::size_t>(places_[i][longest - nodes_.begin()])].push_back(i);
  convolve(balance_);
  for (float& share : balance_) share = 1 / std::sqrt(share);
}

/// Calls `visit(node, weight)` for the corners of a point's cell.
template <class Visit>
void Smoother::for_each_node(std::size_t point, const Visit& visit) const {
  std::array<std::size_t, 3> cell{};
  std::array<std::array<double, 2>, 3> weights{};
  for (int axis = 0; axis < 3; ++axis) {
    cell[axis] = static_cast<std::size_t>(places_[point][axis]);
    const double past = places_[point][axis] - static_cast<double>(cell[axis]);
    weights[axis] = {1 - past, past};
  }
  for (std::size_t corner = 0; corner < 8; ++corner) {
    const std::size_t i = corner % 2, j = corner / 2 % 2, k = corner / 4;
    visit(cell[0] + i + nodes_[0] * (cell[1] + j + nodes_[1] * (cell[2] + k)),
          weights[0][i] * weights[1][j] * weights[2][k]);
  }
}

void Smoother::convolve(std::span<float> values) const {
  std::vector<double> lattice(nodes_[0] * nodes_[1] * nodes_[2]);
  // Neighbouring sheets of cells share nodes, so the even and the odd ones take turns.
  for (const std::size_t odd : {0, 1}) {
    app::parallel_for((sheets_.size() + 1 - odd) / 2, [&](std::size_t pair) {
      for (const std::size_t i : sheets_[2 * pair + odd])
        for_each_node(
            i, [&](std::size_t node, double weight) { lattice[node] += weight * volumes_[i] * values[i]; });
    });
  }
  std::size_t stride = 1;
  for (const std::size_t count : nodes_) {
    lattice = blurred(lattice, count, stride);
    stride *= count;
  }
  for_each_value(values.size(), [&](std::size_t i) {
    double sum = 0;
    for_each_node(i, [&](std::size_t node, double weight) { sum += weight * lattice[node]; });
    values[i] = static_cast<float>(sum);
  });
}

void Smoother::smooth(std::span<float> values) const {
  const auto balance = [&](std::size_t i) { values[i] *= balance_[i]; };
  for_each_value(values.size(), balance);
  convolve(values);
  for_each_value(values.size(), balance);
}

}  // namespace sennit::sem
