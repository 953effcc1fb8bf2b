// Records loops. The IR's count upwards, so one that may not is given another counter.

#include "ir/ranges.hpp"
#include "language/trace.hpp"

namespace sennit::detail {
namespace {

using ir::Id;

Id open_ascending(Trace& trace, Id begin, Id end, Id step, Where where) {
  const Scalar type = trace.builder().type_of(begin);
  return trace.value_of(
      trace.open({.op = Op::loop, .type = type, .operands = {begin, end, step}, .where = where}));
}

/// Subtracting from all ones reverses the order of every integer type, and never wraps.
Id open_descending(Trace& trace, Id begin, Id end, Id stride, Where where) {
  ir::Builder& builder = trace.builder();
  const Id ones = builder.constant(builder.type_of(begin), ~u64{0});
  const auto mirrored = [&](Id value) { return builder.apply(Op::sub, {ones, value}); };
  const Id first = mirrored(begin);
  return mirrored(open_ascending(trace, first, mirrored(end), stride, where));
}

/// Counts the distance from `begin`, which fits the unsigned type in either direction.
Id open_either_way(Trace& trace, Id begin, Id end, Id step, Where where) {
  ir::Builder& builder = trace.builder();
  const Scalar type = builder.type_of(begin);
  const Scalar word = ir::unsigned_like(type);
  const Id descends = builder.apply(Op::lt, step, 0);
  const Id sign = builder.apply(Op::select, {descends, builder.number(type, -1), builder.number(type, 1)});
  const auto forwards = [&](Id value) { return builder.cast(word, builder.apply(Op::mul, {value, sign})); };
  const Id last = builder.apply(
      Op::select, {descends, builder.apply(Op::min, {begin, end}), builder.apply(Op::max, {begin, end})});
  const Id distance = forwards(builder.apply(Op::sub, {last, begin}));
  const Id stride = builder.apply(Op::max, forwards(step), 1);
  const Id gone = open_ascending(trace, builder.number(word, 0), distance, stride, where);
  return builder.apply(Op::add, {begin, builder.apply(Op::mul, {builder.cast(type, gone), sign})});
}

ir::Range range_of_step(const ir::Builder& builder, Id step) {
  const auto known = builder.constant_of(step);
  if (!known) return find_ranges(builder.kernel())[step];
  const ir::Wide value = ir::integer_value(builder.type_of(step), *known);
  return {value, value};
}

}  // namespace

Node open_loop(const Node& begin, const Node& end, const Node& step, bool subtracts, Where where) {
  Trace& trace = Trace::current();
  ir::Builder& builder = trace.builder();
  trace.note(where);
  const Id from = trace.value_of(begin);
  const Id to = trace.value_of(end);
  const Id by = trace.value_of(step);
  if (subtracts) return trace.handle(open_descending(trace, from, to, by, where));
  const ir::Range range = range_of_step(builder, by);
  if (range.low >= 0)
    return trace.handle(open_ascending(trace, from, to, builder.apply(Op::max, by, 1), where));
  if (range.within(-ir::highest(builder.type_of(by)), -1))
    return trace.handle(open_descending(trace, from, to, builder.apply(Op::neg, {by}), where));
  return trace.handle(open_either_way(trace, from, to, by, where));
}

void refuse_zero_step(Where where) {
  Trace& trace = Trace::current();
  trace.note(where);
  trace.fail("a loop's step is 0; for a loop without a count, use loop(body) with break_if");
}

void open_endless_loop(Where where) { Trace::current().open({.op = Op::loop, .where = where}); }

void exit_loop(Where where) { Trace::current().builder().append({.op = Op::exit, .where = where}); }

}  // namespace sennit::detail
