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

/// Whether a value can be worked out from those at hand alone.
bool is_formula(const Kernel& kernel, Id id, const std::function<bool(Id)>& is_at_hand, int depth = 0) {
  const Instruction& each = kernel[id];
  return is_at_hand(id) || is_leaf(each.op) ||
         ((is_pure(each.op) || each.op == Op::bound) && depth < 12 &&
          std::ranges::all_of(
              each.operands, [&](Id operand) { return is_formula(kernel, operand, is_at_hand, depth + 1); }));
}

bool takes_long(const Instruction& each) {
  return is_float(each.type) && (is_elementary(each.op) || each.op == Op::div || each.op == Op::sqrt);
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
        } else if (anchor_ && can_move &&
                   is_formula(source, each.operands[0], [&](Id part) { return part == phase; }) &&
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

/// Gives each item of a `for_each` without branches more indices, at equal distances. Each run of items
/// shares one stretch of them.
Kernel in_batches(const Kernel& kernel, std::size_t count) {
  constexpr i64 run = 256;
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
    const Id items = out.append({Op::extent, Scalar::i64});
    out.phase(items, [&](Id item) {
      const Id start = out.apply(Op::bit_and, item, -run);
      const Id apart = out.apply(Op::min, out.apply(Op::sub, {items, start}), run);
      const Id first = out.apply(Op::add, {item, out.apply(Op::mul, start, batch_size - 1)});
      Id index = first;
      for (int turn = 0; turn < batch_size; ++turn) {
        out.map(old, exists ? out.select(*exists, index, first) : first);
        out.copy(each.body);
        index = out.apply(Op::add, {index, apart});
        exists = out.apply(Op::lt, {index, all});
      }
    });
    return old;
  });
}

/// An exact root or quotient has a branch, across which a GPU's compiler moves no load. So a loop that only
/// reads takes several rounds at a time, and makes their loads first.
class RoundsAhead {
public:
  explicit RoundsAhead(const Kernel& source)
      : source_(source), nesting_(source), out_(source, [this](Rewriter&, Id old) { return replace(old); }) {}

  Kernel run() {
    out_.copy(source_.body);
    return out_.finish();
  }

private:
  static constexpr int rounds = 4;

  bool is_worth_it(Id id) const {
    constexpr int longest = 160;
    const Instruction& loop = source_[id];
    if (loop.op != Op::loop || loop.operands.empty() || loop.immediate != 0 ||
        integer_of(source_, loop.operands[0]) != 0 || integer_of(source_, loop.operands[2]) != 1 ||
        short_rounds_of(source_, id))
      return false;
    int length = 0;
    const auto is_in_the_way = [&](const Instruction& each) {
      using enum Op;
      return ++length > longest ||
             !(is_leaf(each.op) || is_pure(each.op) ||
               std::set{variable, get, set, load, extract, bound, branch}.contains(each.op));
    };
    return !any_of(source_, loop.body, is_in_the_way) && any_of(source_, loop.body, takes_long);
  }

  std::optional<Id> replace(Id old) {
    if (const auto loaded = loaded_.find({turn_, old}); loaded != loaded_.end()) return loaded->second;
    if (!is_worth_it(old)) return std::nullopt;
    const Instruction& loop = source_[old];
    const auto is_at_hand = [&](Id id) { return id == old || !nesting_.is_inside(id, old); };
    std::vector<Id> early;
    int bytes = 0;
    for (const Id id : loop.body) {
      const Instruction& each = source_[id];
      if (each.op == Op::load && source_.array_of(each).role == Role::in &&
          is_formula(source_, each.operands[0], is_at_hand) &&
          (bytes += bytes_accessed(each)) <= most_early_bytes)
        early.push_back(id);
    }
    if (early.empty()) return std::nullopt;

    const Id zero = out_.mapped(loop.operands[0]);
    const Id end = out_.mapped(loop.operands[1]);
    const Id has_threads = out_.append({Op::has_threads, Scalar::boolean});
    const Id whole =
        out_.select(has_threads, out_.apply(Op::bit_and, out_.apply(Op::max, end, 0), -rounds), zero);
    out_.branch(has_threads, [&] {
      out_.loop(zero, whole, out_.number(loop.type, rounds), [&](Id first) {
        for (int turn = 0; turn < rounds; ++turn) {
          out_.map(old, out_.apply(Op::add, first, turn));
          for (const Id id : early) {
            Instruction load = source_[id];
            load.operands[0] = out_.recompute(load.operands[0], is_at_hand);
            loaded_[{turn, id}] = out_.append(std::move(load));
          }
        }
        for (turn_ = 0; turn_ < rounds; ++turn_) {
          out_.map(old, out_.apply(Op::add, first, turn_));
          out_.copy(loop.body);
        }
      });
    });
    loaded_.clear();
    out_.loop(whole, end, out_.mapped(loop.operands[2]), [&](Id counter) {
      out_.map(old, counter);
      out_.copy(loop.body);
    });
    return old;
  }

  const Kernel& source_;
  const Nesting nesting_;
  Rewriter out_;
  /// By the round among those that are taken together, and the source's load.
  std::map<std::pair<int, Id>, Id> loaded_;
  int turn_ = 0;
};

}  // namespace

bool waits_for_memory(const Kernel& kernel) {
  return kernel.is_for_each() && any_of(kernel, kernel.body, takes_long);
}

Kernel load_rounds_ahead(const Kernel& kernel) { return RoundsAhead(kernel).run(); }

Kernel hide_latency(const Kernel& kernel, const std::set<int>& shadows, std::optional<std::size_t> count) {
  Kernel waiting = clear_after_loads(kernel);
  if (count) waiting = in_batches(waiting, *count);
  if ((kernel.is_for_each() && !waits_for_memory(kernel)) || has_prefix(kernel) ||
      kernel.per_item_bytes() > max_per_item_bytes / 2)
    return waiting;
  return EarlyLoads(waiting, shadows).run();
}

}  // namespace sennit::derivatives
