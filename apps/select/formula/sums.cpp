#include "select/formula/sums.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "select/formula/sums_kernel.hpp"

namespace sennit::app {
namespace {

/// It holds all values of a step, and both ends of all its intervals.
struct Span {
  Int128 low = 0;
  Int128 high = 0;

  Int128 size() const { return std::max(-low, high); }
};

Span span_of_extent(u64 extent) {
  const Int128 size = extent >> 1;
  return {(extent & 1) != 0 ? -size - 1 : 0, size};
}

/// For a step on integers that is no input, whose first and last values lie in `a` and `b`.
Span span_of(const Step& step, const Span& a, const Span& b) {
  using Op = Step::Op;
  constexpr Int128 calendar_start = 1 << 20;  // in days or months
  switch (step.op) {
    case Op::constant: return {step.constants[0], step.constants[0]};
    case Op::text:
    case Op::rank:
    case Op::like: return {0, INT32_MAX};
    case Op::add: return {a.low + b.low, a.high + b.high};
    case Op::subtract: return {a.low - b.high, a.high - b.low};
    case Op::multiply: {
      const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
      return {low, high};
    }
    case Op::remainder: return {-b.size(), b.size()};
    case Op::absolute: return {0, a.size()};
    case Op::rescale: return {a.low * step.constants[0], a.high * step.constants[0]};
    case Op::quotient: return {std::min<Int128>(a.low, 0), std::max<Int128>(a.high, 0)};
    case Op::modulo: return {0, step.immediate};
    case Op::month_of:
    case Op::first_day:  // So wide that it fits only if `a` is within the calendar.
      return {-(a.size() << 13) - calendar_start, (a.size() << 13) + calendar_start};
    case Op::choose: return {std::min(a.low, b.low), std::max(a.high, b.high)};
    default: return {};  // nulls and conditions
  }
}

}  // namespace

bool FormulaSums::takes(const Field& field) {
  return field.is_integer() || field.type == ColumnType::decimal || field.type == ColumnType::boolean;
}

Program FormulaSums::program_of(std::size_t column, const Field& field) {
  return {{Step{.op = Step::Op::input, .type = field.type, .columns = {column}}}, 0, field};
}

FormulaSums::FormulaSums(std::span<const Program> programs, bool for_bounds) : for_bounds_(for_bounds) {
  for (const Program& program : programs) {
    std::vector<int> places;
    for (Step step : program.steps) {
      for (int& operand : step.operands) operand = places[operand];
      step.promises.fits = true;
      step.promises.has_no_negative_factor = for_bounds && step.op == Step::Op::multiply && !step.is_real();
      const auto same = std::ranges::find_if(steps_, [&](const Step& other) {
        return step.op == Step::Op::input && other.op == step.op && other.columns == step.columns;
      });
      places.push_back(int(same - steps_.begin()));
      if (same == steps_.end()) steps_.push_back(std::move(step));
    }
    results_.push_back({places[program.result], places});
  }
  has_given_up_ = has_too_many_sources(steps_);
}

/// Figures that must be equal share a slot.
FormulaSums::Slot FormulaSums::slot_for(const Binding& binding, const Result* result, bool is_count,
                                        Side side, bool has_doubt) const {
  const auto has = [&](const auto& test) {
    return result != nullptr &&
           std::ranges::any_of(result->steps, [&](int step) { return test(steps_[step]); });
  };
  const bool is_rough = for_bounds_ && has([&](const Step& step) {
                          return step.is_real() || step.op == Step::Op::test ||
                                 (step.op == Step::Op::input && !step.promises.is_known);
                        });
  if (is_count && !has([&](const Step& step) { return binding.brings_nulls(step); }))
    return {-1, true, has_doubt ? side : lower};
  return {result->step, is_count, has_doubt || is_rough ? side : lower};
}

void FormulaSums::make_promises(const Binding& binding) {
  binding.fit(steps_);
  for (Step& step : steps_) {
    if (step.op != Step::Op::input) continue;
    const Binding::Input& input = binding.input(step);
    step.promises.has_no_nulls = !input.has_nulls();
    step.promises.is_known = input.operand.form == Operand::Form::exact;
    step.promises.has_range = trusts_ranges_ && input.operand.range;
  }
}

bool FormulaSums::check_promises(const Binding& binding, std::span<const i64> extents) {
  const auto too_large = [&] {
    const auto has_range = [](const Step& step) { return step.promises.has_range; };
    has_given_up_ = std::ranges::none_of(steps_, has_range);
    trusts_ranges_ = false;
    make_promises(binding);
    return false;
  };
  std::vector<Span> spans;
  bool have_held = true;
  for (Step& step : steps_) {
    const Span a = step.operands.empty() ? Span() : spans[step.operands[step.op == Step::Op::choose ? 1 : 0]];
    const Span b = step.operands.empty() ? Span() : spans[step.operands.back()];
    if (has_extent(step)) {
      spans.push_back(span_of_extent(extents.front()));
      extents = extents.subspan(1);
    } else if (step.promises.has_range) {
      const IntegerRange range = binding.input(step).operand.range.value();
      spans.push_back({range.low, range.high});
    } else {
      spans.push_back(step.is_real() ? Span() : span_of(step, a, b));
    }
    if (spans.back().size() >= INT64_MAX) return too_large();
    if (step.promises.has_no_negative_factor && std::min(a.low, b.low) < 0)
      have_held = step.promises.has_no_negative_factor = false;
  }
  const bool sums_may_overflow = std::ranges::any_of(results_, [&](const Result& result) {
    return spans[result.step].size() > INT64_MAX / rows_added_at_once;
  });
  return sums_may_overflow ? too_large() : have_held;
}

std::optional<FormulaSums::Totals> FormulaSums::add(Segment& segment, const Buffer<u32>& groups,
                                                    i64 group_count, const Buffer<u32>& passing,
                                                    const Buffer<u32>& certain) {
  const Stream& stream = segment.stream();
  const Device device = stream.device();
  const int room = room_for_sums(device.traits());
  // It counts the most slots that there can be, so as to decline before anything is bound.
  has_given_up_ =
      has_given_up_ || group_count * (2 * std::ssize(results_) + 1) * (for_bounds_ ? 2 : 1) > room;
  if (has_given_up_) return std::nullopt;

  const Binding binding(steps_, segment, passing, for_bounds_);
  make_promises(binding);
  std::vector<Slot> slots;
  std::string key = fmt::format("{:d}{:d}{:d}", for_bounds_, groups.empty(), certain.empty());
  const auto places_of = [&](const Result* result, bool is_count) {
    std::array<std::size_t, 2> places{};
    for (const Side side : {lower, upper}) {
      const Slot slot = slot_for(binding, result, is_count, side, !certain.empty());
      places[side] = std::ranges::find(slots, slot) - slots.begin();
      if (places[side] < slots.size()) continue;
      slots.push_back(slot);
      key += fmt::format(" {}{:d}{}", slot.step, slot.is_count, int(slot.side));
    }
    return places;
  };
  std::vector wanted{places_of(nullptr, true)};
  for (const Result& result : results_)
    for (const bool is_count : {true, false}) wanted.push_back(places_of(&result, is_count));

  const i64 sum_count = group_count * std::ssize(slots);
  const Buffer<i64> output = stream.temporary<i64>(2 * sum_count + max_sources);
  const SumsArguments::Arguments arguments{
      binding.sources(),
      groups,
      certain,
      segment.rows(),
      i32(std::min<i64>(room / sum_count, most_copies_of_sums(device.traits()))),
      output.slice(0, 2 * sum_count),
      output.slice(2 * sum_count, max_sources).as<u64>()};
  std::vector<i64> found;
  do {
    if (has_given_up_) return std::nullopt;
    const auto& add_rows = device.cached(key + shape_of(steps_), [&] {
      return sums_kernel(device.traits(), steps_, slots, for_bounds_, arguments);
    });
    stream.fill(output, 0);
    stream.launch(add_rows, (segment.rows() + rows_added_at_once - 1) / rows_added_at_once, arguments);
    found = output.read();
  } while (!check_promises(binding, std::span(found).last(max_sources)));

  const auto figures_at = [&](const std::array<std::size_t, 2>& places) {
    Figures figures;
    for (const Side side : {lower, upper})
      for (std::size_t sum = places[side]; sum < std::size_t(sum_count); sum += slots.size())
        figures[side].push_back(found[2 * sum] + (Int128{found[2 * sum + 1]} << 32));
    return figures;
  };
  Totals totals{figures_at(wanted[0])};
  for (std::size_t i = 0; i < results_.size(); ++i) {
    totals.counts.push_back(figures_at(wanted[2 * i + 1]));
    totals.sums.push_back(figures_at(wanted[2 * i + 2]));
  }
  return totals;
}

}  // namespace sennit::app
