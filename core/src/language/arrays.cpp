// Records parameters, arrays and accesses. Here a value of many scalars becomes runs of one type, and a bool
// a byte.

#include <fmt/core.h>

#include "language/trace.hpp"

namespace sennit::detail {
namespace {

constexpr int max_chunk = 1024;
constexpr i64 max_array_elements = i64{1} << 28;

Scalar stored_as(Scalar type) { return type == Scalar::boolean ? Scalar::u8 : type; }

/// Adjacent scalars of one type within an access.
struct Run {
  Scalar type;
  ir::Access access;
};

std::vector<Run> runs_of(Trace& trace, const Cell& cell) {
  trace.note(cell.where);
  if (cell.run < 1 || cell.run > max_chunk) {
    trace.fail(fmt::format("a chunk has {} elements, and must have 1 to {}", cell.run, max_chunk));
  }
  const int array = trace.array_of(cell.array);
  const Shape& shape = trace.shape_of(array);
  std::vector<Run> runs;
  for (int element = 0; element < cell.run; ++element) {
    for (const Field& field : shape.fields) {
      const int offset = element * shape.bytes + field.offset;
      Run* last = runs.empty() ? nullptr : &runs.back();
      if (last != nullptr && last->type == field.type &&
          last->access.offset + last->access.width * ir::bytes_of(field.type) == offset) {
        ++last->access.width;
      } else {
        runs.push_back({field.type, {.array = array, .stride = cell.run * shape.bytes, .offset = offset}});
      }
    }
  }
  return runs;
}

}  // namespace

int begin_argument(bool is_list) { return Trace::current().begin_argument(is_list); }

void declare_value(const Shape& shape, Parts parts) {
  Trace& trace = Trace::current();
  ir::Builder& builder = trace.builder();
  auto& parameters = builder.kernel().parameters;
  ir::Parameter parameter = trace.next_parameter();
  const int start = parameter.offset * shape.bytes;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Field& field = shape.fields[i];
    const ir::Id value =
        builder.append({.op = Op::parameter, .type = stored_as(field.type), .immediate = parameters.size()});
    parameter.type = stored_as(field.type);
    parameter.offset = start + field.offset;
    parameters.push_back(parameter);
    *parts[i] = trace.handle(builder.cast(field.type, value));
  }
}

ArrayId declare_buffer(Role role, const Shape& shape) {
  Trace& trace = Trace::current();
  ir::Parameter parameter = trace.next_parameter();
  const ArrayId id = trace.add_array({parameter.label, role, stored_as(shape.fields[0].type), shape.bytes,
                                      shape.alignment, ir::max_buffer_bytes / shape.bytes},
                                     shape);
  parameter.array = trace.array_of(id);
  trace.builder().kernel().parameters.push_back(parameter);
  return id;
}

ArrayId declare_array(Role role, const Shape& shape, std::string_view label, i64 count, Where where) {
  Trace& trace = Trace::current();
  trace.note(where);
  if (count < 1 || count > max_array_elements) {
    trace.fail(fmt::format("the array '{}' has {} elements, and must have 1 to {}", label, count,
                           max_array_elements));
  }
  return trace.add_array({std::string(label), role, stored_as(shape.fields[0].type), shape.bytes, 16, count},
                         shape);
}

Node size_of(ArrayId array) {
  Trace& trace = Trace::current();
  ir::Builder& builder = trace.builder();
  const int index = trace.array_of(array);
  const ir::Array& declared = builder.kernel().arrays[index];
  return trace.handle(declared.is_buffer()
                          ? builder.append({.op = Op::size, .type = Scalar::i64, .access = {index}})
                          : builder.number(Scalar::i64, declared.count));
}

void load(const Cell& cell, Parts parts) {
  Trace& trace = Trace::current();
  ir::Builder& builder = trace.builder();
  auto part = parts.begin();
  for (const Run& run : runs_of(trace, cell)) {
    for (const ir::Id value :
         builder.load(run.access, stored_as(run.type), trace.value_of(cell.index), cell.where)) {
      **part++ = trace.handle(builder.cast(run.type, value));
    }
  }
}

void store(const Cell& cell, Parts parts) {
  Trace& trace = Trace::current();
  ir::Builder& builder = trace.builder();
  auto part = parts.begin();
  for (const Run& run : runs_of(trace, cell)) {
    std::vector<ir::Id> values(run.access.width);
    for (ir::Id& value : values) value = builder.cast(stored_as(run.type), trace.value_of(**part++));
    builder.store(run.access, trace.value_of(cell.index), values, cell.where);
  }
}

void prefetch(const Cell& cell) {
  Trace& trace = Trace::current();
  const Run first = runs_of(trace, cell).front();
  trace.builder().append({.op = Op::prefetch,
                          .type = stored_as(first.type),
                          .operands = {trace.value_of(cell.index)},
                          .access = {.array = first.access.array, .stride = first.access.stride},
                          .where = cell.where});
}

Node atomic(const Cell& cell, Atomic kind, Scope scope, Parts operands) {
  Trace& trace = Trace::current();
  ir::Builder& builder = trace.builder();
  auto operand = operands.begin();
  ir::Id old = 0;
  for (const Run& run : runs_of(trace, cell)) {
    std::vector ids{trace.value_of(cell.index)};
    const auto end = kind == Atomic::add ? operand + run.access.width : operands.end();
    while (operand != end) ids.push_back(trace.value_of(**operand++));
    const bool in_group = builder.kernel().arrays[run.access.array].role == Role::shared;
    old = builder.append({.op = Op::atomic,
                          .type = run.type,
                          .operands = ids,
                          .access = run.access,
                          .atomic = kind,
                          .scope = in_group ? Scope::group : scope,
                          .where = cell.where});
  }
  return trace.handle(old);
}

}  // namespace sennit::detail
