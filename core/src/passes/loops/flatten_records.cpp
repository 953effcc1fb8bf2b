#include <algorithm>
#include <map>
#include <set>

#include "ir/builder.hpp"
#include "passes/indices/index_sum.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

/// A scalar of a buffer whose place moves evenly with the phase's index.
struct Field {
  int array;
  Scalar type;
  /// The parts of its index that all items share, and the scalars that a unit of the index spans.
  std::map<Id, u32> terms;
  i64 scale;
  /// These two count scalars.
  i64 step;
  i64 constant;

  Field after(i64 scalars) const { return {array, type, terms, scale, step, constant + scalars}; }
  friend bool operator==(const Field&, const Field&) = default;
};

/// A phase whose items each have a record, and treat all its fields alike.
class RecordWork {
public:
  RecordWork(const Kernel& kernel, const std::vector<Range>& ranges, Id phase)
      : kernel_(kernel), ranges_(ranges), phase_(phase), is_shared_(kernel.code.size(), true) {
    is_shared_[phase] = false;
  }

  bool can_be_flattened() {
    if (!std::ranges::all_of(kernel_[phase_].body, [&](Id id) { return note(id); }) || written_.empty())
      return false;
    length_ = written_.begin()->second.front().field.step;
    if (length_ < 2 || length_ > max_short_number || (ranges_[phase_].high + 1) * length_ > max_small_number)
      return false;
    for (auto& [array, writes] : written_) {
      std::ranges::sort(writes, {}, [](const Write& write) { return write.field.constant; });
      if (std::ssize(writes) != length_ || writes[0].field.step != length_) return false;
      for (int k = 0; k < length_; ++k) {
        if (writes[k].field != writes[0].field.after(k)) return false;
      }
    }
    for (const auto& [array, writes] : written_) {
      for (int k = 0; k < length_; ++k) {
        if (!are_alike(writes[0].value, writes[k].value, k)) return false;
      }
    }
    return true;
  }

  void write(Rewriter& out) const {
    out.map(phase_, out.number(kernel_[phase_].type, 0));
    const Id count = out.apply(Op::max, out.mapped(kernel_[phase_].operands[0]), 0);
    out.phase(out.apply(Op::mul, count, length_), [&](Id scalar) {
      const auto moved = [&](Id old, int field) {
        Instruction each = kernel_[old];
        const int size = bytes_of(each.type);
        const Id index = out.recompute(each.operands[0], [&](Id id) { return id <= phase_; });
        const Id first =
            out.apply(Op::add, out.apply(Op::mul, out.cast(Scalar::i64, index), each.access.stride / size),
                      each.access.offset / size + field);
        each.operands = {out.apply(Op::add, {first, out.cast(Scalar::i64, scalar)})};
        each.access = {.array = each.access.array, .stride = size};
        return each;
      };
      std::map<Id, Id> made;
      const std::function<Id(Id)> make = [&](Id id) {
        if (is_shared_[id]) return out.recompute(id, [&](Id from) { return from < phase_; });
        if (const auto found = made.find(id); found != made.end()) return found->second;
        if (const auto read = read_by(id)) return made[id] = out.append(moved(read->first, read->second));
        Instruction each = kernel_[id];
        for (Id& operand : each.operands) operand = make(operand);
        return made[id] = out.append(std::move(each));
      };
      for (const auto& [array, writes] : written_) make(writes[0].value);
      for (const auto& [array, writes] : written_) {
        Instruction store = moved(writes[0].store, 0);
        store.operands.push_back(make(writes[0].value));
        out.append(std::move(store));
      }
    });
  }

private:
  struct Write {
    Field field;
    Id store;
    Id value;
  };

  std::optional<Field> field_of(const Instruction& access, int field) const {
    const Array& array = kernel_.array_of(access);
    const int size = bytes_of(access.type);
    if (!array.is_buffer() || access.access.stride % size != 0 || access.access.offset % size != 0 ||
        !has_small_indices(array, access.access))
      return std::nullopt;
    int budget = 64;
    IndexSum sum(kernel_, ranges_, access.operands[0], budget);
    const i64 scale = access.access.stride / size;
    const i64 step = sum.terms[phase_] * scale;
    sum.terms.erase(phase_);
    if (!std::ranges::all_of(sum.terms, [&](const auto& term) { return is_shared_[term.first]; }))
      return std::nullopt;
    const i64 constant = static_cast<i32>(sum.constant) * scale + access.access.offset / size + field;
    return Field{access.access.array, access.type, sum.terms, scale, step, constant};
  }

  /// Returns whether a statement can be part of such work.
  bool note(Id id) {
    const Instruction& each = kernel_[id];
    if (each.op != Op::store) {
      is_shared_[id] = (each.op != Op::load || kernel_.array_of(each).is_read_only()) &&
                       std::ranges::all_of(each.operands, [&](Id from) { return is_shared_[from]; });
      return is_leaf(each.op) || (is_pure(each.op) && each.op != Op::any_in_lockstep) ||
             each.op == Op::load || each.op == Op::extract;
    }
    for (int k = 0; k < each.access.width; ++k) {
      const auto field = field_of(each, k);
      if (!field) return false;
      written_[each.access.array].push_back({*field, id, each.operands[1 + k]});
    }
    return true;
  }

  /// The load and the field that a value is, if it is one.
  std::optional<std::pair<Id, int>> read_by(Id id) const {
    const Instruction& each = kernel_[id];
    if (each.op == Op::extract) return std::pair(each.operands[0], static_cast<int>(each.immediate));
    return each.op == Op::load ? std::optional(std::pair(id, 0)) : std::nullopt;
  }

  /// Whether `other` is for field k what `first` is for field 0.
  bool are_alike(Id first, Id other, int k) {
    if (is_shared_[first] || first == phase_) return first == other && first != phase_;
    if (alike_.contains({first, other, k})) return true;
    const Instruction& a = kernel_[first];
    const Instruction& b = kernel_[other];
    const auto reads = read_by(first);
    const auto other_reads = read_by(other);
    if (reads || other_reads) {
      const auto from = reads ? field_of(kernel_[reads->first], reads->second) : std::nullopt;
      if (!from || from->step != length_ || !other_reads ||
          field_of(kernel_[other_reads->first], other_reads->second) != from->after(k))
        return false;
      // What is written may be read only by the field that replaces it, and before that.
      const auto writes = written_.find(from->array);
      return writes == written_.end() ||
             (writes->second[0].field == from && other_reads->first < writes->second[k].store);
    }
    if (a.op != b.op || a.type != b.type || a.immediate != b.immediate ||
        !std::ranges::equal(a.operands, b.operands, [&](Id x, Id y) { return are_alike(x, y, k); }))
      return false;
    alike_.insert({first, other, k});
    return true;
  }

  const Kernel& kernel_;
  const std::vector<Range>& ranges_;
  const Id phase_;
  /// Whether a value is the same for all items.
  std::vector<bool> is_shared_;
  /// For each array, in the order of its fields.
  std::map<int, std::vector<Write>> written_;
  std::set<std::tuple<Id, Id, int>> alike_;
  i64 length_ = 0;
};

}  // namespace

Kernel flatten_records(const Kernel& kernel) {
  const std::vector<Range> ranges = find_ranges(kernel);
  return rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    if (kernel[old].op != Op::phase) return std::nullopt;
    RecordWork work(kernel, ranges, old);
    if (!work.can_be_flattened()) return std::nullopt;
    work.write(out);
    return old;
  });
}

}  // namespace sennit::passes
