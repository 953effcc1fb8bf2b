#pragma once

#include <array>
#include <vector>

#include "sennit/group.hpp"
#include "sennit/kernels/gll.hpp"

// Derivatives on spectral hexahedra, for use inside group kernels.
namespace sennit {

/// How a group's items share a batch of elements. Each item has one column: the points (i, j, k) of one
/// element for every k.
struct BatchLayout {
  int points_per_edge = 5;
  int elements = 1;
  /// Neighbouring items work on different elements, which suits vector lanes, or else on columns of one.
  bool elements_adjacent = true;
  /// Shared arrays are padded so that this many neighbouring items never meet in one bank.
  int banks = 1;

  int columns() const { return points_per_edge * points_per_edge; }
  int items() const { return columns() * elements; }

  /// The item that has column `i + points_per_edge * j` of an element. `Index` is `int` or `Val<i32>`.
  template <class Index>
  Index item(const Index& column, const Index& element) const {
    return elements_adjacent ? column * elements + element : element * columns() + column;
  }
  template <class Index>
  Index column_of(const Index& item) const {
    return elements_adjacent ? item / elements : item % columns();
  }
  template <class Index>
  Index element_of(const Index& item) const {
    return elements_adjacent ? item % elements : item / columns();
  }
};

/// The gradient of fields on a batch of elements, and its transpose, in reference coordinates.
///
/// Along k, an item works in its registers. Along i and j, items take whole lines from shared memory, which
/// moves a third less data than if each summed for its own points, and makes every coefficient a constant.
/// `Real` is float or double, and the group must have `layout.items()` items. A weak form takes five steps:
///
///     phase:  set_values      for each field
///             differentiate
///     phase:  slopes, then set_fluxes, for each field and k
///             integrate
///     phase:  integrals       for each field
template <class Real>
class ElementDerivatives {
public:
  using Line = std::vector<Val<Real>>;
  using Triple = std::array<Val<Real>, 3>;

  ElementDerivatives(Group group, const BatchLayout& layout, int fields);

  /// The shared memory that an object takes.
  static i64 shared_bytes(const BatchLayout& layout, int fields);

  /// Gives a field's values on the column of `item`.
  void set_values(Val<i32> item, int field, const Line& values) const;
  /// Called between phases.
  void differentiate() const;
  /// The derivatives of a field along the three reference axes, at point `k` of the column.
  Triple slopes(Val<i32> item, int field, int k) const;

  /// Replaces the slopes at a point with fluxes, which include the quadrature weight.
  void set_fluxes(Val<i32> item, int field, int k, const Triple& fluxes) const;
  /// Called between phases, for the first `fields` fields.
  void integrate(int fields) const;
  /// For the basis function of each point of the column: the sum over the element of its slopes times the
  /// fluxes.
  Line integrals(Val<i32> item, int field) const;

private:
  void transform_lines(int fields, bool transposed) const;
  Line transform(const Line& values, bool transposed) const;
  Ref<Real> cell(int axis, int field, const Val<i32>& k, const Val<i32>& item) const;

  Group group_;
  BatchLayout layout_;
  GllBasis basis_;
  int fields_;
  std::array<Shared<Real>, 2> across_;  ///< Values, and then derivatives, along i and along j.
  PerItem<Real> along_;                 ///< Derivatives along k.
};

extern template class ElementDerivatives<float>;
extern template class ElementDerivatives<double>;

}  // namespace sennit
