// Kernels have no races, so a load can only see the stores of its own index of a phase, and of earlier
// phases.

#include <algorithm>
#include <map>

#include "derivatives/structure.hpp"

namespace sennit::derivatives {
namespace {

class Overwriting {
public:
  Overwriting(const Kernel& source, const std::set<int>& forwarded)
      : source_(source), out_(source, [this](Rewriter&, Id old) { return copy(old); }) {
    std::map<int, std::vector<Id>> writes;
    walk(source, source.body, [&](Id id) {
      if (is_write(source[id]) && source.array_of(source[id]).role != Role::per_item)
        writes[source[id].access.array].push_back(id);
    });
    walk(source, source.body, [&](Id id) {
      const int array = source[id].access.array;
      if (source[id].op == Op::load) examine(id, writes[array], forwarded.contains(array));
    });
  }

  Kernel run() {
    out_.copy(source_.body);
    return out_.finish();
  }

private:
  /// The variables that say where a store went, or -1, and what it wrote.
  struct Record {
    Id place;
    std::vector<Id> values;
  };

  /// An index as a value plus a number.
  std::pair<std::optional<Id>, Wide> split(Id index) const {
    const Instruction& each = source_[index];
    if (const auto known = integer_of(source_, index)) return {std::nullopt, *known};
    for (int i = 0; each.op == Op::add && bytes_of(each.type) >= 4 && i < 2; ++i) {
      if (const auto known = integer_of(source_, each.operands[i])) return {each.operands[1 - i], *known};
    }
    return {index, 0};
  }

  /// By how much an index grows for each step of a loop's own, if that is a constant.
  std::optional<Wide> growth(Id index, Id loop, const std::vector<bool>& is_invariant) const {
    const Instruction& each = source_[index];
    if (index == loop) return 1;
    if (is_invariant[index]) return 0;
    if (!is_integer(each.type) || bytes_of(each.type) < 4 || !is_pure(each.op)) return std::nullopt;
    const auto a = growth(each.operands[0], loop, is_invariant);
    if (each.op == Op::cast || !a) return a;
    const auto b = growth(each.operands.back(), loop, is_invariant);
    if (!b) return b;
    if (each.op == Op::add || each.op == Op::sub) return each.op == Op::add ? *a + *b : *a - *b;
    for (int i = 0; each.op == Op::mul && i < 2; ++i) {
      if (const auto factor = integer_of(source_, each.operands[i])) return *factor * (i == 0 ? *b : *a);
    }
    return std::nullopt;
  }

  /// Whether a value is the same in every round. Unlike `find_invariants`, it knows read-only memory.
  std::vector<bool> steady_in(Id loop) const {
    std::vector<bool> is_steady(source_.code.size(), true);
    walk(source_, {loop}, [&](Id id) {
      const Instruction& each = source_[id];
      const bool repeats = is_leaf(each.op) || is_pure(each.op) || each.op == Op::extract ||
                           each.op == Op::bound ||
                           (each.op == Op::load && source_.array_of(each).is_read_only());
      is_steady[id] = repeats && std::ranges::all_of(each.operands, [&](Id used) { return is_steady[used]; });
    });
    return is_steady;
  }

  /// The loop or phase at whose start a store has not happened yet.
  std::optional<Id> scope_of(Id store) const {
    for (const Id region : nesting_.around(store)) {
      if (source_[region].op != Op::branch) return region;
    }
    return std::nullopt;
  }

  void examine(Id load, const std::vector<Id>& writes, bool forwards) {
    const Instruction& reader = source_[load];
    const bool is_shared = source_.array_of(reader).role == Role::shared;
    const std::optional<Id> phase = nesting_.phase_of(load);
    const Id index = plain_index(source_, reader);
    std::vector<Id> stores;
    for (const Id write : writes) {
      const Instruction& writer = source_[write];
      const bool is_in_phase = phase && nesting_.is_inside(write, *phase);
      const bool is_alike = reader.access.stride == writer.access.stride;
      if ((is_shared && !is_in_phase) || (is_alike && !share_bytes(reader, writer))) continue;
      const auto [base, offset] = split(index);
      const auto [other_base, other_offset] = split(plain_index(source_, writer));
      const bool has_same_base = is_alike && base == other_base;
      for (const Id loop : nesting_.loops_around_both(write, load)) {
        if (is_shared && loop < *phase) continue;
        const bool moves_on =
            has_same_base && offset == other_offset && growth(index, loop, steady_in(loop)).value_or(0) != 0;
        if (!moves_on) marked_.insert(load);
      }
      if (!nesting_.leads_to(write, load) || (has_same_base && offset != other_offset)) continue;
      const std::optional<Id> scope = scope_of(write);
      if (!forwards || !is_in_phase || !is_alike || writer.op != Op::store ||
          !nesting_.is_inside(load, *scope))
        marked_.insert(load);
      stores.push_back(write);
    }
    if (marked_.contains(load) || stores.empty()) return;
    for (const Id store : stores) recorded_[*scope_of(store)].insert(store);
    stores_before_[load] = stores;
  }

  std::optional<Id> copy(Id old) {
    const Instruction& each = source_[old];
    if (marked_.contains(old)) {
      Instruction load = out_.translated(old);
      load.immediate = overwritten;
      return out_.append(std::move(load));
    }
    if (recorded_.contains(old)) return copy_scope(old);
    if (stores_before_.contains(old)) return forward(old);
    if (each.op == Op::extract && forwarded_.contains(each.operands[0]))
      return forwarded_[each.operands[0]][each.immediate];
    if (const auto record = records_.find(old); record != records_.end()) {
      out_.set(record->second.place, out_.cast(Scalar::i64, out_.mapped(each.operands[0])));
      for (int i = 0; i < each.access.width; ++i)
        out_.set(record->second.values[i], out_.mapped(each.operands[1 + i]));
    }
    return std::nullopt;
  }

  Id copy_scope(Id old) {
    out_.map(old, out_.open(out_.translated(old)));
    for (const Id store : recorded_[old]) {
      Record& record = records_[store] = {out_.variable(out_.number(Scalar::i64, -1))};
      for (int i = 0; i < source_[store].access.width; ++i)
        record.values.push_back(out_.variable(out_.number(source_[store].type, 0)));
    }
    out_.copy(source_[old].body);
    out_.close();
    return out_.mapped(old);
  }

  /// Each scalar comes from the last store that hit it, and from memory only if none did.
  Id forward(Id old) {
    const Instruction load = out_.translated(old);
    const Id index = out_.cast(Scalar::i64, load.operands[0]);
    std::vector<Id>& values = forwarded_[old];
    for (int part = 0; part < load.access.width; ++part) {
      const Access access{load.access.array, load.access.stride,
                          load.access.offset + part * bytes_of(load.type)};
      Id value = out_.number(load.type, 0);
      Id is_hit = out_.constant(Scalar::boolean, 0);
      for (const Id store : stores_before_[old]) {
        const int distance = access.offset - source_[store].access.offset;
        if (distance < 0 || distance >= bytes_accessed(source_[store])) continue;
        const Record& record = records_.at(store);
        const Id hits = out_.apply(Op::eq, {out_.get(record.place), index});
        value = out_.select(hits, out_.get(record.values[distance / bytes_of(load.type)]), value);
        is_hit = out_.apply(Op::bit_or, {is_hit, hits});
      }
      const Id result = out_.variable(value);
      out_.branch(out_.apply(Op::bit_not, {is_hit}),
                  [&] { out_.set(result, out_.load(access, load.type, load.operands[0], load.where)[0]); });
      values.push_back(out_.get(result));
    }
    return values[0];
  }

  const Kernel& source_;
  const Nesting nesting_{source_};
  Rewriter out_;
  std::set<Id> marked_;
  /// For each load that is forwarded to, the stores that it may see, and then its scalars.
  std::map<Id, std::vector<Id>> stores_before_;
  std::map<Id, std::vector<Id>> forwarded_;
  /// For each scope, its stores that need a record.
  std::map<Id, std::set<Id>> recorded_;
  std::map<Id, Record> records_;
};

}  // namespace

Kernel mark_overwritten(const Kernel& kernel, const std::set<int>& forwarded) {
  return Overwriting(kernel, forwarded).run();
}

}  // namespace sennit::derivatives
