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
  /// The time by which the stress of a solid leads its strain, over DT, in an element of a given `size`.
  ///
  /// Any solid has such waves at two to four times the frequencies that its elements resolve. A viscosity
  /// takes more from those than a stretch gives, and next to nothing from resolved ones.
  double viscosity(const Properties& solid, const Point& strengths, const Point& size, int order) const;

private:
  Bounds interior_{};
  std::array<double, 6> thickness_{};  ///< On each side, numbered as the faces of an element are.
  double fastest_shear_ = 0;
  bool is_plate_ = false;  ///< Along some axis, neither side has a layer.
  double dt_ = 0;
  double keep_ = 1;
  double scale_ = 0;  ///< The strength at the outer face, times the thickness.
};

}  // namespace sennit::sem
