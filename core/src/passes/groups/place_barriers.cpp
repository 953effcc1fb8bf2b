#include "ir/builder.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

/// How each array has been touched: a set of the bits below.
using Touches = std::vector<unsigned>;
constexpr unsigned reads = 1;
constexpr unsigned adds = 2;  // atomic additions whose results nobody sees, which commute
constexpr unsigned writes = 4;

void merge(Touches& into, const Touches& from) {
  for (std::size_t i = 0; i < into.size(); ++i) into[i] |= from[i];
}

bool conflict(const Touches& earlier, const Touches& later) {
  for (std::size_t i = 0; i < earlier.size(); ++i) {
    const unsigned both = earlier[i] | later[i];
    if (earlier[i] != 0 && later[i] != 0 && both != reads && both != adds) return true;
  }
  return false;
}

/// Follows what has been touched since the last barrier through the code between phases.
class Placement {
public:
  explicit Placement(const Kernel& kernel)
      : kernel_(kernel), uses_(count_uses(kernel)), barrier_before_(kernel.code.size()) {
    Touches at_exit = nothing();
    follow(kernel.body, nothing(), at_exit);
  }

  bool barrier_before(Id id) const { return barrier_before_[id]; }

private:
  Touches nothing() const { return Touches(kernel_.arrays.size()); }

  Touches touches_of(Id statement) const {
    Touches touches = nothing();
    walk(kernel_, {statement}, [&](Id id) {
      const Instruction& access = kernel_[id];
      if ((!is_access(access.op) && access.op != Op::place) ||
          kernel_.array_of(access).role == Role::per_item)
        return;
      const bool only_reads = access.op == Op::load || (access.op == Op::place && access.immediate == 0);
      const bool blind_add = access.op == Op::atomic && access.atomic == Atomic::add && uses_[id] == 0;
      touches[access.access.array] |= only_reads ? reads : blind_add ? adds : writes;
    });
    return touches;
  }

  Touches follow_loop(const Instruction& loop, Touches pending) {
    Touches at_exit = nothing();
    // The second round sees what one iteration leaves to the next.
    for (int round = 0; round < 2; ++round) merge(pending, follow(loop.body, pending, at_exit));
    merge(pending, at_exit);
    return pending;
  }

  Touches follow(const Block& block, Touches pending, Touches& at_exit) {
    for (const Id id : block) {
      const Instruction& instruction = kernel_[id];
      if (instruction.op == Op::loop) {
        pending = follow_loop(instruction, pending);
      } else if (instruction.op == Op::branch) {
        const Touches taken = follow(instruction.body, pending, at_exit);
        pending = follow(instruction.otherwise, pending, at_exit);
        merge(pending, taken);
      } else if (instruction.op == Op::exit) {
        merge(at_exit, pending);
      } else if (instruction.op == Op::barrier) {
        pending = nothing();
      } else if ((instruction.op == Op::phase && instruction.immediate != has_own_barriers) ||
                 is_access(instruction.op)) {
        const Touches touches = touches_of(id);
        if (conflict(pending, touches)) barrier_before_[id] = true;
        if (barrier_before_[id]) pending = nothing();
        merge(pending, touches);
      }
    }
    return pending;
  }

  const Kernel& kernel_;
  std::vector<int> uses_;
  std::vector<bool> barrier_before_;
};

}  // namespace

Kernel place_barriers(const Kernel& kernel) {
  const Placement placement(kernel);
  return rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    if (placement.barrier_before(old)) out.append({Op::barrier});
    return std::nullopt;
  });
}

}  // namespace sennit::passes
