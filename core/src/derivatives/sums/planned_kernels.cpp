#include <algorithm>

#include "derivatives/sums/slice.hpp"
#include "passes/passes.hpp"

namespace sennit::derivatives {
namespace {

/// Terms for the floats of one element or cell, by their offsets.
using Terms = std::map<int, Id>;

/// A copier of a derivative that has a plan's numbers.
class PlannedCopy : public Rewriter {
public:
  PlannedCopy(const Work& work, const Recipe& recipe, int arguments, Rule rule)
      : Rewriter(work.code, std::move(rule)), first_slot_(work.code.parameters.size()) {
    for (int slot = 0; slot < recipe.slots; ++slot) add_number("planned", arguments, slot);
  }

  void add_number(const std::string& label, int argument, int place) {
    kernel().parameters.push_back({.label = label + std::to_string(place),
                                   .argument = argument,
                                   .type = Scalar::i64,
                                   .offset = place * bytes_of(Scalar::i64)});
  }
  Id parameter(std::size_t place) {
    return append({.op = Op::parameter, .type = Scalar::i64, .immediate = place});
  }

  Id value_of(const Number& planned, int sign = 1) {
    if (planned.slot < 0) return number(Scalar::i64, sign * planned.factor);
    return with_sign(parameter(first_slot_ + planned.slot), sign * planned.factor);
  }
  Id with_sign(Id value, i64 sign) { return sign > 0 ? value : apply(Op::neg, {value}); }
  Id both(Id a, Id b) { return apply(Op::bit_and, {a, b}); }

  Id cell_at(const Gather& gather, std::span<const Id> coordinates) {
    Id cell = value_of(gather.first);
    for (std::size_t d = coordinates.size(); d-- > 0;)
      cell = apply(Op::add, {cell, apply(Op::mul, {coordinates[d], value_of(gather.pitches[d])})});
    return cell;
  }

  /// Whether an addend, which is being copied, is for that cell.
  Id is_for(const Instruction& atomic, const Gather& gather, const Addend& addend, Id cell) {
    if (!addend.is_guess) return constant(Scalar::boolean, 1);
    const Id index = cast(Scalar::i64, atomic.operands[0]);
    const int cell_bytes = gather.cell_bytes.at(atomic.access.array);
    const bool is_in_cells = cell_bytes == atomic.access.stride && addend.offset == atomic.access.offset;
    // A CPU's passes can tell that a difference stays the same along a row, and not that a comparison does.
    const Id distance =
        is_in_cells
            ? apply(Op::sub, {index, cell})
            : apply(Op::sub, {apply(Op::mul, index, atomic.access.stride), apply(Op::mul, cell, cell_bytes)});
    return apply(Op::eq, distance, addend.offset - atomic.access.offset);
  }

  /// Returns the stores that add terms to an element, or replace it. Neighbours move together.
  std::vector<Instruction> stores_for(Access access, Id index, const Terms& terms, bool replaces,
                                      Where where) {
    std::vector<Instruction> stores;
    for (auto term = terms.begin(); term != terms.end();) {
      const Scalar type = type_of(term->second);
      std::vector<Id> values;
      for (access.offset = term->first; term != terms.end() && type_of(term->second) == type &&
                                        term->first == access.offset + std::ssize(values) * bytes_of(type);
           ++term)
        values.push_back(term->second);
      access.width = static_cast<int>(values.size());
      const std::vector<Id> old =
          replaces ? std::vector(values.size(), number(type, 0)) : load(access, type, index, where);
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = add_term(*this, old[i], values[i]);
      values.insert(values.begin(), index);
      stores.push_back({.op = Op::store, .type = type, .operands = values, .access = access, .where = where});
    }
    return stores;
  }

  /// A buffer that is not written any more can be read as an `In`.
  Kernel finish_tidily() {
    Kernel made = keep_needed(simplify_sums(finish()));
    std::set<int> written;
    walk(made, made.body, [&](Id id) {
      Instruction& each = made.code[id];
      if (each.op == Op::load) each.immediate = 0;
      if (each.op == Op::store || each.op == Op::atomic) written.insert(each.access.array);
    });
    for (const Parameter& each : made.parameters) {
      if (each.is_buffer() && !written.contains(each.array)) made.arrays[each.array].role = Role::in;
    }
    return load_rounds_ahead(made);
  }

private:
  const std::size_t first_slot_;
};

class Gathering {
public:
  Gathering(const Work& work, const Recipe& recipe, const Gather& gather, int arguments)
      : work_(work),
        code_(work.code),
        recipe_(recipe),
        gather_(gather),
        out_(work, recipe, arguments, [this](Rewriter&, Id old) { return replace(old); }) {
    out_.kernel().name += "_gather";
    out_.kernel().max_extent = max_items;
    for (int d = 0; d < 3 && gather.extents.size() > 1; ++d) out_.add_number("extent", arguments + 1, d);
  }

  Kernel run() {
    const std::size_t rank = gather_.extents.size();
    const std::size_t first_coordinate = code_.parameters.size() + recipe_.slots;
    out_.phase(out_.append({Op::extent, Scalar::i64}), [&](Id index) {
      for (std::size_t d = 0; d < rank; ++d)
        coordinates_.push_back(rank == 1 ? index : out_.parameter(first_coordinate + d));
      cell_ = out_.cell_at(gather_, coordinates_);
      for (const Visit& visit : gather_.visits)
        std::ranges::for_each(visit.addends, [&](const Addend& each) { declare(each); });
      for (const Visit& visit : gather_.visits) {
        visit_ = &visit;
        is_needed_ = slice_for(code_, visit.addends);
        loop_from(visit.counts.begin());
      }
      for (const auto& [which, element] : elements_) deliver(which.first, element);
    });
    return with_frame(out_.finish_tidily(), static_cast<int>(rank), first_coordinate);
  }

private:
  /// The variables for an element of the cell. One that gets nothing is not touched: it may not exist.
  struct Element {
    Id is_reached;
    Terms sums;
  };

  std::pair<int, int> element_of(const Addend& addend) const {
    const Instruction& atomic = code_[addend.atomic];
    return {atomic.access.array, addend.offset / code_.array_of(atomic).element_bytes};
  }

  void declare(const Addend& addend) {
    const Scalar type = code_[addend.atomic].type;
    const auto [entry, is_new] = elements_.try_emplace(element_of(addend));
    if (is_new) entry->second.is_reached = out_.variable(out_.constant(Scalar::boolean, 0));
    entry->second.sums[addend.offset] = out_.variable(out_.constant(type, float_bits(type, -0.0)));
  }

  void deliver(int array, const Element& element) {
    const bool replaces = recipe_.assigned.contains(array);
    out_.branch(replaces ? out_.constant(Scalar::boolean, 1) : out_.get(element.is_reached), [&] {
      Terms terms = element.sums;
      for (auto& [offset, sum] : terms) sum = out_.get(sum);
      for (Instruction& store :
           out_.stores_for({array, gather_.cell_bytes.at(array)}, cell_, terms, replaces, code_.where))
        out_.append(std::move(store));
    });
  }

  /// Loops over the counters that no axis decides, and then solves for the others.
  void loop_from(std::map<Counter, Number>::const_iterator next) {
    if (next == visit_->counts.end()) return out_.branch(solve(), [&] { out_.copy(code_.body); });
    if (std::ranges::count(visit_->axes, next->first, &Axis::solved) > 0) return loop_from(std::next(next));
    const Id begin = out_.number(Scalar::i64, 0);
    const Id end = out_.value_of(next->second);
    out_.loop(begin, end, out_.number(Scalar::i64, 1), [&](Id value) {
      counters_[next->first] = value;
      loop_from(std::next(next));
    });
  }

  /// Returns whether the derivative has such a point and round.
  Id solve() {
    Id exists = out_.constant(Scalar::boolean, 1);
    for (std::size_t d = 0; d < coordinates_.size(); ++d) {
      const Axis& axis = visit_->axes[d];
      const int own_sign = axis.signs.at(axis.solved);
      Id value = out_.apply(
          Op::add, {out_.with_sign(coordinates_[d], own_sign), out_.value_of(axis.offset, -own_sign)});
      for (const auto& [counter, sign] : axis.signs) {
        if (counter != axis.solved)
          value = out_.apply(sign == own_sign ? Op::sub : Op::add, {value, counters_.at(counter)});
      }
      if (axis.may_be_low)
        exists = out_.both(exists, out_.apply(Op::le, {out_.number(Scalar::i64, 0), value}));
      if (axis.may_be_high)
        exists =
            out_.both(exists, out_.apply(Op::lt, {value, out_.value_of(visit_->counts.at(axis.solved))}));
      counters_[axis.solved] = value;
    }
    return exists;
  }

  std::optional<Id> replace(Id old) {
    const Instruction& each = code_[old];
    if (!is_needed_[old]) return old;
    if (each.op == Op::extent) return out_.value_of(recipe_.count);
    if (each.op == Op::parameter && work_.rank > 1 && each.immediate < 3)
      return counters_.at(coordinate(static_cast<int>(each.immediate)));
    if (each.op == Op::phase || visit_->counts.contains(old)) {
      out_.map(old, out_.cast(each.type, counters_.at(each.op == Op::phase ? coordinate(0) : old)));
      out_.copy(each.body);
      return old;
    }
    const auto addend = std::ranges::find(visit_->addends, old, &Addend::atomic);
    if (addend == visit_->addends.end()) return std::nullopt;
    const Instruction atomic = out_.translated(old);
    const Element& element = elements_.at(element_of(*addend));
    // A rare branch stays one, and a CPU then tests the guess once for each run of a row.
    if (addend->is_guess) {
      const Id is_wrong = out_.apply(Op::bit_not, {out_.is_for(atomic, gather_, *addend, cell_)});
      out_.open({.op = Op::branch, .operands = {is_wrong}, .immediate = rarely_taken});
      out_.open_otherwise();
    }
    const Id sum = element.sums.at(addend->offset);
    out_.set(sum, add_term(out_, out_.get(sum), atomic.operands[1]));
    out_.set(element.is_reached, out_.constant(Scalar::boolean, 1));
    if (addend->is_guess) out_.close();
    return old;
  }

  const Work& work_;
  const Kernel& code_;
  const Recipe& recipe_;
  const Gather& gather_;
  PlannedCopy out_;
  std::vector<Id> coordinates_;
  Id cell_ = 0;
  /// By their array, and their place in its cell.
  std::map<std::pair<int, int>, Element> elements_;
  const Visit* visit_ = nullptr;
  std::vector<bool> is_needed_;
  std::map<Counter, Id> counters_;
};

/// Sums that have owners, and then clearings, wait for the end of their block, so that its loads are over.
class Remaining {
public:
  Remaining(const Work& work, const Recipe& recipe, int arguments, bool only_atomics)
      : work_(work),
        code_(work.code),
        recipe_(recipe),
        only_atomics_(only_atomics),
        out_(work, recipe, arguments, {}) {}

  Kernel run() {
    copy(code_.body);
    const Kernel made = out_.finish_tidily();
    std::set<int> shadows;
    for (std::size_t i = 0; i < code_.parameters.size(); ++i) {
      const int array = code_.parameters[i].array;
      if (recipe_.used_up.contains(array) || (recipe_.owned.contains(array) && recipe_.owned.at(array)))
        shadows.insert(made.parameters[i].array);
    }
    return hide_latency(
        made, shadows,
        recipe_.in_batches ? std::optional(code_.parameters.size() + recipe_.count.slot) : std::nullopt);
  }

private:
  struct Waiting {
    /// By array, index and stride.
    std::map<std::tuple<int, Id, int>, Terms> sums;
    std::vector<Instruction> stores;
  };

  void copy(const Block& block) {
    Waiting waiting;
    for (const Id old : block) {
      const Instruction& each = code_[old];
      const int array = is_write(each) ? each.access.array : -1;
      if (has_exit(code_, {old})) flush(waiting);
      if (recipe_.kept.contains(array) ||
          (only_atomics_ && (recipe_.used_up.contains(array) || recipe_.owned.contains(array))))
        continue;
      if (recipe_.used_up.contains(array)) {
        waiting.stores.push_back(out_.translated(old));
      } else if (recipe_.owned.contains(array)) {
        Terms& terms = waiting.sums[{array, out_.mapped(each.operands[0]), each.access.stride}];
        const auto [sum, is_first] = terms.try_emplace(each.access.offset, out_.mapped(each.operands[1]));
        if (!is_first) sum->second = add_term(out_, sum->second, out_.mapped(each.operands[1]));
      } else if (!each.body.empty() || !each.otherwise.empty()) {
        out_.map(old, out_.open(out_.translated(old)));
        copy(each.body);
        out_.open_otherwise();
        copy(each.otherwise);
        out_.close();
      } else if (!copy_if_gathered(old)) {
        out_.map(old, out_.copy(old));
      }
    }
    flush(waiting);
  }

  void flush(Waiting& waiting) {
    std::vector<Instruction> stores;
    for (const auto& [place, terms] : waiting.sums) {
      const auto [array, index, stride] = place;
      for (Instruction& store :
           out_.stores_for({array, stride}, index, terms, recipe_.assigned.contains(array), code_.where)) {
        if (recipe_.owned.at(array)) {
          stores.push_back(std::move(store));
        } else {
          out_.append(std::move(store));
        }
      }
    }
    for (const auto* list : {&stores, &waiting.stores}) {
      for (const Instruction& store : *list) out_.append(store);
    }
    waiting = {};
  }

  /// Keeps an addend for where its gather does not reach it.
  bool copy_if_gathered(Id old) {
    for (const Gather& gather : recipe_.gathers) {
      for (const Visit& visit : gather.visits) {
        const auto addend = std::ranges::find(visit.addends, old, &Addend::atomic);
        if (addend == visit.addends.end()) continue;
        if (addend->is_guess || addend->may_stray) {
          const Id is_missed = out_.apply(Op::bit_not, {is_gathered(gather, visit, *addend)});
          out_.open({.op = Op::branch, .operands = {is_missed}, .immediate = rarely_taken});
          out_.copy(old);
          out_.close();
        }
        return true;
      }
    }
    return false;
  }

  Id is_gathered(const Gather& gather, const Visit& visit, const Addend& addend) {
    Id is_inside = out_.constant(Scalar::boolean, 1);
    std::vector<Id> coordinates;
    for (std::size_t d = 0; d < visit.axes.size(); ++d) {
      Id value = out_.value_of(visit.axes[d].offset);
      for (const auto& [counter, sign] : visit.axes[d].signs)
        value = out_.apply(Op::add, {out_.with_sign(value_of(counter), sign), value});
      coordinates.push_back(value);
      if (!addend.may_stray || d + 1 == visit.axes.size()) continue;
      is_inside =
          out_.both(is_inside, out_.both(out_.apply(Op::le, {out_.number(Scalar::i64, 0), value}),
                                         out_.apply(Op::lt, {value, out_.value_of(gather.extents[d])})));
    }
    return out_.both(is_inside, out_.is_for(out_.translated(addend.atomic), gather, addend,
                                            out_.cell_at(gather, coordinates)));
  }

  Id value_of(Counter counter) {
    if (counter >= 0) return out_.cast(Scalar::i64, out_.mapped(static_cast<Id>(counter)));
    return work_.rank == 1 ? out_.regions().front() : out_.parameter(coordinate(0) - counter);
  }

  const Work& work_;
  const Kernel& code_;
  const Recipe& recipe_;
  const bool only_atomics_;
  PlannedCopy out_;
};

}  // namespace

Kernel gathering_kernel(const Work& work, const Recipe& recipe, const Gather& gather, int arguments) {
  return Gathering(work, recipe, gather, arguments).run();
}

Work remaining_work(const Work& work, const Recipe& recipe, int arguments, bool only_atomics) {
  return {Remaining(work, recipe, arguments, only_atomics).run(), work.rank};
}

}  // namespace sennit::derivatives
