// Going back through `top = max(top, x[k])` would need `top` as it was in each round, and so checkpoints. But
// only one round matters. So the repetition runs twice: first without derivatives, to find that round, and
// then as a sum, in which all other rounds add nothing.

#include <algorithm>

#include "derivatives/structure.hpp"

namespace sennit::derivatives {
namespace {

/// The one effect of a loop or a phase, if that is to keep a running minimum or maximum of floats.
std::optional<Update> running_extreme(const Kernel& kernel, const std::vector<int>& uses, Id region) {
  const Instruction& each = kernel[region];
  if ((each.op != Op::phase && (each.op != Op::loop || each.operands.empty())) || has_exit(kernel, each.body))
    return std::nullopt;
  std::vector<Id> effects;
  walk(kernel, each.body, [&](Id id) {
    const Instruction& inner = kernel[id];
    if (is_write(inner) || inner.op == Op::phase || inner.op == Op::collective ||
        (inner.op == Op::set && inner.operands[0] < region))
      effects.push_back(id);
  });
  if (effects.size() != 1) return std::nullopt;
  const auto update = update_by(kernel, uses, region, effects[0]);
  if (!update || (kernel[update->result].op != Op::min && kernel[update->result].op != Op::max) ||
      kernel[update->result].operands[0] != update->old ||
      (each.op == Op::phase) != (kernel[effects[0]].op == Op::store))
    return std::nullopt;
  const std::vector<Id> around = Nesting(kernel).around(effects[0]);
  const auto is_branch = [&](Id id) { return kernel[id].op == Op::branch; };
  const bool has_fixed_cell =
      each.op == Op::loop || kernel[kernel[effects[0]].operands[0]].op == Op::constant;
  return has_fixed_cell && std::all_of(around.begin(), std::ranges::find(around, region), is_branch)
             ? update
             : std::nullopt;
}

class ExtremeSettling {
public:
  ExtremeSettling(const Kernel& source, const Activity& activity)
      : source_(source),
        activity_(activity),
        out_(source, [this](Rewriter&, Id old) { return replace(old); }) {}

  Kernel run() {
    out_.copy(source_.body);
    return out_.finish();
  }

private:
  /// A variable around a loop, or an element of a per-item array around a phase.
  struct Cell {
    std::function<Id()> get;
    std::function<void(Id)> set;
  };

  Cell element(const Access& access, Scalar type, Bits index) {
    return {[=, this] { return out_.load(access, type, out_.constant(Scalar::i32, index))[0]; },
            [=, this](Id value) { out_.store(access, out_.constant(Scalar::i32, index), {value}); }};
  }
  Cell in_variable(Id variable) {
    return {[=, this] { return out_.get(variable); }, [=, this](Id value) { out_.set(variable, value); }};
  }

  std::optional<Id> replace(Id old) {
    if (update_ && old == update_->write) {
      step_();
      return old;
    }
    if (update_ && (old == update_->old || old == update_->result)) return old;
    const auto update = running_extreme(source_, uses_, old);
    if (update_ || !update || !activity_.values[update->result]) return std::nullopt;
    settle(old, *update);
    return old;
  }

  void settle(Id region, const Update& update) {
    const bool is_phase = source_[region].op == Op::phase;
    const Instruction& write = source_[update.write];
    const Instruction& extreme = source_[update.result];
    const auto declare = [&](Scalar type) {
      return is_phase ? element(out_.declare(Role::per_item, "extreme", type, 1), type, 0)
                      : in_variable(out_.variable(out_.number(type, 0)));
    };
    const auto once = [&](const std::function<void()>& body) {
      is_phase ? on_each_item(out_, [&](Id) { body(); }) : body();
    };
    const auto repeat = [&](const std::function<void(Id value, Id index)>& step) {
      update_ = update;
      step_ = [&] { step(out_.mapped(extreme.operands[1]), out_.mapped(region)); };
      out_.copy(region);
      update_.reset();
    };
    const auto constant = [&](Id value) {
      return with_derivative_of(out_, value, out_.number(write.type, 0));
    };
    const auto nothing = [&] { return out_.constant(write.type, float_bits(write.type, -0.0)); };

    const Cell own = is_phase ? element(write.access, write.type, source_[write.operands[0]].immediate)
                              : in_variable(out_.mapped(write.operands[0]));
    const Cell best = declare(write.type);
    // No round has the index at which the rounds end.
    const Cell winner = declare(source_[region].type);
    const Id nobody = out_.mapped(source_[region].operands[is_phase ? 0 : 1]);
    once([&] {
      best.set(constant(own.get()));
      winner.set(nobody);
    });
    repeat([&](Id value, Id index) {
      const Id before = best.get();
      const Id after = out_.apply(extreme.op, {before, constant(value)});
      best.set(after);
      winner.set(out_.select(out_.apply(Op::eq, {after, before}), winner.get(), index));
    });
    once([&] { own.set(out_.select(out_.apply(Op::eq, {winner.get(), nobody}), own.get(), nothing())); });
    repeat([&](Id value, Id index) {
      const Id term = out_.select(out_.apply(Op::eq, {winner.get(), index}), value, nothing());
      own.set(out_.apply(Op::add, {own.get(), term}));
    });
    // The value comes from the first run, which also knows that +0.0 is above -0.0.
    once([&] { own.set(with_derivative_of(out_, best.get(), own.get())); });
  }

  const Kernel& source_;
  const Activity& activity_;
  const std::vector<int> uses_ = count_uses(source_);
  Rewriter out_;
  /// While a repetition is copied: its update, and what stands in for that.
  std::optional<Update> update_;
  std::function<void()> step_;
};

}  // namespace

Kernel settle_extremes(const Kernel& kernel, const Activity& activity) {
  return ExtremeSettling(kernel, activity).run();
}

}  // namespace sennit::derivatives
