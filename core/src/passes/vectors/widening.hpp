#pragma once

#include <map>
#include <set>

#include "ir/builder.hpp"
#include "passes/groups/totals.hpp"
#include "passes/passes.hpp"
#include "passes/vectors/lanes.hpp"

namespace sennit::passes {

/// Writes a predicated phase as loops over vectors. The rewriter maps a varying value to a vector, and any
/// other to its lane 0.
class Widening {
public:
  /// `row` is how many copies of each scalar a per-item array has.
  Widening(ir::Rewriter& out, const ir::Kernel& kernel, const std::vector<ir::Range>& ranges,
           const std::vector<int>& uses, const Target& target, ir::Id phase, int width, int row);

  void write();

private:
  using Id = ir::Id;
  using Ids = std::vector<Id>;

  /// Where the lanes of an access go.
  struct Place {
    ir::Access access;
    ir::Scalar type;
    /// With a step, lane 0's index. Without, a vector.
    Id index;
    /// In bytes, from lane to lane.
    std::optional<i64> step;
    /// The lanes that take part, unless all do. There is at least one.
    std::optional<Id> gate;
    Where where;
    /// If a vector of indices is another plus a scalar, those two. In a loop, the other seldom changes.
    std::optional<std::pair<Id, Id>> parts = {};

    int size() const { return ir::bytes_of(type); }
  };

  // widen.cpp: loops, control and values
  /// What the phase's code is like, as far as the choice of its loops depends on it.
  struct Survey;
  Survey survey() const;
  void write_loops(Id count);
  void write_overlapping(Id lead, Id whole, Id count);
  void write_vectors(Id begin, Id end, bool is_partial);
  void copy(const ir::Block& block);
  Id copy(Id old);
  /// The value in every lane, or a scalar if it is uniform.
  Id value(Id old);
  Id as_vector(Id value);
  Id ramp(Id first, i64 stride);
  Id any(Id mask);
  /// Combines a vector's lanes.
  Id fold(ir::Op op, Id vector);

  // widen_places.cpp
  Place place_of(Id old);
  Id first_index(Id old, int depth = 0);
  void place_in_items(const ir::Instruction& access, Place& place);
  /// The place with a vector of indices.
  Place scattered(Place place);
  /// The place with its idle lanes sent to element 0, and no gate.
  Place ungated(Place place);
  Place in_lane(const Place& place, int lane);
  Id items_before_boundary(Id count);
  int distance_ahead(Id old, const Place& place) const;
  void look_ahead(Id old, const Place& place);

  // widen_accesses.cpp
  Id access(ir::Op op, const Place& place, int lanes, const Ids& values = {}, int scalar = 0);
  Ids load(Id old);
  bool is_usually_adjacent(Id old) const;
  void if_adjacent(const Place& place, const std::function<void(const Place&)>& then,
                   const std::function<void()>& otherwise);
  Id gather(const Place& place);
  Id load_spaced(const Place& place, int scalar);
  Id load_repeated(Id old, Place place);
  Ids load_records(const Place& place);
  void store(Id old);
  void store_interleaved(const Place& place, const Ids& columns);
  Id update(Id old);
  Id in_each_lane(Id old, const Place& place, const Ids& values);
  Id in_active_lanes(Id old, const Place& place, const Ids& values);
  Id in_one_lane(Id old, const Place& place, const Ids& values);
  bool has_records(const Place& place) const;
  Ids transposed(const Ids& rows);
  Ids records_of(const Ids& columns);
  Ids operands_of(Id old);

  ir::Rewriter& out_;
  const ir::Kernel& kernel_;
  const std::vector<ir::Range>& ranges_;
  const std::vector<int>& uses_;
  const Target& target_;
  const Id phase_;
  const int row_;
  const int width_;
  const PhaseLanes lanes_;
  /// In a vector that may reach past the phase's count, the lanes that do not.
  std::optional<Id> live_;
  /// The scalars of each wide load.
  std::map<Id, Ids> fields_;
  /// The array, index and offset of each stream that is fetched ahead.
  std::set<std::tuple<int, Id, int>> fetched_;
  /// For an atomic operation that is part of a total, the variables that gather its operands.
  std::map<Id, Ids> partials_;
};

}  // namespace sennit::passes
