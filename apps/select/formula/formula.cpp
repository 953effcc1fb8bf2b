#include "select/formula/formula.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "select/scan/bitmaps.hpp"
#include "select/scan/kernel_support.hpp"

namespace sennit::app {
namespace {

template <class T>
Buffer<u8> narrowed_values(const Stream& stream, const Buffer<i64>& values) {
  const Buffer<T> result = stream.temporary<T>(values.size());
  const auto body = [](Val<i64> row, In<i64> from, Out<T> to) { to[row] = cast<T>(from[row]); };
  launch_each(stream, "narrow_values", values.size(), body, values, result);
  return result.template as<u8>();
}

PlainColumn stored_as(ColumnType type, const Stream& stream, const Buffer<i64>& values) {
  return {type, width_of(type) == 8   ? values.as<u8>()
                : width_of(type) == 4 ? narrowed_values<i32>(stream, values)
                                      : narrowed_values<u8>(stream, values)};
}

Buffer<u32> new_alarm(const Stream& stream) {
  Buffer<u32> alarm = stream.temporary<u32>(1);
  stream.fill(alarm, 0);
  return alarm;
}

/// The kernel that `trace` makes of a program, for inputs as they are bound.
template <class Result>
const Result& kernel_for(const Device& device, Program program, const Binding& binding,
                         Result (*trace)(const Program&, const Sources::Arguments&)) {
  binding.fit(program.steps);
  return device.cached(fmt::format("{} {}{}", program.result, program.field ? int(program.field->type) : -1,
                                   shape_of(program.steps)),
                       [&] { return trace(program, binding.sources()); });
}

}  // namespace

Formula::Formula(Program program, std::string text) : program_(std::move(program)), text_(std::move(text)) {
  if (program_.field) program_.field->name = text_;
}

Formula Formula::of_value(const Item& item, const Schema& schema) {
  return {compile_value(item.expression, schema), item.text};
}

Formula Formula::of_condition(const Expression& expression, const Schema& schema) {
  return {compile_condition(expression, schema), expression.text()};
}

void Formula::refuse_overflow(const Buffer<u32>& overflows) const {
  if (overflows.read()[0] != 0)
    throw std::runtime_error(
        fmt::format("overflow in {}: in some row, an exact value needs more than a signed 64-bit integer; "
                    "cast(x as double) rounds instead",
                    in_quotes(text_)));
}

Buffer<u8> Formula::launch(const Stream& stream, i64 rows, const Binding& binding,
                           const Buffer<i64>& values) const {
  Buffer<u8> flags = new_flags(stream, rows);
  const Buffer<u32> overflows = new_alarm(stream);
  stream.launch(kernel_for(stream.device(), program_, binding, value_kernel), rows, binding.sources(), values,
                flags, overflows);
  refuse_overflow(overflows);
  return flags;
}

void Formula::add_to(Segment& segment, std::size_t column, const Buffer<u32>& wanted) const {
  const Stream& stream = segment.stream();
  const Binding binding(program_.steps, segment, wanted, false);
  const Buffer<i64> values = stream.temporary<i64>(segment.rows());
  const Buffer<u8> flags = launch(stream, segment.rows(), binding, values);
  PlainColumn result = stored_as(field().type, stream, values);
  if (std::ranges::any_of(program_.steps, [&](const Step& step) { return binding.brings_nulls(step); }))
    result.present = bitmap_of_flags(stream, flags);
  segment.add(column, field(), result, field().has_dictionary() ? binding.texts() : nullptr);
}

Buffer<u32> Formula::matches(Segment& segment, const Buffer<u32>& wanted) const {
  const Binding binding(program_.steps, segment, wanted, false);
  return bitmap_of_flags(segment.stream(), launch(segment.stream(), segment.rows(), binding, {}));
}

Estimate Formula::estimate(Segment& segment, const Buffer<u32>& wanted) const {
  const Stream& stream = segment.stream();
  const Binding binding(program_.steps, segment, wanted, true);
  const i64 values = program_.field ? segment.rows() : 0;
  const Buffer<i64> low = stream.temporary<i64>(values), high = stream.temporary<i64>(values);
  const Buffer<u8> possible = new_flags(stream, segment.rows()), certain = new_flags(stream, segment.rows());
  const Buffer<u32> overflows = new_alarm(stream);
  stream.launch(kernel_for(stream.device(), program_, binding, bounds_kernel), segment.rows(),
                binding.sources(), low, high, possible, certain, overflows);
  refuse_overflow(overflows);
  const ColumnType type = program_.field ? field().type : ColumnType::int64;
  return {stored_as(type, stream, low), stored_as(type, stream, high), bitmap_of_flags(stream, certain),
          bitmap_of_flags(stream, possible)};
}

}  // namespace sennit::app
