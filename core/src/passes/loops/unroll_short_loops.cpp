#include "ir/builder.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

/// Whether a value is a function of the loop's index, through pure operations.
bool follows(const Kernel& kernel, Id value, Id loop, int depth = 0) {
  if (value == loop) return true;
  if (value < loop || depth > 8 || !is_pure(kernel[value].op)) return false;
  return std::ranges::any_of(kernel[value].operands,
                             [&](Id operand) { return follows(kernel, operand, loop, depth + 1); });
}

/// The number of rounds, if they are fixed and worth spelling out.
std::optional<i64> short_rounds(const Kernel& kernel, Id id) {
  constexpr Wide most = 64;
  constexpr i64 most_neighbours = 7;
  constexpr i64 most_fields = 4;
  const Instruction& loop = kernel[id];
  if (loop.op != Op::loop || loop.operands.empty() || has_exit(kernel, loop.body)) return std::nullopt;
  const auto begin = integer_of(kernel, loop.operands[0]);
  const auto end = integer_of(kernel, loop.operands[1]);
  const auto step = integer_of(kernel, loop.operands[2]);
  if (!begin || !end || !step || *end <= *begin || *end - *begin > most * *step) return std::nullopt;
  const auto rounds = static_cast<i64>((*end - *begin + *step - 1) / *step);
  const bool picks_fields =
      rounds <= most_fields && *step == 1 && !any_of(kernel, loop.body, [](const Instruction& each) {
        return each.op == Op::loop || each.op == Op::phase;
      });
  const bool pays = any_of(kernel, loop.body, [&](const Instruction& each) {
    if (is_access(each.op)) {
      const Array& array = kernel.array_of(each);
      return (array.role == Role::per_item || (array.is_buffer() && picks_fields)) &&
             follows(kernel, each.operands[0], id);
    }
    const bool folds_index =
        is_integer(each.type) && (each.op == Op::min || each.op == Op::max || each.op == Op::rem);
    return folds_index && rounds <= most_neighbours && follows(kernel, each.operands[0], id);
  });
  return pays ? std::optional(rounds) : std::nullopt;
}

i64 unrolled_size(const Kernel& kernel, const Block& block) {
  constexpr i64 countless = i64{1} << 40;
  i64 size = 0;
  for (const Id id : block) {
    const i64 inside = unrolled_size(kernel, kernel[id].body) + unrolled_size(kernel, kernel[id].otherwise);
    size = std::min(countless,
                    size + (is_leaf(kernel[id].op) ? 0 : 1) + inside * short_rounds(kernel, id).value_or(1));
  }
  return size;
}

}  // namespace

Kernel unroll_short_loops(const Kernel& kernel) {
  constexpr i64 largest = 2000;
  return rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    const Instruction& loop = kernel[old];
    const auto rounds = short_rounds(kernel, old);
    if (!rounds || unrolled_size(kernel, {old}) > largest) return std::nullopt;
    for (i64 round = 0; round < *rounds; ++round) {
      out.map(old, out.constant(loop.type, kernel[loop.operands[0]].immediate +
                                               round * kernel[loop.operands[2]].immediate));
      out.copy(loop.body);
    }
    return old;
  });
}

}  // namespace sennit::passes
