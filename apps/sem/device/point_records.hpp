#pragma once

#include <algorithm>
#include <cmath>

#include "sem/device/transfer.hpp"
#include "sem/grid/grid.hpp"

namespace sennit::sem {

/// Moves arrays with values at a medium's points to or from the records of the elements that need them. A
/// point is in the record of the first such element of the whole mesh. All ranks that have the medium make
/// the same calls.
class PointRecords {
public:
  PointRecords(const Grid& grid, bool (*needs)(const waves::Physics&), RecordMover& records)
      : grid_(grid), records_(records), keepers_(grid.numbering.count, HUGE_VAL) {
    for (const std::int32_t element : own_elements(grid.simulation.mesh)) {
      if (!grid.holds(element) || !needs(grid.schedule.class_of(grid.schedule.slots[element]).physics))
        continue;
      elements_.push_back(element);
      for (const std::int32_t point : grid.points_of(element))
        keepers_[point] = std::min(keepers_[point], number_of(element));
    }
    least_over_halo(grid.halo, keepers_);
  }

  /// The first `count` of the `width` values of each point from `first` on. A rank that has no element which
  /// needs them may pass an empty array.
  template <class Real>
  void move(const Buffer<Real>& array, std::int32_t first, std::size_t width, int count) const {
    const std::int32_t boundary = grid_.numbering.first_boundary;
    const bool shares = records_.restores() && !records_.repeats_points() && !grid_.halo.points.empty();
    std::vector<double> shared(shares ? std::size_t(grid_.numbering.count - boundary) * count : 0);
    const auto each_value = [&](std::int32_t point, const auto& visit) {
      for (int c = 0; c < count; ++c)
        visit(shared[std::size_t(point - boundary) * count + c], (point - first) * width + c);
    };
    ArrayInRecords values(array, records_);
    for (const std::int32_t element : elements_) {
      const auto keeps = [&](std::int32_t point) {
        return records_.repeats_points() || keepers_[point] == number_of(element);
      };
      for (const std::int32_t point : grid_.points_of(element)) {
        if (keeps(point)) values.choose((point - first) * width, count);
      }
      values.move(element);
      for (const std::int32_t point : grid_.points_of(element)) {
        if (shares && point >= boundary && keeps(point))
          each_value(point, [&](double& share, std::size_t place) { share = values[place]; });
      }
    }
    if (shares) sum_over_halo(grid_.halo, shared, boundary, count);
    for (const std::int32_t point : grid_.halo.points) {
      if (shares && !array.empty())
        each_value(point, [&](double sum, std::size_t place) { values[place] = static_cast<Real>(sum); });
    }
    values.finish();
  }

private:
  double number_of(std::int32_t element) const {
    return static_cast<double>(grid_.simulation.mesh.number_of(element));
  }

  const Grid& grid_;
  RecordMover& records_;
  std::vector<std::int32_t> elements_;
  std::vector<double> keepers_;  ///< For each point, the number of the element in whose record it is.
};

}  // namespace sennit::sem
