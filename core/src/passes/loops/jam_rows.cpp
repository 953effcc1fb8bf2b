#include <algorithm>

#include "ir/builder.hpp"
#include "passes/indices/index_sum.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

constexpr int jammed = 4;

/// The `n` of an instruction that is `t / n` or `t % n`, where t is a phase's index.
std::optional<Wide> divisor_in(const Kernel& kernel, Id id, Op op, Id phase) {
  const Instruction& each = kernel[id];
  return each.op == op && each.operands[0] == phase ? integer_of(kernel, each.operands[1]) : std::nullopt;
}

/// The length of a phase's rows, if it does little but read a shared tile down its columns.
std::optional<i64> transposed_width(const Kernel& kernel, const std::vector<Range>& ranges, Id phase) {
  constexpr std::size_t largest_body = 60;
  const Block& body = kernel[phase].body;
  const auto count = integer_of(kernel, kernel[phase].operands[0]);
  if (!count || body.size() > largest_body || uses_items(kernel, phase) ||
      std::ranges::any_of(body, [&](Id id) { return !kernel[id].body.empty(); }))
    return std::nullopt;
  for (const Id id : body) {
    if (kernel[id].op != Op::load || kernel.array_of(kernel[id]).role != Role::shared) continue;
    int budget = 64;
    std::optional<Wide> of_rows;
    std::optional<Wide> of_columns;
    for (const auto& [term, factor] : IndexSum(kernel, ranges, kernel[id].operands[0], budget).terms) {
      if (factor == 1 && !of_rows) of_rows = divisor_in(kernel, term, Op::div, phase);
      if (factor >= jammed && !of_columns) of_columns = divisor_in(kernel, term, Op::rem, phase);
    }
    if (of_rows && of_rows == of_columns && *of_rows >= 8 && *count % (jammed * *of_rows) == 0)
      return static_cast<i64>(*of_rows);
  }
  return std::nullopt;
}

}  // namespace

Kernel jam_rows(const Kernel& kernel) {
  const std::vector<Range> ranges = find_ranges(kernel);
  struct Place {
    Id phase;
    i64 width;
    Id row;
    Id column;
  };
  std::optional<Place> place;
  return number_values(rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    if (place && divisor_in(kernel, old, Op::div, place->phase) == place->width) return place->row;
    if (place && divisor_in(kernel, old, Op::rem, place->phase) == place->width) return place->column;
    const auto width = kernel[old].op == Op::phase ? transposed_width(kernel, ranges, old) : std::nullopt;
    if (!width) return std::nullopt;
    out.phase(out.apply(Op::div, out.mapped(kernel[old].operands[0]), jammed), [&](Id index) {
      const Id top = out.apply(Op::mul, out.apply(Op::div, index, *width), jammed);
      const Id column = out.apply(Op::rem, index, *width);
      for (int k = 0; k < jammed; ++k) {
        place = {old, *width, out.apply(Op::add, top, k), column};
        out.map(old, out.apply(Op::add, {out.apply(Op::mul, place->row, *width), column}));
        out.copy(kernel[old].body);
      }
    });
    place.reset();
    return old;
  }));
}

}  // namespace sennit::passes
