#include <map>

#include "ir/ranges.hpp"
#include "passes/groups/group_builder.hpp"
#include "passes/groups/totals.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

/// The additions of 2 or 4 floats that an item makes at most once in a phase, and that may wait until its
/// end.
void find_vector_additions(const Kernel& kernel, const Block& block, const std::map<int, Atomic>& updated,
                           const Target& target, std::vector<Id>& found) {
  for (const Id id : block) {
    const Instruction& each = kernel[id];
    if (each.op == Op::branch) {
      find_vector_additions(kernel, each.body, updated, target, found);
      find_vector_additions(kernel, each.otherwise, updated, target, found);
    }
    if (each.op != Op::atomic || !is_float(each.type) || !updated.contains(each.access.array)) continue;
    const Array& array = kernel.array_of(each);
    const int width = each.access.width;
    Instruction scalar = each;
    scalar.access.width = 1;
    if (array.is_buffer() && array.count <= max_small_count && (width == 2 || width == 4) &&
        !target.native_atomics(array, each) && target.native_atomics(array, scalar))
      found.push_back(id);
  }
}

/// Transposes `held` among each run of `width` items. An item past the last whole run keeps its own.
void transpose(GroupBuilder& group, const Cells& held, int width) {
  Builder& out = group.out;
  const Cells passed = group.declare(Role::per_item, "passed", held.types, width / 2);
  for (int bit = 1; bit < width; bit *= 2) {
    // Of each two rows that differ in this bit, an item trades the one whose bit is not its own.
    const auto for_pairs = [&](const std::function<void(Id is_upper, Id pair, Id low, Id high)>& body) {
      group.each(group.size, [&](Id item) {
        const Id is_upper = out.apply(Op::ne, out.apply(Op::bit_and, item, bit), 0);
        for (int pair = 0; pair < width / 2; ++pair) {
          const int low = pair / bit * 2 * bit + pair % bit;
          body(is_upper, group.number(pair), group.number(low), group.number(low + bit));
        }
      });
    };
    const auto either = [&](Id condition, const Value& a, const Value& b) {
      return Value{out.select(condition, a[0], b[0]), out.select(condition, a[1], b[1])};
    };
    for_pairs([&](Id is_upper, Id pair, Id low, Id high) {
      group.store(passed, pair, either(is_upper, group.load(held, low), group.load(held, high)));
    });
    group.shuffle(passed, passed, width / 2, width, [&](Id item) {
      return out.select(out.apply(Op::lt, item, group.size & -width), out.apply(Op::bit_xor, item, bit),
                        item);
    });
    for_pairs([&](Id is_upper, Id pair, Id low, Id high) {
      const Value given = group.load(passed, pair);
      group.store(held, low, either(is_upper, given, group.load(held, low)));
      group.store(held, high, either(is_upper, group.load(held, high), given));
    });
  }
}

/// Each row of `held` is an element's index, or -1, and an operand for one of its components.
void add_rows(GroupBuilder& group, const Instruction& atomic, const Cells& held, Id item) {
  Builder& out = group.out;
  const int width = atomic.access.width;
  Instruction scalar = atomic;
  scalar.access.width = 1;
  scalar.access.stride = bytes_of(atomic.type);
  for (int row = 0; row < width; ++row) {
    const Value given = group.load(held, group.number(row));
    const Id component = out.select(out.apply(Op::lt, item, group.size & -width),
                                    out.apply(Op::bit_and, item, width - 1), group.number(row));
    const Id first =
        out.apply(Op::mul, out.cast(Scalar::i64, given[0]), atomic.access.stride / scalar.access.stride);
    scalar.operands = {out.apply(Op::add, {first, out.cast(Scalar::i64, component)}), given[1]};
    out.branch(out.apply(Op::ne, given[0], -1), [&] { out.append(scalar); });
  }
}

}  // namespace

Kernel spread_atomics(const Kernel& kernel, const Target& target) {
  // Each addition takes about 100 bytes of an item's arrays, and keeps five registers until the phase ends.
  constexpr std::size_t most_in_phase = 9;
  constexpr std::size_t most = 20;
  if (target.subgroup_width < 4 || kernel.group_size < 4 || kernel.per_item_bytes() > max_per_item_bytes / 4)
    return kernel;
  const std::vector<Range> ranges = find_ranges(kernel);
  const std::vector<int> uses = count_uses(kernel);
  std::map<Id, Cells> held;
  return rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    GroupBuilder group(out, kernel[old].where);
    if (const auto found = held.find(old); found != held.end()) {
      const std::vector<Id> given = out.translated(old).operands;
      for (int row = 0; row < kernel[old].access.width; ++row)
        group.store(found->second, group.number(row), {out.cast(Scalar::i32, given[0]), given[1 + row]});
      return old;
    }
    if (kernel[old].op != Op::phase || ranges[old].high >= group.size) return std::nullopt;
    std::vector<Id> additions;
    find_vector_additions(kernel, kernel[old].body, find_updated_arrays(kernel, uses, old), target,
                          additions);
    if (additions.empty() || additions.size() > std::min(most_in_phase, most - held.size()))
      return std::nullopt;

    for (const Id id : additions) {
      const Instruction& atomic = kernel[id];
      held[id] = group.declare(Role::per_item, "held", {Scalar::i32, atomic.type}, atomic.access.width);
      group.each(group.size, [&](Id) {
        for (int row = 0; row < atomic.access.width; ++row)
          group.store(held[id], group.number(row), {group.number(-1), out.number(atomic.type, 0)});
      });
    }
    const Id phase = out.copy(old);
    for (const Id id : additions) transpose(group, held[id], kernel[id].access.width);
    group.each(group.size, [&](Id item) {
      for (const Id id : additions) add_rows(group, kernel[id], held[id], item);
    });
    return phase;
  });
}

}  // namespace sennit::passes
