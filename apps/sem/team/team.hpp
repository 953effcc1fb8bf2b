#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sem/ranks/ranks.hpp"

namespace sennit::sem {

/// The processes that `mpirun` started. This class itself is a process that is alone.
class Team : public Ranks {
public:
  /// This rank's number among those on its machine.
  virtual int local_rank() const { return 0; }
  /// How many those are.
  virtual int local_size() const { return 1; }
  /// The seconds that this rank has so far spent in `finish`.
  virtual double seconds_waited() const { return 0; }

  /// The ranks that give the same number, in their order. Of all that come from one team, only one may have
  /// swaps under way.
  virtual std::unique_ptr<Ranks> split(int) { return std::make_unique<Ranks>(); }

  /// Rank 0 gets the bytes of each rank, and the others nothing.
  std::vector<std::vector<std::byte>> gather(std::span<const std::byte> bytes);
};

/// What a launcher such as `mpirun` has told this process. Not every one gives both numbers.
struct Launch {
  std::optional<int> rank;
  std::optional<int> size;

  /// Whether there are other ranks for certain.
  bool has_others() const { return rank > 0 || size > 1; }
  /// Such as "rank 2 of 4".
  std::string describe() const;
};

/// Calls `work` with the team of this process. If it throws on any rank, all ranks end, with one message.
void work_as_team(const std::function<void(Team&)>& work);

/// What `work_as_team` does for a process that may be one of several, and for one that is not.
void work_on_mpi(const Launch& launch, const std::function<void(Team&)>& work);
void work_alone(const std::function<void(Team&)>& work);

/// The message of an error, with words for a failed allocation.
std::string describe_failure(const std::exception& error);

}  // namespace sennit::sem
