#pragma once

#include <unordered_map>

#include "ir/observer.hpp"

namespace sennit::checking {

/// Counts what a GPU would do for each instruction of one launch. docs/check.md describes the model.
class Profiler {
public:
  /// The kernel's accesses must be cut up as a GPU's are.
  Profiler(const ir::Kernel& kernel, int lanes);

  void begin_group();
  void execute(ir::Id id, ir::Mask active);
  void branch(ir::Id id, ir::Mask active, ir::Mask taken);
  /// The array lies `start` bytes into its allocation.
  void access(ir::Id id, ir::Mask active, const i64* offsets, i64 start);

  void add_to(KernelProfile& profile) const;

private:
  void count_updates(ir::Id id, std::span<const i64> addresses);

  const ir::Kernel& kernel_;
  int lanes_;
  /// For each instruction.
  std::vector<bool> in_phase_;
  std::vector<ProfileCounters> counters_;
  /// For each array, the atomic updates so far by address.
  std::vector<std::unordered_map<i64, i64>> updates_;
};

}  // namespace sennit::checking
