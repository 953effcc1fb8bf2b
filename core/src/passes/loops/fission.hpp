#pragma once

#include <map>

#include "ir/builder.hpp"

namespace sennit::passes {

/// Splits a phase at one of its loops, so that the loop can go around a phase: there is one for what precedes
/// the loop, one for each round, and one for what follows. What an item carries from one to the next goes
/// through arrays.
class Fission {
public:
  /// `loop` is a statement of the phase's body.
  Fission(const ir::Kernel& kernel, ir::Id phase, ir::Id loop);

  /// The values and variables that need an array.
  const std::map<ir::Id, ir::Access>& carried() const { return carried_; }
  /// Whether they are few, and memory can hold them.
  bool is_possible() const;

  /// Writes the first part, for `count` items. Each is the phase's item of its own number.
  void begin(ir::Rewriter& out, ir::Id count);
  /// The same for the phase's items from `first` on, of which there are at most `most`.
  void begin(ir::Rewriter& out, ir::Id count, ir::Id first, int most);
  /// A phase for rounds of the loop. `write` maps the loop's index and copies its body, for each of them.
  void rounds(ir::Rewriter& out, ir::Id count, const std::function<void(ir::Id item)>& write);
  /// In place of those, a loop over the items, where `write` stands for a whole loop that assigns nothing
  /// carried.
  void one_by_one(ir::Rewriter& out, ir::Id count, const std::function<void()>& write) const;
  void end(ir::Rewriter& out, ir::Id count);

private:
  void write_first(ir::Rewriter& out, ir::Id count);
  /// Maps the phase's index, and returns where the item's values are in the arrays.
  ir::Id enter(ir::Rewriter& out, ir::Id item) const;
  ir::Id resume(ir::Rewriter& out, ir::Id item) const;
  void keep(ir::Rewriter& out, ir::Id old, ir::Id place) const;

  const ir::Kernel& kernel_;
  const ir::Id phase_;
  const ir::Id loop_;
  ir::Block before_;
  ir::Block after_;
  /// Whether a value is a cheap function of the item.
  std::vector<bool> is_repeatable_;
  std::map<ir::Id, ir::Access> carried_;
  std::optional<ir::Id> first_;
};

}  // namespace sennit::passes
