#pragma once

#include "sem/commands/prepared_case.hpp"
#include "sem/process/folder_lock.hpp"

namespace sennit::sem {

/// The bytes of memory that the seismograms of a run need, with the copies made to measure and write them, on
/// the rank that needs most. All ranks call this.
double seismogram_memory(const PreparedCase& prepared);

/// Is made before the first step. It refuses a run whose results could not be held or written, and while it
/// exists no other run can start in the output folder.
class OutputClaim {
public:
  explicit OutputClaim(const PreparedCase& prepared);

private:
  std::optional<FolderLock> lock_;
};

}  // namespace sennit::sem
