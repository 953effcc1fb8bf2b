#include "select/formula/operations.hpp"
#include "select/scan/kernel_support.hpp"

// A program's exact result. An overflow travels with its value, and is an error only if the result depends on
// it: not in a branch of CASE that is not taken, nor beside a test that decides an AND or an OR.
namespace sennit::app {
namespace {

struct Outcome {
  Val<i64> bits;
  Val<bool> is_present = true;
  Val<bool> has_failed = false;
};

Outcome outcome_of_source(const Step& step, SourceReader& sources) {
  if (step.op == Step::Op::null) return {0, false};
  if (step.op == Step::Op::test) return {0, sources.flag()};
  if (step.op != Step::Op::input) return {sources.constant()};
  const Checked read = sources.value(step.type);
  const Val<bool> is_present = sources.is_present(step);
  return {read.value, is_present, is_present & read.overflows};
}

Outcome outcome_of(const Step& step, std::span<const Outcome> earlier, SourceReader& sources) {
  using Op = Step::Op;
  if (step.operands.empty()) return outcome_of_source(step, sources);
  const Outcome &a = earlier[step.operands.front()], &b = earlier[step.operands.back()];
  const Val<bool> has_operands = a.is_present & b.is_present, has_failed = a.has_failed | b.has_failed;
  switch (step.op) {
    case Op::rank:
    case Op::like: return {sources.look_up(a.bits), a.is_present, a.has_failed};
    case Op::is_null: return {0, !a.is_present, a.has_failed};
    case Op::both:
      return {0, has_operands, has_failed & (a.is_present | a.has_failed) & (b.is_present | b.has_failed)};
    case Op::either:
      return {0, a.is_present | b.is_present,
              has_failed & ((!a.is_present) | a.has_failed) & ((!b.is_present) | b.has_failed)};
    case Op::less:
    case Op::less_or_equal:
    case Op::equal: {
      const Val<bool> holds = compare(step.op, step, a.bits, b.bits);
      return {0, has_operands & (step.immediate != 0 ? !holds : holds), has_failed};
    }
    case Op::choose: {
      const Outcome& then = earlier[step.operands[1]];
      return {select(a.is_present, then.bits, b.bits), select(a.is_present, then.is_present, b.is_present),
              a.has_failed | select(a.is_present, then.has_failed, b.has_failed)};
    }
    default: break;
  }
  const Checked result = operate(step, a.bits, b.bits, sources.constants(step));
  return {result.value, step.op == Op::remainder ? has_operands & (b.bits != 0) : has_operands,
          has_failed | (has_operands & result.overflows)};
}

std::vector<Outcome> outcomes_of(std::span<const Step> steps, const Sources& sources, Val<i64> row) {
  SourceReader reader(sources, row);
  std::vector<Outcome> outcomes;
  outcomes.reserve(steps.size());
  for (const Step& step : steps) outcomes.push_back(outcome_of(step, outcomes, reader));
  return outcomes;
}

}  // namespace

std::vector<Interval> trace_values(std::span<const Step> steps, const Sources& sources, Val<i64> row) {
  std::vector<Interval> values;
  for (const Outcome& outcome : outcomes_of(steps, sources, row))
    values.push_back({outcome.bits, outcome.bits, outcome.is_present, outcome.is_present});
  return values;
}

ValueKernel value_kernel(const Program& program, const Sources::Arguments& like) {
  const auto body = [&](Val<i64> row, const Sources& sources, Out<i64> values, Out<u8> flags,
                        Accum<u32> overflows) {
    const Outcome result = outcomes_of(program.steps, sources, row)[program.result];
    const Checked stored = narrowed_to(program, result.bits);
    if (program.field) values[row] = select(result.is_present, stored.value, 0);
    flags[row] =
        cast<u8>(program.field ? result.is_present : result.is_present & is_set(sources.wanted, row));
    when(result.has_failed | (result.is_present & stored.overflows),
         [&] { overflows.max(0, cast<u32>(is_set(sources.wanted, row))); });
  };
  return for_each("formula", body, options_for(like));
}

}  // namespace sennit::app
