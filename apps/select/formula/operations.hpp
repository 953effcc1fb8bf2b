#pragma once

#include <array>
#include <functional>

#include "select/formula/kernels.hpp"

// The pieces from which both kernels of a program are traced.
namespace sennit::app {

/// An integer that is right unless it `overflows`. It is then the nearest one that fits.
struct Checked {
  Val<i64> value;
  Val<bool> overflows = false;
};

/// Hands out what one row has in each of the sources, in their order.
class SourceReader {
public:
  SourceReader(const Sources& sources, Val<i64> row) : sources_(sources), row_(row) {}

  Checked value(ColumnType type);
  /// For bounds: the low one and the high one.
  std::array<Checked, 2> ends(const Step& input);
  Val<bool> flag();
  /// The flag of an input.
  Val<bool> is_present(const Step& input);
  Val<i64> constant() { return sources_.constants[constants_++]; }
  std::vector<Val<i64>> constants(const Step& step);
  Val<i64> look_up(Val<i64> code) { return sources_.tables[tables_++].load_or(code, 0); }

private:
  std::function<Val<u64>(Val<i64>)> next_buffer(ColumnType type);

  const Sources& sources_;
  Val<i64> row_;
  std::size_t bytes_ = 0, shorts_ = 0, words_ = 0, longs_ = 0, bitmaps_ = 0, tables_ = 0;
  int constants_ = 0;
};

/// What is known of a step's value in one row.
struct Interval {
  Val<i64> low;
  Val<i64> high;
  /// That the value is not null. The ends hold only if it is not.
  Val<bool> is_possible = true;
  Val<bool> is_certain = true;
};

/// For each step, its exact value or its bounds. These do not report overflows.
std::vector<Interval> trace_values(std::span<const Step> steps, const Sources& sources, Val<i64> row);
std::vector<Interval> trace_bounds(std::span<const Step> steps, const Sources& sources, Val<i64> row);

KernelOptions options_for(const Sources::Arguments& sources);

inline Val<double> real_of(Val<i64> bits) { return bit_cast<double>(bits); }
inline Val<i64> bits_of_real(Val<double> real) { return bit_cast<i64>(real); }

/// What `step` gives for the values of its operands, none of them null. With one operand, `b` is not used.
Checked operate(const Step& step, Val<i64> a, Val<i64> b, std::span<const Val<i64>> constants);
/// The comparison `op` of two values of `step`'s type.
Val<bool> compare(Step::Op op, const Step& step, Val<i64> first, Val<i64> second);
/// The result as its column can store it: a date has 32 bits.
Checked narrowed_to(const Program& program, Val<i64> result);
/// Rounded down.
Val<i64> floor_quotient(Val<i64> dividend, i64 divisor);

}  // namespace sennit::app
