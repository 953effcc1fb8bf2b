#pragma once

#include <functional>
#include <string>

#include "sem/mesh/mesh.hpp"
#include "sem/solver/ranks.hpp"

namespace sennit::sem {

/// The processes that `mpirun` started, or this one alone. Unless said, all of them must make each call
/// together.
class Team : public Ranks {
public:
  virtual int size() const = 0;
  /// This rank's number among those on its machine.
  virtual int local_rank() const = 0;
  /// How many those are.
  virtual int local_size() const = 0;
  /// The seconds that this rank has so far spent in `finish`.
  virtual double seconds_waited() const = 0;
  /// Rank 0 gets the bytes of each rank, and the others nothing.
  virtual std::vector<std::vector<std::byte>> gather(std::span<const std::byte> bytes) = 0;
  /// The rank of each element; empty for one process. `solid_cost` is the work of a solid element over a
  /// fluid's.
  virtual std::vector<std::int32_t> divide(const Mesh& mesh, int solid_cost) const = 0;

  /// Rank 0 prints and writes for all.
  bool is_root() const { return rank() == 0; }
  double total(double value) {
    sum({&value, 1});
    return value;
  }
  double largest(double value) {
    maximum({&value, 1});
    return value;
  }
  bool any(bool condition) { return total(condition) > 0; }
};

/// The number of processes that a launcher such as `mpirun` says it started; 1 without one.
int launched_ranks();

/// Calls `work` with the team of this process. If it throws on any rank, all ranks end, with one message.
void work_as_team(const std::function<void(Team&)>& work);

/// What `work_as_team` does for several ranks.
void work_on_mpi(const std::function<void(Team&)>& work);

}  // namespace sennit::sem
