#include "select/formula/operations.hpp"

#include "select/scan/kernel_support.hpp"

namespace sennit::app {
namespace {

Checked saturated(Val<i64> wrapped, Val<bool> overflows, Val<bool> is_negative) {
  return {select(overflows, select(is_negative, INT64_MIN, INT64_MAX), wrapped), overflows};
}

// The calendar repeats every 400 years. Within those, years are taken to start in March, so that a leap day
// comes last, and five months have 153 days.
constexpr i64 days_a_cycle = 146'097;
constexpr i64 months_a_cycle = 4'800;
constexpr i64 days_to_1970 = 719'468;

Val<i32> days_before_year(Val<i32> year) { return 365 * year + year / 4 - year / 100; }

Val<i64> month_of_day(Val<i64> days) {
  const Val<i64> cycle = floor_quotient(days + days_to_1970, days_a_cycle);
  const Val<i32> day = cast<i32>(days + days_to_1970 - cycle * days_a_cycle);
  const Val<i32> year = (day - day / 1460 + day / 36'524 - day / 146'096) / 365;
  return cycle * months_a_cycle + (12 * year + (5 * (day - days_before_year(year)) + 2) / 153 + 2);
}

Val<i64> first_day_of_month(Val<i64> months) {
  const Val<i64> cycle = floor_quotient(months - 2, months_a_cycle);
  const Val<i32> month = cast<i32>(months - 2 - cycle * months_a_cycle);
  return cycle * days_a_cycle - days_to_1970 + (days_before_year(month / 12) + (153 * (month % 12) + 2) / 5);
}

Val<double> operate_on_reals(Step::Op op, Val<double> a, Val<double> b) {
  switch (op) {
    case Step::Op::add: return a + b;
    case Step::Op::subtract: return a - b;
    case Step::Op::multiply: return a * b;
    case Step::Op::divide: return a / b;
    case Step::Op::absolute: return abs(a);
    default: return floor(a);
  }
}

Checked value_of_bits(ColumnType type, Val<u64> bits) {
  if (type == ColumnType::uint64) return saturated(cast<i64>(bits), cast<i64>(bits) < 0, false);
  return with_storage(type, [&]<class T>(T) -> Checked {
    if constexpr (std::is_same_v<T, float>)
      return {bits_of_real(bit_cast<float>(cast<u32>(bits)))};
    else
      return {cast<i64>(cast<std::conditional_t<std::is_integral_v<T>, T, i64>>(bits))};
  });
}

}  // namespace

std::function<Val<u64>(Val<i64>)> SourceReader::next_buffer(ColumnType type) {
  const auto reader = [](const auto& buffer) {
    return [&buffer](Val<i64> i) { return Val<u64>(buffer[i]); };
  };
  switch (width_of(type)) {
    case 1: return reader(sources_.bytes[bytes_++]);
    case 2: return reader(sources_.shorts[shorts_++]);
    case 4: return reader(sources_.words[words_++]);
    default: return reader(sources_.longs[longs_++]);
  }
}

Checked SourceReader::value(ColumnType type) { return value_of_bits(type, next_buffer(type)(row_)); }

std::array<Checked, 2> SourceReader::ends(const Step& input) {
  if (!input.is_coded) return {value(input.type), value(input.type)};
  const Val<i64> code = value(ColumnType::uint16).value;
  const auto table = next_buffer(input.type);
  return {value_of_bits(input.type, table(2 * code)), value_of_bits(input.type, table(2 * code + 1))};
}

Val<bool> SourceReader::flag() { return is_set(sources_.bitmaps[bitmaps_++], row_); }

Val<bool> SourceReader::is_present(const Step& input) {
  const Val<bool> read = flag();
  return input.promises.has_no_nulls ? Val<bool>(true) : read;
}

std::vector<Val<i64>> SourceReader::constants(const Step& step) {
  std::vector<Val<i64>> all;
  while (all.size() < step.constants.size()) all.push_back(constant());
  return all;
}

Checked narrowed_to(const Program& program, Val<i64> result) {
  if (!program.field || program.field->type != ColumnType::date) return {result};
  const Val<i64> fitting = clamp(result, INT32_MIN, INT32_MAX);
  return {fitting, fitting != result};
}

KernelOptions options_for(const Sources::Arguments& sources) {
  return {.lengths = {int(sources.bytes.size()), int(sources.shorts.size()), int(sources.words.size()),
                      int(sources.longs.size()), int(sources.bitmaps.size()), int(sources.tables.size())}};
}

Val<i64> floor_quotient(Val<i64> dividend, i64 divisor) {
  const Val<i64> sign = dividend >> 63;
  return cast<i64>(cast<u64>(dividend ^ sign) / divisor) ^ sign;
}

Checked operate(const Step& step, Val<i64> a, Val<i64> b, std::span<const Val<i64>> constants) {
  using Op = Step::Op;
  if (step.op == Op::to_real) return {bits_of_real(cast<double>(a))};
  if (step.is_real()) return {bits_of_real(operate_on_reals(step.op, real_of(a), real_of(b)))};
  constexpr i64 far = i64{1} << 50;  // days or months, beyond those of any timestamp
  const auto checked = [&](Val<i64> wrapped, Val<bool> overflows, Val<bool> is_negative) {
    return step.promises.fits ? Checked{wrapped} : saturated(wrapped, overflows, is_negative);
  };
  switch (step.op) {
    case Op::add: return checked(a + b, ((a ^ (a + b)) & (b ^ (a + b))) < 0, a < 0);
    case Op::subtract: return checked(a - b, ((a ^ b) & (a ^ (a - b))) < 0, a < 0);
    case Op::multiply: return checked(a * b, mul_high(a, b) != (a * b) >> 63, (a ^ b) < 0);
    case Op::remainder: return {a % b};
    case Op::absolute: return checked(abs(a), a == INT64_MIN, false);
    case Op::rescale: return checked(a * constants[0], (a < constants[1]) | (a > constants[2]), a < 0);
    case Op::quotient: return {floor_quotient(a, step.immediate)};
    case Op::modulo: return {a - floor_quotient(a, step.immediate) * step.immediate};
    default: break;
  }
  const Val<i64> near = clamp(a, -far, far);
  return {step.op == Op::month_of ? month_of_day(near) : first_day_of_month(near), near != a};
}

Val<bool> compare(Step::Op op, const Step& step, Val<i64> first, Val<i64> second) {
  const auto holds = [&](auto a, auto b) {
    return op == Step::Op::less ? a < b : op == Step::Op::equal ? a == b : a <= b;
  };
  return step.is_real() ? holds(real_of(first), real_of(second)) : holds(first, second);
}

}  // namespace sennit::app
