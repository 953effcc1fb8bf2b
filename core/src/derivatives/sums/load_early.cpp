// An adjoint first repeats its kernel, and only then loads the gradients. A GPU's thread would wait for
// memory twice or more. And a store to where a load is still in flight stalls it for several times as long.

#include <algorithm>

#include "derivatives/sums/sums.hpp"

namespace sennit::derivatives {
namespace {

/// They stay in registers meanwhile.
constexpr int most_early_bytes = 64;

class EarlyLoads {
public:
  EarlyLoads(const Kernel& source, const std::set<int>& unseen)
      : source_(source), out_(source, [this](Rewriter&, Id old) { return replace(old); }) {
    int bytes = 0;
    for (const Id phase : source.body) {
      if (source[phase].op != Op::phase ||
          (!source.is_for_each() && integer_of(source, source[phase].operands[0]) != source.group_size))
        continue;
      for (const Id id : source[phase].body) {
        const Instruction& each = source[id];
        if (!is_access(each.op) || !source.array_of(each).is_buffer() || !is_formula(each.operands[0], phase))
          continue;
        const bool can_move = source.array_of(each).is_read_only() || unseen.contains(each.access.array);
        if (each.op == Op::load && can_move && (bytes += bytes_accessed(each)) <= most_early_bytes)
          early_[id] = phase;
      }
    }
  }

  Kernel run() {
    if (source_.is_for_each()) {
      out_.copy(source_.body);
      return out_.finish();
    }
    // A CPU runs each phase as a loop, and gains nothing from more of them.
    has_threads_ = out_.append({Op::has_threads, Scalar::boolean});
    out_.branch(has_threads_, [&] { on_each_item(out_, [&](Id item) { hold_all(item); }); });
    out_.copy(source_.body);
    return out_.finish();
  }

private:
  bool is_formula(Id id, Id phase, int depth = 0) const {
    const Instruction& each = source_[id];
    return id == phase || is_leaf(each.op) ||
           ((is_pure(each.op) || each.op == Op::bound) && depth < 12 &&
            std::ranges::all_of(each.operands,
                                [&](Id operand) { return is_formula(operand, phase, depth + 1); }));
  }

  std::vector<Id> load_for(Id load, Id phase, Id item) {
    const Instruction& each = source_[load];
    out_.map(phase, out_.cast(source_[phase].type, item));
    const Id index = out_.recompute(each.operands[0], [&](Id id) { return id == phase; });
    return out_.load(each.access, each.type, index, each.where);
  }

  void hold_all(Id item) {
    for (const auto& [load, phase] : early_) {
      const int width = source_[load].access.width;
      Access& held = held_[load] = out_.declare(Role::per_item, "early", source_[load].type, width);
      held.width = width;
      out_.store(held, out_.number(Scalar::i32, 0), load_for(load, phase, item));
    }
  }

  std::vector<Id> take_held(Id load) {
    const Instruction copy = out_.translated(load);
    std::vector<Id> values(copy.access.width);
    for (Id& value : values) value = out_.variable(out_.number(copy.type, 0));
    const auto assign = [&](const std::vector<Id>& loaded) {
      for (std::size_t i = 0; i < values.size(); ++i) out_.set(values[i], loaded[i]);
    };
    out_.open({.op = Op::branch, .operands = {has_threads_}});
    assign(out_.load(held_.at(load), copy.type, out_.number(Scalar::i32, 0)));
    out_.open_otherwise();
    assign(out_.load(copy.access, copy.type, copy.operands[0], copy.where));
    out_.close();
    for (Id& value : values) value = out_.get(value);
    return values;
  }

  std::optional<Id> replace(Id old) {
    const Instruction& each = source_[old];
    if (each.op == Op::phase && source_.is_for_each()) {
      const Id index = out_.open(out_.translated(old));
      for (const auto& [load, phase] : early_) values_[load] = load_for(load, phase, index);
      out_.map(old, index);
      out_.copy(each.body);
      out_.close();
      return index;
    }
    if (held_.contains(old)) values_[old] = take_held(old);
    if (early_.contains(old)) return values_.at(old)[0];
    if (each.op == Op::extract && early_.contains(each.operands[0]))
      return values_.at(each.operands[0])[each.immediate];
    return std::nullopt;
  }

  const Kernel& source_;
  Rewriter out_;
  /// The loads that move, each with its phase.
  std::map<Id, Id> early_;
  std::map<Id, Access> held_;
  std::map<Id, std::vector<Id>> values_;
  Id has_threads_ = 0;
};

/// Makes the zeros that clear an element from what was just loaded there, so that the store waits for the
/// load.
Kernel clear_after_loads(const Kernel& kernel) {
  const Nesting nesting(kernel);
  std::map<std::tuple<int, Id, int, int>, Id> loads;
  return rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    const Instruction& each = kernel[old];
    if (!is_access(each.op) || !is_float(each.type) || !kernel.array_of(each).is_buffer())
      return std::nullopt;
    const std::tuple place{each.access.array, each.operands[0], each.access.stride, each.access.offset};
    if (each.op == Op::load) loads[place] = old;
    const auto load = loads.find(place);
    if (each.op != Op::store || load == loads.end() || kernel[load->second].type != each.type ||
        nesting.around(old) != nesting.around(load->second) || !nesting.leads_to(load->second, old) ||
        out.constant_of(out.mapped(each.operands[1])) != Bits{0})
      return std::nullopt;
    Id loaded = out.mapped(load->second);
    if (out[loaded].access.width > 1) loaded = out.append({Op::extract, each.type, {loaded}});
    Instruction store = out.translated(old);
    const Id zero = out.apply(Op::min, {out.apply(Op::abs, {loaded}), store.operands[1]});
    store.operands[1] = out.select(out.append({Op::has_threads, Scalar::boolean}), zero, store.operands[1]);
    return out.append(std::move(store));
  });
}

}  // namespace

Kernel load_early(const Kernel& kernel, const std::set<int>& unseen) {
  Kernel waiting = clear_after_loads(kernel);
  if (has_prefix(kernel) || kernel.per_item_bytes() > max_per_item_bytes / 2) return waiting;
  return EarlyLoads(waiting, unseen).run();
}

}  // namespace sennit::derivatives
