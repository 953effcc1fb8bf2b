#pragma once

#include <deque>
#include <optional>

#include "check/shadow.hpp"

namespace sennit::checking {

/// Two accesses to the byte at `offset` that nothing orders.
struct Race {
  /// Whether both are atomic, so that only a promise of Scope::group is at fault.
  bool breaks_scope;
  Witness earlier;
  int lane;
  i64 offset;
};

/// Finds the races within one launch, whatever order its items run in.
///
/// Two accesses are ordered if one item makes both, or one group in different phases. Groups run one after
/// another, so two witnesses for each way of touching a cell tell all that matters: if an earlier group
/// touched it, that access races with all to come; if not, only the latest phase's can, and of two different
/// items at least one is not the newcomer.
class RaceDetector {
public:
  explicit RaceDetector(const ir::Kernel& kernel);

  /// Notes an access, and returns its first race.
  std::optional<Race> note(ir::Id id, const ir::Batch& batch, ir::Mask active, const i64* offsets);

private:
  /// The witnesses of one way of touching one array.
  struct Record {
    int array;
    Touch touch;
    Shadow first;
    Shadow second;
    /// The records that it can clash with, itself included.
    std::vector<const Record*> rivals;
  };

  Record& record_for(const ir::Instruction& instruction);
  bool in_different_groups(const Witness& a, const Witness& b) const;
  bool are_unordered(const Witness& a, const Witness& b, bool is_buffer) const;
  void remember(Record& record, i64 offset, const Witness& witness, bool is_buffer);

  const ir::Kernel& kernel_;
  std::deque<Record> records_;
  /// For each instruction.
  std::vector<Record*> record_of_;
};

}  // namespace sennit::checking
