// What a grid's frame looks like is `open_grid`'s business. So this traces an empty grid kernel, to compare
// with and to copy from.

#include <algorithm>

#include "derivatives/sums/sums.hpp"
#include "passes/passes.hpp"

namespace sennit::derivatives {
namespace {

struct GridFrame {
  Kernel code;
  Id phase = 0;
  /// The branch that items outside the grid skip, and the stores of x, y and z in it.
  Id guard = 0;
  std::vector<Id> stores;
};

GridFrame trace_frame(int rank) {
  const auto plane = [](Val<i64> y, Val<i64> x, Out<i64> point) {
    point[0] = x;
    point[1] = y;
  };
  const auto space = [](Val<i64> z, Val<i64> y, Val<i64> x, Out<i64> point) {
    point[0] = x;
    point[1] = y;
    point[2] = z;
  };
  GridFrame frame{rank == 2 ? for_each_2d("frame", plane).state().code
                            : for_each_3d("frame", space).state().code};
  walk(frame.code, frame.code.body, [&](Id id) {
    const Op op = frame.code[id].op;
    if (op == Op::phase) frame.phase = id;
    if (op == Op::branch) frame.guard = id;
    if (op == Op::store) frame.stores.push_back(id);
  });
  return frame;
}

const GridFrame& frame_of(int rank) {
  static const std::array frames{trace_frame(2), trace_frame(3)};
  return frames.at(rank - 2);
}

/// Whether two values are worked out in the same way, each in its kernel.
bool is_same_formula(const Kernel& a, Id in_a, const Kernel& b, Id in_b) {
  const Instruction& one = a[in_a];
  const Instruction& other = b[in_b];
  if (one.op != other.op || one.type != other.type || one.immediate != other.immediate) return false;
  return (is_leaf(one.op) || is_pure(one.op) || one.op == Op::phase) &&
         std::ranges::equal(one.operands, other.operands,
                            [&](Id x, Id y) { return is_same_formula(a, x, b, y); });
}

std::optional<Kernel> try_without_frame(const Kernel& kernel, const GridFrame& frame) {
  const auto is = [&](Id id, Id model) { return is_same_formula(kernel, id, frame.code, model); };
  const auto phases = std::ranges::count_if(kernel.body, [&](Id id) { return is(id, frame.phase); });
  const auto formulas = std::ranges::count_if(
      kernel.body, [&](Id id) { return is_leaf(kernel[id].op) || is_pure(kernel[id].op); });
  if (phases != 1 || phases + formulas != std::ssize(kernel.body)) return std::nullopt;

  Kernel points = rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    if (is(old, frame.code[frame.guard].operands[0])) return out.constant(Scalar::boolean, 1);
    for (u64 d = 0; d < frame.stores.size(); ++d) {
      if (is(old, frame.code[frame.stores[d]].operands[1]))
        return out.append({.op = Op::parameter, .type = Scalar::i64, .immediate = d});
    }
    if (kernel[old].op != Op::phase) return std::nullopt;
    out.phase(out.append({Op::extent, Scalar::i64}), [&](Id index) {
      out.map(old, out.cast(kernel[old].type, index));
      out.copy(kernel[old].body);
    });
    return old;
  });
  points = passes::number_values(points);
  const std::vector<int> uses = count_uses(points);
  bool has_frame = false;
  walk(points, points.body, [&](Id id) {
    const Op op = points[id].op;
    has_frame |= op == Op::group_id || op == Op::has_threads || op == Op::merged_groups ||
                 (op == Op::phase && uses[id] > 0);
  });
  if (has_frame) return std::nullopt;
  points.group_size = 0;
  return points;
}

}  // namespace

Work without_frame(const Kernel& kernel) {
  if (kernel.is_for_each()) return {kernel, 1};
  // Only `open_grid` asks this, so nobody else's first parameters are mistaken for a point.
  if (!any_of(kernel, kernel.body, [](const Instruction& each) { return each.op == Op::has_threads; }))
    return {kernel, 0};
  for (const int rank : {2, 3}) {
    if (auto points = try_without_frame(kernel, frame_of(rank))) return {std::move(*points), rank};
  }
  return {kernel, 0};
}

Kernel with_frame(Kernel code, int rank, std::size_t first) {
  if (rank < 2) return code;
  const GridFrame& frame = frame_of(rank);
  const auto shift = static_cast<Id>(code.code.size());
  const auto shifted = [&](Block ids) {
    for (Id& id : ids) id += shift;
    return ids;
  };
  for (Instruction each : frame.code.code) {
    for (Block* ids : {&each.operands, &each.body, &each.otherwise}) *ids = shifted(*ids);
    if (each.op == Op::parameter) each.immediate += first;
    each.where = code.where;
    code.code.push_back(std::move(each));
  }
  const Block body = std::exchange(code.body, shifted(frame.code.body));
  code.group_size = frame.code.group_size;
  code.max_extent = frame.code.max_extent;

  return passes::remove_dead_code(rewrite(code, [&](Rewriter& out, Id old) -> std::optional<Id> {
    const Instruction& each = code[old];
    if (old == frame.stores.back() + shift) out.copy(body);
    if (old >= shift) return each.op == Op::store ? std::optional(old) : std::nullopt;
    if (each.op == Op::phase) out.copy(each.body);
    if (each.op == Op::phase || each.op == Op::extent) return old;
    if (each.op != Op::parameter || each.immediate < first || each.immediate >= first + rank)
      return std::nullopt;
    return out.mapped(code[frame.stores[each.immediate - first] + shift].operands[1]);
  }));
}

}  // namespace sennit::derivatives
