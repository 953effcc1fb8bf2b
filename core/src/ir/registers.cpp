#include "ir/registers.hpp"

#include <map>
#include <tuple>

namespace sennit::ir {
namespace {

class Assignment {
public:
  explicit Assignment(const Kernel& kernel)
      : kernel_(kernel), depth_(kernel.code.size()), last_use_(kernel.code.size()) {
    registers_.of.resize(kernel.code.size());
    find_last_uses(kernel.body);
    assign(kernel.body);
  }

  Registers finish() { return std::move(registers_); }

private:
  /// A use inside a region counts as one by the whole region, which may repeat it.
  void find_last_uses(const Block& block) {
    for (const Id id : block) {
      depth_[id] = path_.size();
      last_use_[id] = id;
      path_.push_back(id);
      for (Id used : kernel_[id].operands) {
        if (kernel_[used].op == Op::extract) used = kernel_[used].operands[0];
        last_use_[used] = path_[depth_[used]];
      }
      find_last_uses(kernel_[id].body);
      find_last_uses(kernel_[id].otherwise);
      path_.pop_back();
    }
  }

  u32 fresh(int width) { return (registers_.count += width) - width; }

  u32 take(int width) {
    std::vector<u32>& spare = free_[width];
    if (spare.empty()) return fresh(width);
    const u32 first = spare.back();
    spare.pop_back();
    return first;
  }

  u32 register_of_leaf(const Instruction& leaf) {
    const auto [entry, is_new] = leaves_.try_emplace({leaf.op, leaf.immediate, leaf.access.array});
    if (is_new) entry->second = fresh(1);
    return entry->second;
  }

  void assign(const Block& block) {
    std::multimap<Id, Id> live;  // by last use
    for (const Id id : block) {
      const Instruction& instruction = kernel_[id];
      if (is_leaf(instruction.op)) {
        registers_.of[id] = register_of_leaf(instruction);
      } else if (instruction.op == Op::extract) {
        registers_.of[id] = registers_.of[instruction.operands[0]] + instruction.immediate;
      } else {
        registers_.of[id] = take(instruction.access.width);
        live.emplace(last_use_[id], id);
      }
      assign(instruction.body);
      assign(instruction.otherwise);
      while (const auto dead = live.extract(id))
        free_[kernel_[dead.mapped()].access.width].push_back(registers_.of[dead.mapped()]);
    }
  }

  const Kernel& kernel_;
  /// The statements that enclose the present one, and itself.
  std::vector<Id> path_;
  std::vector<std::size_t> depth_;
  /// For each value, the last statement of its own block that needs it.
  std::vector<Id> last_use_;
  std::map<std::tuple<Op, u64, int>, u32> leaves_;
  std::map<int, std::vector<u32>> free_;
  Registers registers_;
};

}  // namespace

Registers assign_registers(const Kernel& kernel) { return Assignment(kernel).finish(); }

}  // namespace sennit::ir
