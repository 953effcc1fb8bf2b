#include <limits>

#include "select/formula/operations.hpp"
#include "select/scan/kernel_support.hpp"

// Interval arithmetic. Narrower inputs never give a wider result. Rounding needs no care: it keeps order, and
// the ends are rounded as the exact values are. Nor does overflow: an exact value that overflows is an error,
// so any other lies between ends that saturate. Where every value overflows, that error is raised here too.
namespace sennit::app {
namespace {

struct Ends {
  Val<i64> low;
  Val<i64> high;
};

Ends hull(const Step& step, const Ends& a, const Ends& b) {
  if (!step.is_real()) return {min(a.low, b.low), max(a.high, b.high)};
  return {bits_of_real(min(real_of(a.low), real_of(b.low))),
          bits_of_real(max(real_of(a.high), real_of(b.high)))};
}

/// Doubles that are not both finite stand for any double, NaN included.
Ends widened_unless(Val<bool> is_safe, const Ends& ends) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Val<bool> is_known = is_safe & isfinite(real_of(ends.low)) & isfinite(real_of(ends.high));
  return {select(is_known, ends.low, bits_of_real(-infinity)),
          select(is_known, ends.high, bits_of_real(infinity))};
}

Val<bool> holds_zero(const Step& step, const Interval& x) {
  return compare(Step::Op::less_or_equal, step, x.low, 0) & compare(Step::Op::less_or_equal, step, 0, x.high);
}

Ends ends_of_operation(const Step& step, const Interval& a, const Interval& b,
                       std::span<const Val<i64>> constants) {
  using Op = Step::Op;
  const auto at = [&](Val<i64> x, Val<i64> y) { return operate(step, x, y, constants).value; };
  const auto corner = [&](Val<i64> x, Val<i64> y) { return Ends{at(x, y), at(x, y)}; };
  const auto across_a = [&](Val<i64> y) { return hull(step, corner(a.low, y), corner(a.high, y)); };
  if (step.promises.has_no_negative_factor) return {at(a.low, b.low), at(a.high, b.high)};
  switch (step.op) {
    case Op::subtract: return {at(a.low, b.high), at(a.high, b.low)};
    case Op::multiply:
    case Op::divide: return hull(step, across_a(b.low), across_a(b.high));
    case Op::absolute: {
      const Ends ends = across_a(0);
      return {select(holds_zero(step, a), 0, ends.low), ends.high};
    }
    case Op::remainder: {
      const Val<i64> most = max(-max(b.low, -INT64_MAX), b.high);
      const Val<bool> is_known = (a.low == a.high) & (b.low == b.high);
      return {select(is_known, at(a.low, b.low), select(a.low < 0, -most, 0)),
              select(is_known, at(a.low, b.low), select(a.high > 0, most, 0))};
    }
    case Op::modulo: {
      const Val<bool> wraps = floor_quotient(a.low, step.immediate) != floor_quotient(a.high, step.immediate);
      return {select(wraps, 0, at(a.low, 0)), select(wraps, step.immediate - 1, at(a.high, 0))};
    }
    default: return {at(a.low, b.low), at(a.high, b.high)};  // The others never fall.
  }
}

Interval interval_of_comparison(const Step& step, const Interval& a, const Interval& b) {
  const auto holds = [&](Val<i64> x, Val<i64> y) {
    return compare(step.op == Step::Op::less ? step.op : Step::Op::less_or_equal, step, x, y);
  };
  Val<bool> may = holds(a.low, b.high), must = holds(a.high, b.low);
  if (step.op == Step::Op::equal) {
    may = may & holds(b.low, a.high);
    must = must & holds(b.high, a.low);
  }
  const bool negated = step.immediate != 0;
  return {0, 0, a.is_possible & b.is_possible & (negated ? !must : may),
          a.is_certain & b.is_certain & (negated ? !may : must)};
}

Interval interval_of_choice(const Step& step, const Interval& condition, const Interval& then,
                            const Interval& otherwise) {
  const Val<bool> has_then = condition.is_possible & then.is_possible;
  const Val<bool> has_other = (!condition.is_certain) & otherwise.is_possible;
  const Ends ends =
      hull(step, {select(has_then, then.low, otherwise.low), select(has_then, then.high, otherwise.high)},
           {select(has_other, otherwise.low, then.low), select(has_other, otherwise.high, then.high)});
  return {ends.low, ends.high, has_then | has_other,
          ((!condition.is_possible) | then.is_certain) & (condition.is_certain | otherwise.is_certain)};
}

/// Takes the steps in their order.
class IntervalTracer {
public:
  IntervalTracer(std::span<const Step> steps, const Sources& sources, Val<i64> row) : sources_(sources, row) {
    for (const Step& step : steps) {
      must_overflow_.push_back(inherited_overflow(step));
      intervals_.push_back(step.operands.empty() ? of_source(step) : of_operands(step));
    }
  }

  const std::vector<Interval>& intervals() const { return intervals_; }
  /// An unsigned column can have values that do not fit, and need not be an error for all that.
  Val<bool> has_huge_input() const { return has_huge_input_; }
  /// Whether a step, or one that it needs, overflows for every value within the bounds.
  Val<bool> must_overflow(std::size_t step) const { return must_overflow_[step]; }

private:
  using Op = Step::Op;

  Val<bool> inherited_overflow(const Step& step) const {
    if (step.operands.empty() || step.op == Op::both || step.op == Op::either) return false;
    const Val<bool> first = must_overflow_[step.operands.front()],
                    last = must_overflow_[step.operands.back()];
    if (step.op != Op::choose) return first | last;
    const Interval& condition = intervals_[step.operands[0]];
    return first | (condition.is_certain & must_overflow_[step.operands[1]]) |
           ((!condition.is_possible) & last);
  }

  Interval of_source(const Step& step) {
    if (step.op == Op::null) return {0, 0, false, false};
    if (step.op == Op::test) {
      const Val<bool> is_certain = sources_.flag();
      return {0, 0, sources_.flag(), is_certain};
    }
    if (step.op != Op::input) {
      const Val<i64> value = sources_.constant();
      return interval(step, {value, value}, true, true);
    }
    const auto [low, high] = sources_.ends(step);
    const Val<bool> is_present = sources_.is_present(step);
    has_huge_input_ = has_huge_input_ | (is_present & high.overflows);
    return interval(step, {low.value, step.promises.is_known ? low.value : high.value}, is_present,
                    is_present);
  }

  Interval of_operands(const Step& step) {
    const Interval &a = intervals_[step.operands.front()], &b = intervals_[step.operands.back()];
    const Val<bool> is_possible = a.is_possible & b.is_possible, is_certain = a.is_certain & b.is_certain;
    switch (step.op) {
      case Op::rank:
      case Op::like: {
        const Val<i64> entry = sources_.look_up(a.low);  // Texts are read whole.
        return {entry, entry, is_possible, is_certain};
      }
      case Op::is_null: return {0, 0, !a.is_certain, !a.is_possible};
      case Op::both: return {0, 0, is_possible, is_certain};
      case Op::either: return {0, 0, a.is_possible | b.is_possible, a.is_certain | b.is_certain};
      case Op::less:
      case Op::less_or_equal:
      case Op::equal: return interval_of_comparison(step, a, b);
      case Op::choose: return interval_of_choice(step, a, intervals_[step.operands[1]], b);
      default: break;
    }
    const auto constants = sources_.constants(step);
    const Ends ends = ends_of_operation(step, a, b, constants);
    if (!step.is_real()) {
      const Val<bool> is_saturated = (ends.low == INT64_MAX) | (ends.high == INT64_MIN);
      must_overflow_.back() = must_overflow_.back() |
                              (is_certain & is_saturated & operate(step, a.low, b.low, constants).overflows);
    }
    if (step.op == Op::remainder)
      return interval(step, ends, is_possible & ((b.low | b.high) != 0), is_certain & (!holds_zero(step, b)));
    return interval(step, step.op == Op::divide ? widened_unless(!holds_zero(step, b), ends) : ends,
                    is_possible, is_certain);
  }

  static Interval interval(const Step& step, const Ends& ends, Val<bool> is_possible, Val<bool> is_certain) {
    const Ends safe = step.is_real() ? widened_unless(true, ends) : ends;
    return {safe.low, safe.high, is_possible, is_certain};
  }

  SourceReader sources_;
  std::vector<Interval> intervals_;
  std::vector<Val<bool>> must_overflow_;
  Val<bool> has_huge_input_ = false;
};

}  // namespace

std::vector<Interval> trace_bounds(std::span<const Step> steps, const Sources& sources, Val<i64> row) {
  return IntervalTracer(steps, sources, row).intervals();
}

BoundsKernel bounds_kernel(const Program& program, const Sources::Arguments& like) {
  const auto body = [&](Val<i64> row, const Sources& sources, Out<i64> low, Out<i64> high, Out<u8> possible,
                        Out<u8> certain, Accum<u32> overflows) {
    const IntervalTracer tracer(program.steps, sources, row);
    const Interval& result = tracer.intervals()[program.result];
    const Val<bool> is_wanted = is_set(sources.wanted, row);
    if (program.field) {
      low[row] = narrowed_to(program, result.low).value;
      high[row] = narrowed_to(program, result.high).value;
    }
    possible[row] = cast<u8>(is_wanted & result.is_possible);
    certain[row] = cast<u8>(is_wanted & result.is_certain);
    when(is_wanted & (tracer.has_huge_input() | tracer.must_overflow(program.result)),
         [&] { overflows.max(0, 1U); });
  };
  return for_each("formula_bounds", body, options_for(like));
}

}  // namespace sennit::app
