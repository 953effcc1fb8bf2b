#include <map>

#include "ir/builder.hpp"
#include "passes/passes.hpp"
#include "passes/vectors/lanes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

class Hoisting {
public:
  explicit Hoisting(const Kernel& kernel)
      : kernel_(kernel),
        ranges_(find_ranges(kernel)),
        out_(kernel, [this](Rewriter&, Id old) { return replace(old); }) {}

  Kernel run() {
    out_.copy(kernel_.body);
    return out_.finish();
  }

private:
  std::optional<Id> replace(Id old) {
    const Instruction& each = kernel_[old];
    if (hoisted_.contains(old)) return hoisted_[old].front();
    if (each.op == Op::extract && hoisted_.contains(each.operands[0]))
      return hoisted_[each.operands[0]][each.immediate];
    if (each.op == Op::phase) {
      lanes_.emplace(kernel_, ranges_, old, usual_lanes);
      const Id phase = out_.copy(old);
      lanes_.reset();
      return phase;
    }
    if (each.op == Op::loop && lanes_) hoist_from(each.body, old, find_invariants(kernel_, old));
    return std::nullopt;
  }

  void hoist_from(const Block& block, Id loop, const std::vector<bool>& is_fixed) {
    constexpr std::size_t most = 16;
    for (const Id id : block) {
      const Instruction& each = kernel_[id];
      if (each.op != Op::branch || each.immediate != rarely_taken) hoist_from(each.body, loop, is_fixed);
      hoist_from(each.otherwise, loop, is_fixed);
      if (each.op != Op::load || hoisted_.contains(id) || hoisted_.size() >= most) continue;
      const Array& array = kernel_.array_of(each);
      const bool is_masked = lanes_->depth(id) > lanes_->depth(loop) && !lanes_->is_uniform(id);
      const bool is_in_element = each.access.stride == array.element_bytes &&
                                 each.access.offset + bytes_accessed(each) <= array.element_bytes;
      if (is_masked && array.role == Role::in && is_in_element && is_fixed[each.operands[0]]) hoist(id, loop);
    }
  }

  /// The loop may never have come to it, so the index may be anything.
  void hoist(Id old, Id loop) {
    const Instruction& load = kernel_[old];
    const Id index = out_.recompute(load.operands[0], [&](Id id) { return id < loop; });
    const Id place = out_.cast(Scalar::i64, index);
    const Id size =
        out_.append({.op = Op::size, .type = Scalar::i64, .access = {.array = load.access.array}});
    const Id is_inside = out_.apply(Op::bit_and, {out_.apply(Op::le, {out_.number(Scalar::i64, 0), place}),
                                                  out_.apply(Op::lt, {place, size})});
    std::vector<Id> fields(load.access.width);
    for (Id& field : fields) field = out_.variable(out_.number(load.type, 0));
    out_.branch(is_inside, [&] {
      const std::vector<Id> values = out_.load(load.access, load.type, index, load.where);
      for (std::size_t k = 0; k < values.size(); ++k) out_.set(fields[k], values[k]);
    });
    for (Id& field : fields) field = out_.get(field);
    hoisted_[old] = fields;
  }

  const Kernel& kernel_;
  const std::vector<Range> ranges_;
  Rewriter out_;
  std::optional<PhaseLanes> lanes_;
  /// The scalars of each load.
  std::map<Id, std::vector<Id>> hoisted_;
};

}  // namespace

Kernel hoist_loads(const Kernel& kernel) { return Hoisting(kernel).run(); }

}  // namespace sennit::passes
