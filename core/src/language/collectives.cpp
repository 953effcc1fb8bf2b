// Records the operations of a whole group.

#include <fmt/core.h>

#include "ir/collective.hpp"
#include "language/trace.hpp"

namespace sennit::detail {
namespace {

ir::Instruction instruction_for(ir::Collective collective, const Shape& shape, Where where) {
  collective.fields.assign(shape.fields.begin(), shape.fields.end());
  return {.op = Op::collective,
          .where = where,
          .collective = std::make_shared<const ir::Collective>(std::move(collective))};
}

}  // namespace

void open_collective(CollectiveKind kind, const ArrayId* values, const Shape& shape, Parts left, Parts right,
                     Where where) {
  Trace& trace = Trace::current();
  const int array = values != nullptr ? trace.array_of(*values) : -1;
  ir::Instruction instruction = instruction_for({.kind = kind, .from = array, .to = array}, shape, where);
  for (const Parts side : {left, right}) {
    for (const Node* variable : side) instruction.operands.push_back(trace.id_of(*variable));
  }
  trace.open(std::move(instruction));
}

ArrayId exchange(const ArrayId& values, const ArrayId* lanes, int width, Where where) {
  Trace& trace = Trace::current();
  const int from = trace.array_of(values);
  const Shape shape = trace.shape_of(from);
  ArrayId result =
      declare_array(Role::per_item, lanes != nullptr ? shape : shape_of<u64>, "own", count_of(values), where);
  trace.builder().append(
      instruction_for({.kind = lanes != nullptr ? CollectiveKind::shuffle : CollectiveKind::ballot,
                       .from = from,
                       .to = trace.array_of(result),
                       .lanes = lanes != nullptr ? trace.array_of(*lanes) : -1,
                       .width = width},
                      shape, where));
  return result;
}

int count_of(const ArrayId& array) {
  Trace& trace = Trace::current();
  return static_cast<int>(trace.builder().kernel().arrays[trace.array_of(array)].count);
}

void require_same_count(const ArrayId& values, const ArrayId& flags, Where where) {
  if (count_of(values) == count_of(flags)) return;
  Trace& trace = Trace::current();
  trace.note(where);
  trace.fail(
      fmt::format("g.compact is given {} values an item and {} flags; it needs one flag for each value",
                  count_of(values), count_of(flags)));
}

}  // namespace sennit::detail
