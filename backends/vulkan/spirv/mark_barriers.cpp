#include <algorithm>
#include <limits>

#include "vulkan/spirv/rewrites.hpp"

namespace sennit::backend::spirv {
namespace {

/// The places, in the order of the code, between which something can happen. A loop's contents can happen
/// anywhere in it.
struct Stretch {
  int first = std::numeric_limits<int>::max();
  int last = -1;

  void cover(Stretch other) { *this = {std::min(first, other.first), std::max(last, other.last)}; }
};

struct BufferUse {
  Stretch writes;
  Stretch accesses;
  /// Whether all its accesses are additions of integers that nobody sees, which need no order.
  bool is_tally = true;

  bool crosses(int barrier) const {
    return !is_tally && ((writes.first < barrier && barrier < accesses.last) ||
                         (accesses.first < barrier && barrier < writes.last));
  }
};

/// Where no buffer that is written is touched between two barriers of a block, the second does for both.
void leave_to_later(ir::Kernel& kernel, const ir::Block& block, const std::vector<BufferUse>& uses) {
  const auto needs_order = [&](const ir::Instruction& each) {
    return each.op == ir::Op::exit || (ir::is_access(each.op) && uses[each.access.array].writes.last >= 0 &&
                                       !uses[each.access.array].is_tally);
  };
  std::optional<ir::Id> earlier;
  for (const ir::Id id : block) {
    leave_to_later(kernel, kernel[id].body, uses);
    leave_to_later(kernel, kernel[id].otherwise, uses);
    if (kernel[id].op == ir::Op::barrier && kernel[id].immediate == orders_buffers) {
      if (earlier) kernel.code[*earlier].immediate = 0;
      earlier = id;
    } else if (any_of(kernel, {id}, needs_order)) {
      earlier.reset();
    }
  }
}

}  // namespace

ir::Kernel mark_barriers(ir::Kernel kernel) {
  const std::vector<int> counts = count_uses(kernel);
  std::vector<ir::Id> order;
  walk(kernel, kernel.body, [&](ir::Id id) { order.push_back(id); });
  std::vector<BufferUse> uses(kernel.arrays.size());
  Stretch loop;
  for (int place = 0; place < std::ssize(order); ++place) {
    const ir::Instruction& each = kernel[order[place]];
    if (each.op == ir::Op::loop && place >= loop.last) {
      loop = {place, place + 1};
      walk(kernel, each.body, [&](ir::Id) { ++loop.last; });
    }
    if (!ir::is_access(each.op) || !kernel.array_of(each).is_buffer()) continue;
    const Stretch when = place < loop.last ? loop : Stretch{place, place};
    BufferUse& use = uses[each.access.array];
    use.accesses.cover(when);
    if (each.op != ir::Op::load) use.writes.cover(when);
    use.is_tally &= is_blind_update(each, counts[order[place]]) && each.atomic == ir::Atomic::add &&
                    ir::is_integer(each.type);
  }
  for (int place = 0; place < std::ssize(order); ++place) {
    ir::Instruction& each = kernel.code[order[place]];
    if (each.op != ir::Op::barrier) continue;
    const bool is_crossed =
        std::ranges::any_of(uses, [&](const BufferUse& use) { return use.crosses(place); });
    each.immediate = is_crossed ? orders_buffers : 0;
  }
  leave_to_later(kernel, kernel.body, uses);
  return kernel;
}

}  // namespace sennit::backend::spirv
