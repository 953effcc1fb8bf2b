#pragma once

#include <algorithm>
#include <array>
#include <cmath>

namespace sennit::sem {

/// Metres east, north and up.
using Point = std::array<double, 3>;

inline Point operator+(const Point& a, const Point& b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }
inline Point operator-(const Point& a, const Point& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
inline Point operator*(double scale, const Point& a) { return {scale * a[0], scale * a[1], scale * a[2]}; }
inline double dot(const Point& a, const Point& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
inline double length(const Point& a) { return std::sqrt(dot(a, a)); }
inline Point cross(const Point& a, const Point& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

struct Bounds {
  Point low{};
  Point high{};
};

constexpr Bounds empty_bounds{{HUGE_VAL, HUGE_VAL, HUGE_VAL}, {-HUGE_VAL, -HUGE_VAL, -HUGE_VAL}};

inline void include(Bounds& box, const Bounds& other) {
  for (int axis = 0; axis < 3; ++axis) {
    box.low[axis] = std::min(box.low[axis], other.low[axis]);
    box.high[axis] = std::max(box.high[axis], other.high[axis]);
  }
}

/// The axis along which the most boxes lie side by side, from the bounds of their centres and the sum of
/// their sizes. A near tie goes to the first, so that the pieces of a warped grid all have one shape.
inline int widest_axis(const Bounds& centres, const Point& sizes) {
  Point counts{};
  for (int axis = 0; axis < 3; ++axis) {
    if (sizes[axis] > 0) counts[axis] = (centres.high[axis] - centres.low[axis]) / sizes[axis];
  }
  const double nearly_most = 0.8 * std::ranges::max(counts);
  return counts[0] >= nearly_most ? 0 : counts[1] >= nearly_most ? 1 : 2;
}

}  // namespace sennit::sem
