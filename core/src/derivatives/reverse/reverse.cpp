// The adjoint of a block repeats the block, and then visits its instructions from last to first. Plain values
// are still in scope then. Those inside a region are not, so the region's adjoint starts again from the state
// that the region started from.

#include "derivatives/reverse/reverse.hpp"

#include <algorithm>
#include <limits>

namespace sennit::derivatives {
namespace {

class Reversal {
public:
  Reversal(const Kernel& source, const Request& request, Checkpoints plan)
      : source_(source),
        activity_(find_activity(source, request)),
        plan_(plan),
        twins_(request.twins),
        out_(source, !request.is_final),
        shadows_(add_shadows(out_.kernel(), activity_, Derivative::adjoint, request)) {}

  Kernel run() {
    std::set<int> tiles;
    walk(source_, source_.body, [&](Id id) { tiles.insert(with_slopes(made_tile(source_[id]))); });
    for (int array = 0; array < std::ssize(source_.arrays); ++array) {
      if (source_.arrays[array].is_scratch() && !source_.arrays[array].is_local && !tiles.contains(array))
        declare_shadow(array);
    }
    reverse(source_.body);
    return out_.finish();
  }

private:
  int with_slopes(int array) const { return twins_.contains(array) ? twins_.at(array) : array; }

  void declare_shadow(int array) {
    if (activity_.arrays[array])
      shadows_.arrays[array] = out_.declare_zeros(array, "shadow of " + source_.arrays[array].label);
  }

  /// Adding to -0.0 changes no number, so that can be left out.
  Id empty_sum(Scalar type) { return out_.constant(type, float_bits(type, -0.0)); }
  Id new_sum(Scalar type) { return out_.variable(empty_sum(type)); }

  /// Adds to the gradient by a value or a variable.
  void add(Id old, Id term, bool is_surely_used = false) {
    if (!activity_.values[old]) return;
    term = out_.cast(source_[old].type, term);
    if (const auto sum = sums_.find(old); sum != sums_.end())
      return out_.set(sum->second, add_term(out_, out_.get(sum->second), term));
    if (is_surely_used) surely_used_.insert(old);
    const auto [entry, is_first] = gradients_.try_emplace(old, term);
    if (!is_first) entry->second = add_term(out_, entry->second, term);
  }

  /// The gradient by a variable that is being overwritten.
  Id take(Id variable) {
    const Id gradient = out_.get(sums_.at(variable));
    out_.set(sums_.at(variable), empty_sum(source_[variable].type));
    return gradient;
  }

  void reverse(const Block& block) {
    std::map<Id, Replay::State> before;
    std::set<int> writable;  // the arrays whose present version nobody will come back to
    for (const Id id : block) {
      if (is_active_region(source_, activity_, id)) {
        before[id] = out_.state_before(id);
        for (const int array : footprint_of(source_, id).used) writable.erase(array);
      }
      for (const int array : out_.written_by(id)) {
        if (writable.insert(array).second) out_.renew(array);
      }
      out_.copy(Block{id});
      if (source_[id].op == Op::collective) after_[id] = out_.state_before(id);
      if (source_[id].op == Op::variable && activity_.values[id]) sums_[id] = new_sum(source_[id].type);
    }
    // A tile's shadow starts as late as it can, since a kernel may have many.
    std::set<int> tiles{-1};
    for (const Id id : block) tiles.insert(with_slopes(made_tile(source_[id])));
    for (auto id = block.rbegin(); id != block.rend(); ++id) {
      for (const int array : tiles.size() > 1 ? footprint_of(source_, *id).used : std::set<int>()) {
        if (tiles.erase(array) > 0) declare_shadow(array);
      }
      before.contains(*id) ? reverse_region(*id, before[*id]) : reverse_instruction(*id, block);
    }
  }

  void reverse_instruction(Id id, const Block& block) {
    const Instruction& each = source_[id];
    if (!activity_.values[each.op == Op::set ? each.operands[0] : id]) return;
    if (each.op == Op::load) return reverse_load(id, block);
    if (is_access(each.op)) return reverse_write(id);
    if (each.op == Op::set)
      return add(each.operands[1], take(each.operands[0]), surely_used_.contains(each.operands[0]));
    if (each.op == Op::variable) return add(each.operands[0], out_.get(sums_.at(id)));
    const auto found = gradients_.find(id);
    if (found == gradients_.end()) return;
    const Id gradient = found->second;
    const bool is_used = surely_used_.contains(id);
    if (each.op == Op::parameter) return add_to_scalar(id, gradient);
    if (each.op == Op::extract) return parts_[each.operands[0]].push_back({each.immediate, gradient});
    if (each.op == Op::get) {
      const Id variable = each.operands[0];
      if (is_used && std::ranges::count(block, variable) > 0 && only_accumulates(variable))
        surely_used_.insert(variable);
      return add(variable, gradient);
    }
    const Instruction operation = out_.translated(id);
    const bool chooses =
        (each.op == Op::select && each.immediate < by_rule) || each.op == Op::min || each.op == Op::max;
    if (each.op == Op::mul && each.operands[0] == each.operands[1] && each.immediate < by_rule) {
      const Id twice = out_.apply(Op::add, {gradient, gradient});  // the squares of a sum share this
      return add(each.operands[0], chain_rule(out_, operation, out_.mapped(id), 0, twice, !is_used), is_used);
    }
    for (std::size_t i = 0; i < each.operands.size(); ++i) {
      if (!activity_.values[each.operands[i]] || !has_slope(source_, each, i)) continue;
      add(each.operands[i], chain_rule(out_, operation, out_.mapped(id), i, gradient, !is_used),
          is_used && !chooses);
    }
  }

  /// Whether each assignment adds to the value that the one before it left.
  bool only_accumulates(Id variable) const {
    bool holds = true;
    Id previous = variable;
    walk(source_, source_.body, [&](Id id) {
      if (source_[id].op == Op::collective && std::ranges::count(source_[id].operands, variable) > 0)
        holds = false;
      if (source_[id].op != Op::set || source_[id].operands[0] != variable) return;
      const Instruction& value = source_[source_[id].operands[1]];
      const Id old = value.op == Op::add || value.op == Op::sub ? value.operands[0] : id;
      holds = holds && source_[old].op == Op::get && source_[old].operands[0] == variable && old > previous &&
              nesting_.around(old) == nesting_.around(id);
      previous = id;
    });
    return holds;
  }

  // Memory

  Instruction on_shadow(Id old) const {
    Instruction access = out_.translated(old);
    access.access.array = shadows_.arrays[access.access.array];
    return access;
  }

  void add_atomically(const Access& access, Id index, Id term, Where where) {
    const bool is_shared = out_.kernel().arrays[access.array].role == Role::shared;
    out_.append({.op = Op::atomic,
                 .type = out_.type_of(term),
                 .operands = {index, term},
                 .access = access,
                 .scope = is_shared ? Scope::group : Scope::device,
                 .where = where});
  }

  void add_to_scalar(Id parameter, Id term) {
    const u64 place = source_[parameter].immediate;
    const int array = shadows_.scalars[place];
    add_atomically({array, out_.kernel().arrays[array].element_bytes, source_.parameters[place].offset},
                   out_.number(Scalar::i32, 0), term, source_.where);
  }

  /// Whether no other item can be using what a load reads: that is so if this one also stores there, or if
  /// each item keeps to the element of its index. For an input, the launch finds that out, and more.
  bool is_own(Id id, const Block& block) const {
    const Instruction& load = source_[id];
    if (source_.array_of(load).role == Role::per_item) return true;
    if (source_.array_of(load).is_read_only()) return false;
    const Id index = plain_index(source_, load);
    const auto is_elsewhere = [&](const Instruction& each) {
      return each.access.stride != load.access.stride || plain_index(source_, each) != index;
    };
    const auto covers = [&](Id other) {
      const Instruction& each = source_[other];
      return each.op == Op::store && each.access.array == load.access.array && !is_elsewhere(each) &&
             each.access.offset <= load.access.offset &&
             load.access.offset + bytes_accessed(load) <= each.access.offset + bytes_accessed(each);
    };
    const bool is_shared = source_.array_of(load).role == Role::shared;
    return std::ranges::any_of(block, covers) ||
           ((source_.is_for_each() || is_shared) && source_[index].op == Op::phase &&
            !any_of(source_, source_[index].body, [&](const Instruction& each) {
              return is_access(each.op) && each.access.array == load.access.array && is_elsewhere(each);
            }));
  }

  void reverse_load(Id id, const Block& block) {
    if (gradients_.contains(id)) parts_[id].emplace_back(0, gradients_[id]);
    if (parts_[id].empty()) return;
    const Instruction load = on_shadow(id);
    const Id index = load.operands[0];
    if (is_own(id, block)) {
      std::vector<Id> sums = out_.load(load.access, load.type, index, load.where);
      for (const auto& [part, term] : parts_[id]) sums[part] = out_.apply(Op::add, {sums[part], term});
      return out_.store(load.access, index, sums, load.where);
    }
    for (const auto& [part, term] : parts_[id]) {
      const int offset = load.access.offset + static_cast<int>(part) * bytes_of(load.type);
      add_atomically({load.access.array, load.access.stride, offset}, index, term, load.where);
    }
  }

  /// What was there before a store has no effect. What was there before an addition keeps its own.
  void reverse_write(Id id) {
    const Instruction write = on_shadow(id);
    const std::vector<Id> gradients = out_.load(write.access, write.type, write.operands[0], write.where);
    if (write.op == Op::store) {
      out_.store(write.access, write.operands[0], std::vector(gradients.size(), out_.number(write.type, 0)),
                 write.where);
    }
    const bool lasts = is_final(id);
    for (std::size_t i = 0; i < gradients.size(); ++i) add(source_[id].operands[1 + i], gradients[i], lasts);
  }

  /// Whether a write goes to a buffer, and no store can replace it.
  bool is_final(Id write) const {
    bool holds = source_.array_of(source_[write]).is_buffer();
    walk(source_, source_.body, [&](Id id) {
      if (!holds || source_[id].op != Op::store || source_[id].access.array != source_[write].access.array)
        return;
      holds = !nesting_.leads_to(write, id) && nesting_.loops_around_both(write, id).empty();
    });
    return holds;
  }

  // Regions

  std::vector<Id> active_inputs(Id region) const {
    std::vector<Id> inputs;
    for (const Id value : footprint_of(source_, region).values) {
      if (activity_.values[value]) inputs.push_back(value);
    }
    return inputs;
  }

  void reverse_region(Id id, const Replay::State& before) {
    const Instruction& each = source_[id];
    if (each.op == Op::collective) return reverse_reduction(id, before);
    if (each.tile && each.tile->kind == TileOperation::Kind::product) {
      out_.return_to(before);
      return reverse_product(out_, each, [&](int tile) { return shadows_.arrays[with_slopes(tile)]; });
    }
    if (each.op == Op::phase) return reverse_phase(id, before);
    std::vector<Id> inputs = active_inputs(id);
    std::erase_if(inputs, [&](Id input) { return sums_.contains(input); });
    for (const Id input : inputs) sums_[input] = new_sum(source_[input].type);
    if (each.op == Op::loop) {
      reverse_loop(out_, source_, id, before, plan_, [&](const Block& body) { reverse(body); });
    } else {
      out_.open(out_.translated(id));
      out_.return_to(before);
      reverse(each.body);
      out_.open_otherwise();
      out_.return_to(before);
      reverse(each.otherwise);
      out_.close();
    }
    for (const Id input : inputs) add(input, out_.get(sums_.extract(input).mapped()));
  }

  /// A per-item array with one number.
  Access declare_per_item(Scalar type, i64 value) {
    const Access own = out_.declare(Role::per_item, "own", type, 1);
    on_each_item(out_, [&](Id) { out_.store(own, out_.number(Scalar::i32, 0), {out_.number(type, value)}); });
    return own;
  }

  void update_own(const Access& own, Op op, Id value) {
    const Id first = out_.number(Scalar::i32, 0);
    out_.store(own, first, {out_.apply(op, {out_.load(own, out_.type_of(value), first)[0], value})});
  }

  Id reduce(const Access& own, Scalar type, Op op, Where where) {
    const Id left = out_.variable(out_.number(type, 0));
    const Id right = out_.variable(out_.number(type, 0));
    const Collective collective{Collective::Kind::reduce, {{type, 0}}, own.array, own.array};
    out_.open({.op = Op::collective,
               .operands = {left, right},
               .where = where,
               .collective = std::make_shared<const Collective>(collective)});
    out_.set(left, out_.apply(op, {out_.get(left), out_.get(right)}));
    out_.close();
    return out_.get(left);
  }

  /// Each item sums its gradients by the values from outside, and the group then sums the items'.
  void reverse_phase(Id id, const Replay::State& before) {
    const std::vector<Id> inputs = active_inputs(id);
    std::map<Id, Access> partial;
    for (const Id input : inputs) {
      if (source_[input].op != Op::parameter) partial[input] = declare_per_item(source_[input].type, 0);
    }
    const std::map<Id, Id> outer_sums = sums_;
    out_.return_to(before);
    out_.open_frozen_phase(id);
    for (const int array : footprint_of(source_, id).used) {
      if (source_.arrays[array].is_local) declare_shadow(array);
    }
    for (const Id input : inputs) sums_[input] = new_sum(source_[input].type);
    reverse(source_[id].body);
    for (const Id input : inputs) {
      const Id sum = out_.get(sums_[input]);
      partial.contains(input) ? update_own(partial[input], Op::add, sum) : add_to_scalar(input, sum);
    }
    out_.close_frozen_phase();
    sums_ = outer_sums;
    for (const auto& [input, own] : partial)
      add(input, reduce(own, source_[input].type, Op::add, source_[id].where));
  }

  /// Every value gets the gradient by a sum. That by a minimum or a maximum goes to the first value equal to
  /// it.
  void reverse_reduction(Id id, const Replay::State& before) {
    const Instruction& each = source_[id];
    const Collective& collective = *each.collective;
    const bool chooses = simple_reduction(source_, each) != Op::add;
    const auto on_each_value = [&](const std::function<void(Id place, Id k)>& body) {
      on_each_item(out_, [&](Id item) {
        for_each_below(out_, source_.arrays[collective.from].count, [&](Id k) {
          body(out_.apply(Op::add, {out_.apply(Op::mul, k, source_.group_size), item}), k);
        });
      });
    };
    out_.return_to(before);
    if (out_.version_of(collective.from) == Replay::blank) out_.renew(collective.from);
    for (std::size_t part = 0; part < collective.fields.size(); ++part) {
      const std::span field(&collective.fields[part], 1);
      const Id gradient = take(each.operands[part]);
      std::optional<Id> chosen;
      if (chooses) {
        constexpr i64 nobody = std::numeric_limits<i32>::max();
        const Id result = after_.at(id).variables.at(each.operands[part]);
        const Access first = declare_per_item(Scalar::i32, nobody);
        on_each_value([&](Id place, Id k) {
          const Id value = load_element(out_, out_.version_of(collective.from), field, k)[0];
          const Id is_equal = out_.apply(Op::eq, {value, result});
          update_own(first, Op::min, out_.select(is_equal, place, out_.number(Scalar::i32, nobody)));
        });
        chosen = reduce(first, Scalar::i32, Op::min, each.where);
      }
      on_each_value([&](Id place, Id k) {
        const int shadow = shadows_.arrays[collective.from];
        const Id old = load_element(out_, shadow, field, k)[0];
        Id sum = out_.apply(Op::add, {old, gradient});
        if (chosen) sum = out_.select(out_.apply(Op::eq, {place, *chosen}), sum, old);
        store_element(out_, shadow, field, k, std::array{sum});
      });
    }
  }

  const Kernel& source_;
  const Activity activity_;
  const Nesting nesting_{source_};
  const Checkpoints plan_;
  const std::map<int, int> twins_;
  Replay out_;
  Shadows shadows_;
  /// The gradient by each value of the blocks that are being reversed, so far.
  std::map<Id, Id> gradients_;
  /// For variables, and for values from outside the present region: the variable that sums their gradient.
  std::map<Id, Id> sums_;
  /// For each collective, the state that its latest copy left.
  std::map<Id, Replay::State> after_;
  /// For each load, the gradients by its scalars.
  std::map<Id, std::vector<std::pair<u64, Id>>> parts_;
  /// The values that reach a result whenever they are computed. If one of the others is a NaN, it may have
  /// been left out on purpose, and must stay out of the gradient too.
  std::set<Id> surely_used_;
};

}  // namespace

Kernel reverse(const Kernel& kernel, const Request& request, Checkpoints plan) {
  return Reversal(kernel, request, plan).run();
}

}  // namespace sennit::derivatives
