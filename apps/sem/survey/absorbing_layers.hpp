#pragma once

#include "sem/case/case.hpp"

namespace sennit::sem {

/// The profile of a case's perfectly matched layers, in the terms of `waves::Stretch`.
class AbsorbingLayers {
public:
  /// None: every strength is zero.
  AbsorbingLayers() = default;
  /// All ranks of the mesh call this.
  explicit AbsorbingLayers(const Case& simulation);

  explicit operator bool() const { return keep_ != 1; }
  double keep() const { return keep_; }
  /// Along each axis.
  Point strengths_at(const Point& position) const;
  /// The drag on a solid, over the sum of the strengths.
  ///
  /// A plate, or soft ground on hard rock, guides some waves whose crests run against their energy. A stretch
  /// amplifies those, so a drag must take more from them. It also reflects, and other solids go without.
  double drag_share(const Properties& solid) const;

private:
  Bounds interior_{};
  std::array<double, 6> thickness_{};  ///< On each side, numbered as the faces of an element are.
  double fastest_shear_ = 0;
  bool is_plate_ = false;  ///< Along some axis, neither side has a layer.
  double keep_ = 1;
  double scale_ = 0;  ///< The strength at the outer face, times the thickness.
};

}  // namespace sennit::sem
