#pragma once

#include <memory>

#include "sem/team/team.hpp"

namespace sennit::sem {

/// The ranks of an inversion, in groups of one size. A group divides the mesh among its ranks, and the groups
/// take the events in turn.
class EventGroups {
public:
  /// A `size` of zero chooses the least that leaves no group idle. Throws if it does not divide the team.
  EventGroups(Team& team, int size, std::size_t events);

  /// The ranks of this one's group.
  Ranks& own() const { return *own_; }
  /// One rank of each group: those that have the same part of the mesh as this one.
  Ranks& across() const { return *across_; }

private:
  std::unique_ptr<Ranks> own_;
  std::unique_ptr<Ranks> across_;
};

}  // namespace sennit::sem
