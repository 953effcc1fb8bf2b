#include <algorithm>
#include <map>

#include "ir/builder.hpp"
#include "ir/ranges.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

/// The clamps, remainders and comparisons by which a loop over an item's neighbours keeps within an edge. The
/// neighbour moves one way as the loop goes on, so it is inside in all rounds if it is in the first and the
/// last.
class Edges {
public:
  Edges(const Kernel& kernel, const std::vector<Range>& ranges, const std::vector<bool>& is_shared, Id loop)
      : kernel_(kernel),
        ranges_(ranges),
        is_shared_(is_shared),
        is_fixed_(find_invariants(kernel, loop)),
        loop_(loop) {
    moving_[loop] = false;
    walk(kernel, kernel[loop].body, [&](Id id) { classify(id); });
  }

  /// A test of the end alone guards a tile, which `unguard_tiles` sees to.
  bool has_lower_edge() const {
    return std::ranges::any_of(edges_, [](const auto& entry) { return entry.second.is_lower; });
  }

  Id all_inside(Rewriter& out) const {
    const Instruction& loop = kernel_[loop_];
    Id all = out.constant(Scalar::boolean, 1);
    for (const Id round :
         {out.mapped(loop.operands[0]), out.apply(Op::sub, out.mapped(loop.operands[1]), 1)}) {
      out.map(loop_, round);
      const auto then = [&](Id old) { return out.recompute(old, [&](Id id) { return id <= loop_; }); };
      for (const auto& [id, edge] : edges_) {
        const Id value = then(id);
        const Id inside = kernel_[id].type != Scalar::boolean
                              ? out.apply(Op::eq, {value, unchanged(out, id, then)})
                          : edge.holds_inside() ? value
                                                : out.apply(Op::bit_not, {value});
        all = out.apply(Op::bit_and, {all, inside});
      }
    }
    return all;
  }

  /// What stands for an instruction, if it is one of them.
  std::optional<Id> inside(Rewriter& out, Id id) const {
    const auto edge = edges_.find(id);
    if (edge == edges_.end()) return std::nullopt;
    return kernel_[id].type == Scalar::boolean ? out.constant(Scalar::boolean, edge->second.holds_inside())
                                               : unchanged(out, id, [&](Id old) { return out.mapped(old); });
  }

private:
  struct Edge {
    /// Which operand the neighbour is.
    int side;
    bool is_lower;

    /// What `<` or `<=` gives.
    bool holds_inside() const { return (side == 1) == is_lower; }
  };

  /// What a clamp or a remainder gives inside the edges. That of `(k + n) % n` is k.
  Id unchanged(Rewriter& out, Id id, const std::function<Id(Id)>& value_of) const {
    const Instruction& each = kernel_[id];
    const Id neighbour = value_of(each.operands[edges_.at(id).side]);
    return each.op == Op::rem ? out.apply(Op::sub, {neighbour, value_of(each.operands[1])}) : neighbour;
  }

  bool has_term(Id sum, Id term, int depth = 4) const {
    const Instruction& each = kernel_[sum];
    if (sum == term || depth == 0 || (each.op != Op::add && each.op != Op::sub)) return sum == term;
    return has_term(each.operands[0], term, depth - 1) ||
           (each.op == Op::add && has_term(each.operands[1], term, depth - 1));
  }

  void classify(Id id) {
    constexpr int widest_rim = 8;
    const Instruction& each = kernel_[id];
    if (!is_pure(each.op) || each.operands.size() > 2) return;
    const int side = moving_.contains(each.operands[0]) ? 0 : 1;
    const Id other = side == 0 ? each.operands.back() : each.operands[0];
    const auto moving = moving_.find(side == 0 ? each.operands[0] : each.operands.back());
    if (moving == moving_.end()) return;
    if (each.op == Op::cast && is_integer(each.type) && ranges_[id].exact) moving_[id] = moving->second;
    if (!is_fixed_[other]) return;

    if ((each.op == Op::add || each.op == Op::sub || each.op == Op::mul) && ranges_[id].exact)
      moving_[id] = moving->second || !is_shared_[other];
    if (!moving->second || !is_shared_[other]) return;
    if (each.op == Op::min || each.op == Op::max) {
      edges_[id] = {side, each.op == Op::max};
      moving_[id] = true;
    } else if (each.op == Op::rem && side == 0 && has_term(each.operands[0], other)) {
      edges_[id] = {side, true};
      moving_[id] = true;
    } else if (each.op == Op::lt || each.op == Op::le) {
      edges_[id] = {side, ranges_[other].within(-widest_rim, widest_rim)};
    }
  }

  const Kernel& kernel_;
  const std::vector<Range>& ranges_;
  /// Whether a value is the same for all items, and whether for all rounds.
  const std::vector<bool>& is_shared_;
  const std::vector<bool> is_fixed_;
  const Id loop_;
  /// The values that only rise or only fall from round to round, and whether each is an item's own.
  std::map<Id, bool> moving_;
  std::map<Id, Edge> edges_;
};

bool is_short_inner_loop(const Kernel& kernel, const Instruction& loop) {
  constexpr int largest_body = 400;
  if (loop.op != Op::loop || loop.operands.empty()) return false;
  int size = 0;
  walk(kernel, loop.body, [&](Id id) { size += kernel[id].op == Op::loop ? largest_body : 1; });
  return size < largest_body;
}

}  // namespace

Kernel unguard_loops(const Kernel& kernel) {
  const std::vector<Range> ranges = find_ranges(kernel);
  std::vector<bool> is_shared;
  const Edges* passed = nullptr;
  return number_values(rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    if (passed != nullptr) return passed->inside(out, old);
    if (kernel[old].op == Op::phase) {
      is_shared = find_invariants(kernel, old);
      const Id phase = out.copy(old);
      is_shared.clear();
      return phase;
    }
    if (is_shared.empty() || !is_short_inner_loop(kernel, kernel[old])) return std::nullopt;
    const Edges edges(kernel, ranges, is_shared, old);
    if (!edges.has_lower_edge()) return std::nullopt;

    // The loop as written is right for all items, so one at an edge takes its whole vector there.
    const Id is_at_edge = out.apply(Op::bit_not, {edges.all_inside(out)});
    out.open({.op = Op::branch,
              .operands = {out.apply(Op::any_in_lockstep, {is_at_edge})},
              .immediate = rarely_taken});
    out.copy(old);
    out.open_otherwise();
    passed = &edges;
    out.copy(old);
    passed = nullptr;
    out.close();
    return old;
  }));
}

}  // namespace sennit::passes
