#include "passes/passes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

class Liveness {
public:
  explicit Liveness(const Kernel& kernel) : kernel_(kernel), live_(kernel.code.size()) {
    // A loop can carry a variable's value backwards, so one sweep may not be enough.
    do {
      changed_ = false;
      sweep(kernel.body);
    } while (changed_);
  }

  bool operator()(Id id) const { return live_[id]; }

private:
  void mark(Id id) {
    changed_ = changed_ || !live_[id];
    live_[id] = true;
  }

  /// Returns whether anything in the block is live.
  bool sweep(const Block& block) {
    bool any = false;
    for (auto id = block.rbegin(); id != block.rend(); ++id) {
      const Instruction& instruction = kernel_[*id];
      const Op op = instruction.op;
      const bool in_body = sweep(instruction.body);
      const bool in_otherwise = sweep(instruction.otherwise);
      const bool has_effect = op == Op::store || op == Op::atomic || op == Op::prefetch || op == Op::report ||
                              op == Op::discard || op == Op::intrinsic || op == Op::exit ||
                              op == Op::barrier || op == Op::collective || op == Op::next ||
                              op == Op::leave || op == Op::call;
      if (has_effect || in_body || in_otherwise || (op == Op::set && live_[instruction.operands[0]]))
        mark(*id);
      if (!live_[*id]) continue;
      any = true;
      for (const Id operand : instruction.operands) mark(operand);
    }
    return any;
  }

  const Kernel& kernel_;
  std::vector<bool> live_;
  bool changed_ = false;
};

}  // namespace

Kernel remove_dead_code(Kernel kernel) {
  const Liveness is_live(kernel);
  const auto prune = [&](Block& block) { std::erase_if(block, [&](Id id) { return !is_live(id); }); };
  prune(kernel.body);
  for (Instruction& instruction : kernel.code) {
    prune(instruction.body);
    prune(instruction.otherwise);
  }
  return kernel;
}

}  // namespace sennit::passes
