// Records each operation on tiles as the phase that defines it.

#include <fmt/core.h>

#include "ir/tile.hpp"
#include "language/trace.hpp"
#include "sennit/tile.hpp"

namespace sennit::detail {
namespace {

using ir::Id;
using ir::max_tile_side;
using ir::TileOperation;

std::string in_words(TileShape shape) { return fmt::format("{} by {}", shape.rows, shape.columns); }

/// The current trace, for an operation on tiles. Operators cannot tell their line, and keep the last one.
Trace& trace_for_tiles(Where where) {
  Trace& trace = Trace::current();
  if (where.line != 0) trace.note(where);
  if (trace.is_in_item())
    trace.fail(
        "a tile is used inside a phase, a for_each or a function. It belongs to a whole group: use it "
        "between phases");
  return trace;
}

TileShape shape_at(const ir::Builder& out, int tile) {
  const ir::Array& array = out.kernel().arrays[tile];
  return {static_cast<int>(array.count / array.tile_columns), array.tile_columns};
}

TileShape shape_at(const ir::Builder& out, const TileOperation::Operand& operand) {
  const TileShape shape = shape_at(out, operand.tile);
  return operand.is_transposed ? TileShape{shape.columns, shape.rows} : shape;
}

/// The phase of an operation, with an index for each element of its shape.
struct TilePhase {
  TilePhase(Trace& trace, const TileOperation& operation, std::vector<Id> window = {})
      : out(trace.builder()), where(trace.where()) {
    window.insert(window.begin(), out.number(Scalar::i32, operation.rows * operation.columns));
    index = trace.value_of(trace.open({.op = Op::phase,
                                       .type = Scalar::i32,
                                       .operands = std::move(window),
                                       .where = where,
                                       .tile = std::make_shared<const TileOperation>(operation)}));
    row = out.apply(Op::div, index, operation.columns);
    column = out.apply(Op::rem, index, operation.columns);
  }

  Id get(int tile, Id place) const {
    return out.load(access_to(out, tile), out.kernel().arrays[tile].scalar, place, where)[0];
  }
  Id get(const TileOperation::Operand& operand, Id i, Id j) const {
    if (operand.is_transposed) std::swap(i, j);
    return get(operand.tile,
               out.apply(Op::add, {out.apply(Op::mul, i, shape_at(out, operand.tile).columns), j}));
  }
  void set(int tile, Id value) const { out.store(access_to(out, tile), index, {value}, where); }

  /// Applies `step` to a value for each k from `begin` up to `end`.
  Id fold(Id value, int begin, int end, const std::function<Id(Id value, Id k)>& step) const {
    const Id held = out.variable(value);
    const Id first = out.number(Scalar::i32, begin);
    const Id last = out.number(Scalar::i32, end);
    out.loop(first, last, out.number(Scalar::i32, 1), [&](Id k) { out.set(held, step(out.get(held), k)); });
    return out.get(held);
  }

  ir::Builder& out;
  Where where;
  Id index;
  Id row;
  Id column;
};

ir::Factor factor_for(Scalar stored, bool is_bfloat16, Precision precision) {
  switch (stored) {
    case Scalar::u16: return is_bfloat16 ? ir::Factor::bfloat16 : ir::Factor::half;
    case Scalar::i8: return ir::Factor::i8;
    case Scalar::f32: return precision == Precision::tf32 ? ir::Factor::tf32 : ir::Factor::f32;
    default: return ir::Factor::f64;
  }
}

/// The operands of a Window. An index before the last two that is out of range leaves the matrix no rows.
std::vector<Id> window_of(Trace& trace, std::span<const TileAxis> axes) {
  ir::Builder& out = trace.builder();
  std::vector<Id> window{out.number(Scalar::i64, 0)};
  for (const TileAxis& axis : axes.last(2)) {
    for (const Node* node : {&axis.first, &axis.extent, &axis.stride})
      window.push_back(out.cast(Scalar::i64, trace.value_of(*node)));
  }
  for (const TileAxis& axis : axes.first(axes.size() - 2)) {
    const Id index = out.cast(Scalar::i64, trace.value_of(axis.first));
    const Id zero = out.number(Scalar::i64, 0);
    const Id is_natural = out.apply(Op::le, {zero, index});
    const Id is_inside =
        out.apply(Op::bit_and, {is_natural, out.apply(Op::lt, {index, trace.value_of(axis.extent)})});
    window[0] = out.apply(Op::add, {window[0], out.apply(Op::mul, {index, trace.value_of(axis.stride)})});
    window[2] = out.select(is_inside, window[2], zero);
    window.push_back(index);
  }
  return window;
}

std::vector<ir::ViewAxis> parameters_of(Trace& trace, std::span<const TileAxis> axes) {
  const auto parameter_of = [&](const Node& node) {
    const ir::Instruction& leaf = trace.builder()[trace.value_of(node)];
    return leaf.op == Op::parameter ? std::optional<int>(leaf.immediate) : std::nullopt;
  };
  std::vector<ir::ViewAxis> found;
  for (const TileAxis& axis : axes)
    found.push_back({parameter_of(axis.extent).value(), parameter_of(axis.stride)});
  return found;
}

}  // namespace

TileShape shape_of_tile(const ArrayId& tile) {
  Trace& trace = Trace::current();
  return shape_at(trace.builder(), trace.array_of(tile));
}

TileShape common_shape(std::initializer_list<TileShape> shapes, bool is_in_place, Where where) {
  const Trace& trace = trace_for_tiles(where);
  TileShape common = *shapes.begin();
  for (const TileShape shape : shapes) {
    const auto meet = [&](int& known, int given) {
      if (known == 1 && !is_in_place) known = given;
      return given == known || given == 1;
    };
    if (meet(common.rows, shape.rows) && meet(common.columns, shape.columns)) continue;
    trace.fail(fmt::format(
        "a tile of {} meets one of {}, element by element. They must have one shape, but for a single row or "
        "column, which is repeated unless it is assigned to",
        in_words(*shapes.begin()), in_words(shape)));
  }
  return common;
}

ArrayId declare_tile(const Shape& element, TileShape shape, Where where) {
  Trace& trace = trace_for_tiles(where);
  if (std::min(shape.rows, shape.columns) < 1 || std::max(shape.rows, shape.columns) > max_tile_side)
    trace.fail(fmt::format("a tile is {}, and each side must be 1 to {}", in_words(shape), max_tile_side));
  ArrayId tile = declare_array(Role::shared, element, "tile", i64{shape.rows} * shape.columns, trace.where());
  trace.builder().kernel().arrays.back().tile_columns = shape.columns;
  return tile;
}

std::array<Node, 2> open_elements(TileShape shape, const ArrayId* made, Where where) {
  Trace& trace = trace_for_tiles(where);
  const TilePhase phase(trace, {TileOperation::Kind::elements, shape.rows, shape.columns,
                                made != nullptr ? trace.array_of(*made) : -1, made != nullptr});
  return {trace.handle(phase.row), trace.handle(phase.column)};
}

Cell element_of(const ArrayId& tile, Where where) {
  Trace& trace = Trace::current();
  ir::Builder& out = trace.builder();
  const Id phase = out.regions().back();
  const TileOperation& operation = *out[phase].tile;
  const TileShape shape = shape_of_tile(tile);
  const Id place = shape == TileShape{operation.rows, operation.columns} ? phase
                   : shape == TileShape{1, 1}
                       ? out.number(Scalar::i32, 0)
                       : out.apply(shape.columns == 1 ? Op::div : Op::rem, phase, operation.columns);
  return {tile, trace.handle(place), where.line != 0 ? where : trace.where()};
}

void move_tile(const ArrayId& tile, const ArrayId& buffer, std::span<const TileAxis> axes, bool stores,
               Where where) {
  Trace& trace = trace_for_tiles(where);
  const int array = trace.array_of(tile);
  const auto [rows, columns] = shape_of_tile(tile);
  const TileOperation move{.kind = stores ? TileOperation::Kind::store : TileOperation::Kind::load,
                           .rows = rows,
                           .columns = columns,
                           .result = stores ? -1 : array,
                           .makes_result = !stores,
                           .left = {stores ? array : -1},
                           .buffer = trace.array_of(buffer),
                           .axes = parameters_of(trace, axes)};
  const std::vector<Id> operands = window_of(trace, axes);
  const ir::Window window = ir::Window::of(operands);
  const TilePhase phase(trace, move, operands);
  if (stores) {
    window.store(phase.out, move.buffer, phase.row, phase.column, phase.get(array, phase.index), where);
    trace.note_write({.array = move.buffer, .index = phase.index, .where = where, .run = 0}, 0, 1);
  } else {
    phase.set(array, window.load(phase.out, move.buffer, phase.row, phase.column, where));
  }
  trace.close();
}

void transpose_tile(const ArrayId& from, const ArrayId& to, Where where) {
  Trace& trace = trace_for_tiles(where);
  const auto [rows, columns] = shape_of_tile(to);
  const TileOperation copy{TileOperation::Kind::transpose, rows, columns, trace.array_of(to), true,
                           {trace.array_of(from), true}};
  const TilePhase phase(trace, copy);
  phase.set(copy.result, phase.get(copy.left, phase.row, phase.column));
  trace.close();
}

void add_tile_product(const ArrayId& sum, const TileFactor& left, const TileFactor& right, bool is_bfloat16,
                      Precision precision, Where where) {
  Trace& trace = trace_for_tiles(where);
  ir::Builder& out = trace.builder();
  const TileShape shape = shape_of_tile(sum);
  TileOperation product{.kind = TileOperation::Kind::product,
                        .rows = shape.rows,
                        .columns = shape.columns,
                        .result = trace.array_of(sum),
                        .left = {trace.array_of(left.tile), left.is_transposed},
                        .right = {trace.array_of(right.tile), right.is_transposed}};
  const TileShape a = shape_at(out, product.left);
  const TileShape b = shape_at(out, product.right);
  if (a.columns != b.rows || shape != TileShape{a.rows, b.columns}) {
    trace.fail(
        fmt::format("the product of tiles of {} and {} is added to one of {}; the shapes must be m by k, k "
                    "by n, and m by n",
                    in_words(a), in_words(b), in_words(shape)));
  }
  if (product.result == product.left.tile || product.result == product.right.tile)
    trace.fail("a product is added to one of its own factors; multiply a copy");
  product.depth = a.columns;
  product.factor = factor_for(out.kernel().arrays[product.left.tile].scalar, is_bfloat16, precision);

  const TilePhase phase(trace, product);
  const auto add_term = [&](Id total, Id k) {
    const Id x = widen_factor(out, product.factor, phase.get(product.left, phase.row, k));
    const Id y = widen_factor(out, product.factor, phase.get(product.right, k, phase.column));
    return multiply_add(out, x, y, total, false);
  };
  phase.set(product.result, phase.fold(phase.get(product.result, phase.index), 0, product.depth, add_term));
  trace.close();
}

void reduce_tile(const TileFactor& from, const ArrayId& to, Op combiner, Where where) {
  Trace& trace = trace_for_tiles(where);
  const auto [rows, columns] = shape_of_tile(to);
  TileOperation reduction{.kind = TileOperation::Kind::reduction,
                          .rows = rows,
                          .columns = columns,
                          .result = trace.array_of(to),
                          .makes_result = true,
                          .left = {trace.array_of(from.tile), from.is_transposed},
                          .combiner = combiner};
  reduction.depth = shape_at(trace.builder(), reduction.left).columns;
  const TilePhase phase(trace, reduction);
  const auto term = [&](Id k) { return phase.get(reduction.left, phase.index, k); };
  const auto take_in = [&](Id total, Id k) { return phase.out.apply(combiner, {total, term(k)}); };
  phase.set(reduction.result,
            phase.fold(term(phase.out.number(Scalar::i32, 0)), 1, reduction.depth, take_in));
  trace.close();
}

}  // namespace sennit::detail
