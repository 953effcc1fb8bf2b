#pragma once

#include "waves/fields.hpp"
#include "waves/forces/batch.hpp"

namespace sennit::waves {

/// Sums a batch's forces in shared memory where that is cheap, which spares two fifths of the atomic
/// additions.
///
/// An element that is *joined* to the next hands it the forces on the face between them. After that, one item
/// has the whole force on each of the chunk's *sole* points, and leaves it here for the sweep. None
/// of those is at the end of a column.
template <class F>
class RodSums {
public:
  using Real = typename F::Real;

  /// `joins` has a bit for each element. The sole points are the `sole` from `first` on.
  RodSums(Group group, const BatchLayout& layout, const Val<i32>& joins, const Val<i32>& first,
          const Val<i32>& sole)
      : group_(group),
        layout_(layout),
        n_(layout.points_per_edge),
        joins_(joins),
        first_(first),
        sole_(sole),
        points_(group.per_item<i32>(n_)),
        forces_(group.per_item<Real>(F::components * n_)),
        faces_(group.shared<Real>("faces", F::components * layout.items())),
        sums_(group.shared<Real>("sums", F::components * points_inside_rod(layout))) {}

  /// Takes an item's column, in the last phase of the batch.
  void take(const Val<i32>& item, const std::vector<Change<Real>>& column) const {
    for (int k = 0; k < n_; ++k) points_[k] = column[k].point;
    for_each_force([&](int i) { forces_[i] = column[i % n_].components[i / n_]; });
    when(hands_over(item), [&] { for_each_force([&](int i) { face(item, 0, i) = forces_[i]; }); });
  }

  /// A phase that keeps the forces on sole points, and adds all others to the increment.
  void add_to(const InOut<typename F::Increment>& increment) const {
    group_.each([&](Val<i32> item) {
      const Val<bool> receives = (layout_.column_of(item) % n_ == 0) & has_bit(joins_ << 1, item);
      when(receives, [&] { for_each_force([&](int i) { forces_[i] += face(item, -1, i); }); });
      when(!hands_over(item), [&] {
        for (int k = 0; k < n_; ++k) {
          const Val<i32> place = points_[k] - first_;
          const auto force = [&](int c) -> Val<Real> { return forces_[c * n_ + k]; };
          const auto add = [&] { increment.atomic(points_[k]).add(F::increment(force)); };
          const auto keep = [&] {
            for (int c = 0; c < F::components; ++c) sum(place, c) = force(c);
          };
          k == 0 || k + 1 == n_ ? add() : void(when(cast<u32>(place) < cast<u32>(sole_), keep, add));
        }
      });
    });
  }

  /// Completes the increment of one of the chunk's points, of which `loaded` is the old value.
  Val<typename F::Increment> complete(const InOut<typename F::Increment>& increment, const Val<i32>& point,
                                      const Val<typename F::Increment>& loaded) const {
    Var<typename F::Increment> step = loaded;
    when(point - first_ < sole_, [&] {
      step = F::increment([&](int c) { return F::part(loaded, c) + sum(point - first_, c); });
      increment[point] = step;
    });
    return step;
  }

private:
  /// Number c * n + k is component c at point k of the column.
  template <class Visit>
  void for_each_force(const Visit& visit) const {
    for (int i = 0; i < F::components * n_; ++i) visit(i);
  }
  Val<bool> has_bit(const Val<i32>& bits, const Val<i32>& item) const {
    return (bits >> layout_.element_of(item) & 1) != 0;
  }
  Val<bool> hands_over(const Val<i32>& item) const {
    return (layout_.column_of(item) % n_ == n_ - 1) & has_bit(joins_, item);
  }
  /// On the high face of the element that lies `offset` after the item's.
  Ref<Real> face(const Val<i32>& item, int offset, int i) const {
    return faces_[(i * n_ + layout_.column_of(item) / n_) * layout_.elements + layout_.element_of(item) +
                  offset];
  }
  Ref<Real> sum(const Val<i32>& place, int c) const { return sums_[c * points_inside_rod(layout_) + place]; }

  Group group_;
  const BatchLayout& layout_;
  int n_;
  Val<i32> joins_;
  Val<i32> first_;
  Val<i32> sole_;
  PerItem<i32> points_;
  PerItem<Real> forces_;
  Shared<Real> faces_;
  Shared<Real> sums_;
};

}  // namespace sennit::waves
