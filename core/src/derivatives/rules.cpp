// Records a user's rules, as operations that are marked `by_rule`.

#include "derivatives/derivatives.hpp"
#include "language/trace.hpp"

sennit::ir::Id sennit::derivatives::with_derivative_of(Builder& out, Id value, Id model, u64 mark,
                                                       Where where) {
  const Scalar type = out.type_of(value);
  return out.append({.op = Op::select,
                     .type = type,
                     .operands = {out.constant(Scalar::boolean, 1), value, out.cast(type, model)},
                     .immediate = mark,
                     .where = where});
}

sennit::ir::Kernel sennit::derivatives::without_rules(const Kernel& kernel) {
  return keep_needed(rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    if (kernel[old].op == Op::select && kernel[old].immediate >= by_rule)
      return out.mapped(kernel[old].operands[1]);
    return std::nullopt;
  }));
}

namespace sennit::detail {

using derivatives::with_derivative_of;

void drop_derivative(Parts value) {
  Trace& trace = Trace::current();
  ir::Builder& out = trace.builder();
  for (Node* part : value) {
    const ir::Id id = trace.value_of(*part);
    if (ir::is_float(out.type_of(id)))
      *part = trace.handle(with_derivative_of(out, id, out.number(out.type_of(id), 0)));
  }
}

void add_slope(Node& value, Parts x, Parts slope) {
  Trace& trace = Trace::current();
  ir::Builder& out = trace.builder();
  ir::Id sum = trace.value_of(value);
  const Scalar type = out.type_of(sum);
  for (std::size_t i = 0; i < x.size(); ++i) {
    const ir::Id part = trace.value_of(*x[i]);
    if (!ir::is_float(out.type_of(part))) continue;
    const ir::Id change =
        out.append({Op::mul, out.type_of(part), {trace.value_of(*slope[i]), part}, ir::by_rule});
    // Adding -0.0 changes no number.
    sum = out.apply(Op::add,
                    {sum, with_derivative_of(out, out.constant(type, ir::float_bits(type, -0.0)), change)});
  }
  value = trace.handle(sum);
}

void limit_order(Node& value, Parts x, Where where) {
  constexpr u64 orders = 2;
  Trace& trace = Trace::current();
  ir::Builder& out = trace.builder();
  ir::Id limited = trace.value_of(value);
  for (const Node* part : x) {
    const ir::Id id = trace.value_of(*part);
    if (!ir::is_float(out.type_of(id))) continue;
    const ir::Id either = out.apply(Op::add, {limited, out.cast(out.type_of(limited), id)});
    limited = with_derivative_of(out, limited, either, ir::by_rule + 1 + orders, where);
  }
  value = trace.handle(limited);
}

}  // namespace sennit::detail
