// An adjoint first repeats its kernel, and only then loads the gradients. A GPU's thread would wait for
// memory twice or more. And a store to where a load is still in flight stalls it for several times as long.

#include <algorithm>

#include "derivatives/sums/sums.hpp"

namespace sennit::derivatives {
namespace {

/// They stay in registers meanwhile.
constexpr int most_early_bytes = 64;

/// `zero` again, but only once `value` has arrived: no compiler sees through this. Even a NaN gives zero.
Id zero_after(Builder& out, Id value, Id zero) {
  return out.apply(Op::min, {out.apply(Op::abs, {out.cast(out.type_of(zero), value)}), zero});
}

/// Moves loads from shadows to beside the first load of an input, whose value then waits for them. Otherwise
/// a compiler would move them back to where they are used.
class EarlyLoads {
public:
  EarlyLoads(const Kernel& source, const std::set<int>& shadows)
      : source_(source), out_(source, [this](Rewriter&, Id old) { return replace(old); }) {
    int bytes = 0;
    for (const Id phase : source.body) {
      if (source[phase].op != Op::phase ||
          (!source.is_for_each() && integer_of(source, source[phase].operands[0]) != source.group_size))
        continue;
      for (const Id id : source[phase].body) {
        const Instruction& each = source[id];
        if (each.op != Op::load || !is_float(each.type) || !source.array_of(each).is_buffer()) continue;
        const bool is_input = source.array_of(each).is_read_only() && !shadows.contains(each.access.array);
        const bool can_move = shadows.contains(each.access.array) || (is_input && source.is_for_each());
        if (is_input && !anchor_) {
          anchor_ = id;
        } else if (anchor_ && can_move && is_formula(each.operands[0], phase) &&
                   (bytes += bytes_accessed(each)) <= most_early_bytes) {
          early_[id] = phase;
        }
      }
    }
  }

  Kernel run() {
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

  std::vector<Id> load(Id old) {
    const Instruction each = out_.translated(old);
    return out_.load(each.access, each.type, each.operands[0], each.where);
  }

  /// Returns a zero that comes after them all.
  Id load_all(Scalar type) {
    const Id item = out_.regions().front();
    Id zero = out_.number(type, 0);
    for (const auto& [old, phase] : early_) {
      const Instruction& each = source_[old];
      const Id its_phase = phase;
      out_.map(phase, out_.cast(source_[phase].type, item));
      const Id index = out_.recompute(each.operands[0], [&](Id id) { return id == its_phase; });
      const std::vector<Id> values = out_.load(each.access, each.type, index, each.where);
      Access& held = held_[old] = out_.declare(Role::per_item, "early", each.type, each.access.width);
      out_.kernel().arrays.back().is_local = source_.is_for_each();
      held.width = each.access.width;
      out_.store(held, out_.number(Scalar::i32, 0), values);
      zero = zero_after(out_, values[0], zero);
    }
    return zero;
  }

  /// A CPU runs each phase as a loop, and gains nothing.
  std::vector<Id> choose(Id old, const std::function<std::vector<Id>()>& with_threads) {
    std::vector<Id> values(source_[old].access.width);
    for (Id& value : values) value = out_.variable(out_.number(source_[old].type, 0));
    const auto assign = [&](const std::vector<Id>& chosen) {
      for (std::size_t i = 0; i < values.size(); ++i) out_.set(values[i], chosen[i]);
    };
    out_.open({.op = Op::branch, .operands = {out_.append({Op::has_threads, Scalar::boolean})}});
    assign(with_threads());
    out_.open_otherwise();
    assign(load(old));
    out_.close();
    for (Id& value : values) value = out_.get(value);
    return values;
  }

  std::optional<Id> replace(Id old) {
    const Instruction& each = source_[old];
    if (each.op == Op::extract && values_.contains(each.operands[0]))
      return values_[each.operands[0]][each.immediate];
    if (early_.empty() || (old != anchor_ && !early_.contains(old))) return std::nullopt;
    values_[old] = choose(old, [&] {
      if (old != anchor_) return out_.load(held_.at(old), each.type, out_.number(Scalar::i32, 0));
      std::vector<Id> values = load(old);
      const Id zero = load_all(each.type);
      for (Id& value : values) value = out_.apply(Op::sub, {value, zero});
      return values;
    });
    return values_[old][0];
  }

  const Kernel& source_;
  Rewriter out_;
  std::optional<Id> anchor_;
  /// The loads that move, each with its phase.
  std::map<Id, Id> early_;
  std::map<Id, Access> held_;
  std::map<Id, std::vector<Id>> values_;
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
    store.operands[1] = out.select(out.append({Op::has_threads, Scalar::boolean}),
                                   zero_after(out, loaded, store.operands[1]), store.operands[1]);
    return out.append(std::move(store));
  });
}

/// Gives each item of a `for_each` without branches more indices, at equal distances.
Kernel in_batches(const Kernel& kernel, std::size_t count) {
  std::optional<Id> exists;
  return rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    const Instruction& each = kernel[old];
    if (each.op == Op::extent)
      return out.append({.op = Op::parameter, .type = Scalar::i64, .immediate = count});
    if (exists && each.op == Op::store) {
      out.branch(*exists, [&] { out.copy(old); });
      return old;
    }
    if (each.op != Op::phase) return std::nullopt;
    const Id all = out.mapped(each.operands[0]);
    const Id distance = out.append({Op::extent, Scalar::i64});
    out.phase(distance, [&](Id first) {
      Id index = first;
      for (int turn = 0; turn < batch_size; ++turn) {
        out.map(old, exists ? out.select(*exists, index, first) : first);
        out.copy(each.body);
        index = out.apply(Op::add, {index, distance});
        exists = out.apply(Op::lt, {index, all});
      }
    });
    return old;
  });
}

}  // namespace

bool waits_for_memory(const Kernel& kernel) {
  return kernel.is_for_each() && any_of(kernel, kernel.body, [](const Instruction& each) {
           return is_float(each.type) &&
                  (is_elementary(each.op) || each.op == Op::div || each.op == Op::sqrt);
         });
}

Kernel hide_latency(const Kernel& kernel, const std::set<int>& shadows, std::optional<std::size_t> count) {
  Kernel waiting = clear_after_loads(kernel);
  if (count) waiting = in_batches(waiting, *count);
  if ((kernel.is_for_each() && !waits_for_memory(kernel)) || has_prefix(kernel) ||
      kernel.per_item_bytes() > max_per_item_bytes / 2)
    return waiting;
  return EarlyLoads(waiting, shadows).run();
}

}  // namespace sennit::derivatives
