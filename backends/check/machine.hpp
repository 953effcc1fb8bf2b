#pragma once

#include <mutex>

#include "check/history.hpp"
#include "runtime/backend.hpp"

namespace sennit::checking {

/// What the streams of one `check` device share. Their work is done at once, on the calling thread, under the
/// lock; the clocks say what a real device would have been free to overlap.
struct Machine {
  std::mutex mutex;
  /// How many items run in lockstep.
  int lanes = 0;
  CheckOptions options;
  int streams = 0;
  /// What the host has waited for.
  Clock host;
  std::vector<KernelProfile> profile;
};

struct CheckProgram final : backend::Program {
  explicit CheckProgram(const ir::Kernel& kernel);

  std::shared_ptr<const ir::Kernel> as_traced;
  /// With accesses cut into those that a GPU has.
  std::shared_ptr<const ir::Kernel> for_profile;
};

std::unique_ptr<backend::Queue> make_check_queue(Machine& machine);

/// From the SENNIT_CHECK_ variables.
CheckOptions options_from_environment();

}  // namespace sennit::checking
