#include "sennit/kernels/hexahedra.hpp"

#include <optional>

namespace sennit {
namespace {

/// The distance from one plane of k to the next in the array whose lines run along `axis`. An item that takes
/// such a line has k where a column has its index on that axis, so the banks stay apart if a step in k moves
/// as far round them as a step along the axis does.
int plane_stride(const BatchLayout& layout, int axis) {
  const int step = layout.item(axis == 0 ? 1 : layout.points_per_edge, 0);
  int stride = layout.items();
  while ((stride - step) % layout.banks != 0) ++stride;
  return stride;
}

int array_size(const BatchLayout& layout, int axis, int fields) {
  return fields * layout.points_per_edge * plane_stride(layout, axis);
}

/// A sum of products with constants that skips those with zero.
template <class Real>
class Sum {
public:
  void add(double factor, const Val<Real>& value) {
    if (factor != 0) total_ = total_ ? fma(value, factor, *total_) : value * factor;
  }
  Val<Real> total() const { return total_.value_or(0); }

private:
  std::optional<Val<Real>> total_;
};

}  // namespace

template <class Real>
ElementDerivatives<Real>::ElementDerivatives(Group group, const BatchLayout& layout, int fields)
    : group_(group),
      layout_(layout),
      basis_(layout.points_per_edge - 1),
      fields_(fields),
      across_{group.shared<Real>("along_i", array_size(layout, 0, fields)),
              group.shared<Real>("along_j", array_size(layout, 1, fields))},
      along_(group.per_item<Real>(fields * layout.points_per_edge)) {}

template <class Real>
i64 ElementDerivatives<Real>::shared_bytes(const BatchLayout& layout, int fields) {
  return i64{sizeof(Real)} * (array_size(layout, 0, fields) + array_size(layout, 1, fields));
}

template <class Real>
Ref<Real> ElementDerivatives<Real>::cell(int axis, int field, const Val<i32>& k, const Val<i32>& item) const {
  const int stride = plane_stride(layout_, axis);
  return across_[axis][k * stride + item + field * layout_.points_per_edge * stride];
}

/// Multiplies by the derivative matrix or its transpose. Both change sign when turned half round, so they map
/// the even part of a line to an odd one and the odd part to an even one, which saves up to half the work.
template <class Real>
auto ElementDerivatives<Real>::transform(const Line& values, bool transposed) const -> Line {
  const int last = basis_.order();
  const int pairs = basis_.size() / 2;
  const auto entry = [&](int i, int j) {
    return transposed ? basis_.derivative(j, i) : basis_.derivative(i, j);
  };
  Line sums;
  Line differences;
  for (int j = 0; j < pairs; ++j) {
    sums.push_back(values[j] + values[last - j]);
    differences.push_back(values[j] - values[last - j]);
  }

  Line result(values.size());
  for (int i = 0; 2 * i <= last; ++i) {
    Sum<Real> sum;
    for (int j = 0; j < pairs; ++j) sum.add((entry(i, j) - entry(i, last - j)) / 2, differences[j]);
    const Val<Real> even = sum.total();
    for (int j = 0; j < pairs; ++j) sum.add((entry(i, j) + entry(i, last - j)) / 2, sums[j]);
    if (last % 2 == 0) sum.add(entry(i, pairs), values[pairs]);
    result[i] = sum.total();
    if (2 * i < last) result[last - i] = fma(even, 2, -result[i]);
  }
  return result;
}

template <class Real>
void ElementDerivatives<Real>::transform_lines(int fields, bool transposed) const {
  const int n = layout_.points_per_edge;
  group_.each([&](Val<i32> item) {
    const Val<i32> column = layout_.column_of(item);
    const std::array<Val<i32>, 2> indices{column % n, column / n};
    for (int axis = 0; axis < 2; ++axis) {
      const Val<i32> k = indices[axis];
      const Val<i32> first = layout_.item(indices[1 - axis] * (axis == 0 ? n : 1), layout_.element_of(item));
      const int step = layout_.item(axis == 0 ? 1 : n, 0);
      for (int field = 0; field < fields; ++field) {
        Line line;
        for (int m = 0; m < n; ++m) line.push_back(cell(axis, field, k, first + m * step));
        line = transform(line, transposed);
        for (int m = 0; m < n; ++m) cell(axis, field, k, first + m * step) = line[m];
      }
    }
  });
}

template <class Real>
void ElementDerivatives<Real>::set_values(Val<i32> item, int field, const Line& values) const {
  const Line along = transform(values, false);
  for (int k = 0; k < basis_.size(); ++k) set_fluxes(item, field, k, {values[k], values[k], along[k]});
}

template <class Real>
void ElementDerivatives<Real>::differentiate() const {
  transform_lines(fields_, false);
}

template <class Real>
auto ElementDerivatives<Real>::slopes(Val<i32> item, int field, int k) const -> Triple {
  return {cell(0, field, k, item), cell(1, field, k, item), along_[field * basis_.size() + k]};
}

template <class Real>
void ElementDerivatives<Real>::set_fluxes(Val<i32> item, int field, int k, const Triple& fluxes) const {
  cell(0, field, k, item) = fluxes[0];
  cell(1, field, k, item) = fluxes[1];
  along_[field * basis_.size() + k] = fluxes[2];
}

template <class Real>
void ElementDerivatives<Real>::integrate(int fields) const {
  transform_lines(fields, true);
}

template <class Real>
auto ElementDerivatives<Real>::integrals(Val<i32> item, int field) const -> Line {
  Line across;
  Line along;
  for (int k = 0; k < basis_.size(); ++k) {
    const Triple parts = slopes(item, field, k);
    across.push_back(parts[0] + parts[1]);
    along.push_back(parts[2]);
  }
  along = transform(along, true);
  for (int k = 0; k < basis_.size(); ++k) along[k] += across[k];
  return along;
}

template class ElementDerivatives<float>;
template class ElementDerivatives<double>;

}  // namespace sennit
