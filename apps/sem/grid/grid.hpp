#pragma once

#include <span>
#include <vector>

#include "sem/geometry/shape.hpp"
#include "sem/grid/halo.hpp"
#include "sem/survey/constitution.hpp"

namespace sennit::sem {

/// This rank's share of one medium of a case, cut into points and arranged for a device. It holds no device
/// memory.
struct Grid {
  Grid(const Case& simulation, const Topology& topology, Constitution constitution,
       const ChooseTuning& choose_tuning);

  Medium medium() const { return constitution.medium(); }
  int components() const { return constitution.fullest_physics().components(); }
  bool holds(std::size_t element) const {
    return element < schedule.slots.size() && schedule.slots[element] != Schedule::none;
  }
  /// The numbers of the points of an element that it holds, in tensor order.
  std::span<const std::int32_t> points_of(std::size_t element) const {
    return numbering.of_slot(schedule.slots[element]);
  }
  /// Those of `faces` that belong to this medium.
  std::vector<Face> own(const std::vector<Face>& faces) const;

  /// The position of each point, by number.
  std::vector<Point> positions() const;

  const Case& simulation;
  Constitution constitution;
  GllBasis basis;
  Schedule schedule;
  Numbering numbering;
  Halo halo;
};

}  // namespace sennit::sem
