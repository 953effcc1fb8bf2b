#include <numeric>

#include "ir/builder.hpp"
#include "passes/passes.hpp"
#include "passes/vectors/lanes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

/// If the value is a quotient or remainder of the phase's index, its constant divisor.
std::optional<i64> divisor_of(const Kernel& kernel, Id id, Id phase) {
  const Instruction& each = kernel[id];
  if ((each.op != Op::div && each.op != Op::rem) || each.operands[0] != phase) return std::nullopt;
  const auto divisor = integer_of(kernel, each.operands[1]);
  return divisor && *divisor > 0 ? std::optional<i64>(*divisor) : std::nullopt;
}

/// The length of the phase's rows, if vectors would straddle them and it has a whole number of them.
std::optional<i64> row_length(const Kernel& kernel, Id phase) {
  const auto count = integer_of(kernel, kernel[phase].operands[0]);
  if (!count || uses_items(kernel, phase)) return std::nullopt;
  i64 length = 0;
  walk(kernel, kernel[phase].body,
       [&](Id id) { length = std::gcd(length, divisor_of(kernel, id, phase).value_or(0)); });
  const bool is_awkward = length > usual_lanes && length % usual_lanes != 0;
  return is_awkward && *count % length == 0 ? std::optional(length) : std::nullopt;
}

}  // namespace

Kernel split_rows(const Kernel& kernel) {
  struct Place {
    Id phase;
    i64 length;
    Id row;
    Id column;
  };
  std::optional<Place> place;
  return rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    const Instruction& each = kernel[old];
    const auto index_in = [&](Id row) {
      return out.apply(Op::add, {out.apply(Op::mul, row, place->length), place->column});
    };
    if (const auto divisor = place ? divisor_of(kernel, old, place->phase) : std::nullopt) {
      const Id rows = out.apply(each.op, place->row, *divisor / place->length);
      if (each.op == Op::div) return rows;
      return *divisor == place->length ? place->column : index_in(rows);
    }
    const auto length = each.op == Op::phase ? row_length(kernel, old) : std::nullopt;
    if (!length) return std::nullopt;

    const auto number = [&](i64 value) { return out.number(each.type, value); };
    out.loop(number(0), out.apply(Op::div, out.mapped(each.operands[0]), *length), number(1), [&](Id row) {
      out.phase(number(*length), [&](Id column) {
        place = {old, *length, row, column};
        out.map(old, index_in(row));
        out.copy(each.body);
      });
    });
    place.reset();
    return old;
  });
}

}  // namespace sennit::passes
