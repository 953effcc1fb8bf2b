#include <algorithm>
#include <map>

#include "ir/builder.hpp"
#include "passes/indices/index_sum.hpp"
#include "passes/passes.hpp"
#include "passes/vectors/lanes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

constexpr int longest_record = 4;

/// Adjacent scalars that are to move together: loads where the first stood, stores where the last did.
struct Record {
  /// The access in whose place it goes.
  Id anchor;
  /// For each field, an access to it.
  std::vector<Id> fields;
};

/// Finds the records among the accesses of one phase.
class JoinedAccesses {
public:
  JoinedAccesses(const Kernel& kernel, const std::vector<Range>& ranges, Id phase, bool aligned)
      : kernel_(kernel), ranges_(ranges) {
    if (!aligned) lanes_.emplace(kernel, ranges, phase, usual_lanes);
    search(kernel[phase].body);
  }

  std::vector<Record> all;
  /// For an access, the place of its record in `all`, and its field.
  std::map<Id, std::pair<std::size_t, int>> places;

private:
  /// All of an access but the constant part of its index.
  struct Base {
    int array;
    Scalar type;
    int offset;
    std::map<Id, u32> terms;

    auto operator<=>(const Base&) const = default;
  };
  /// Accesses by the constant part of their index.
  using Members = std::map<i64, std::vector<Id>>;
  /// Accesses of one base, between which nothing else can see or change their scalars.
  struct Family {
    Members loads;
    Members stores;
    i64 spacing = 0;
  };
  using Families = std::map<Base, Family>;

  /// How many scalars lie between one item's and the next one's, as far as a record can use them.
  i64 spacing_of(const Instruction& each) const {
    if (each.op != Op::load && each.op != Op::store) return 0;
    const Array& array = kernel_.array_of(each);
    const int size = bytes_of(each.type);
    if (each.access.width > 1 || each.access.stride != size || array.role == Role::per_item ||
        !has_small_indices(array, each.access))
      return 0;
    if (!lanes_) return array.is_buffer() && each.access.offset == 0 ? aligned_spacing(each) : 0;
    // Shuffles of whole vectors do better than records of bytes.
    if (each.op == Op::load && size < 4) return 0;
    if (const auto step = lanes_->step_of(each)) return std::abs(*step) / size;
    return (*lanes_)[each.operands[0]].stride == 1 || lanes_->permutation_of(each) ? 0 : longest_record;
  }

  /// The power of two that an address, less the constant part of its index, is a multiple of, in scalars.
  i64 aligned_spacing(const Instruction& each) const {
    int budget = 64;
    const IndexSum sum(kernel_, ranges_, each.operands[0], budget);
    // Constant elements are the same for all threads, and cheap to read one by one.
    if (sum.terms.empty()) return 0;
    u32 all = kernel_.array_of(each).alignment / bytes_of(each.type);
    for (const auto& [term, factor] : sum.terms) all |= factor;
    return all & -all;
  }

  void search(const Block& block) {
    Families open;
    for (const Id id : block) {
      const Instruction& each = kernel_[id];
      search(each.body);
      search(each.otherwise);
      if (const i64 spacing = spacing_of(each); spacing > 1) {
        add(open, id, spacing);
      } else {
        walk(kernel_, {id}, [&](Id inner) { close_disturbed(open, kernel_[inner]); });
      }
    }
    for (const auto& [base, family] : open) close(base, family);
  }

  void add(Families& open, Id id, i64 spacing) {
    const Instruction& each = kernel_[id];
    int budget = 64;
    const IndexSum sum(kernel_, ranges_, each.operands[0], budget);
    const Base base{each.access.array, each.type, each.access.offset, sum.terms};
    const auto offset = static_cast<i32>(sum.constant);
    const auto own = open.find(base);
    const bool can_stay = own != open.end() && !own->second.stores.contains(offset);
    close_disturbed(open, each, can_stay ? &own->second : nullptr);
    Family& family = open[base];
    family.spacing = spacing;
    (each.op == Op::load ? family.loads : family.stores)[offset].push_back(id);
  }

  /// Closes the families whose accesses must not move past an instruction.
  void close_disturbed(Families& open, const Instruction& each, const Family* spared = nullptr) {
    const bool stops_all =
        each.op == Op::exit || each.op == Op::atomic || each.op == Op::place || each.op == Op::discard;
    if (!stops_all && !is_access(each.op)) return;
    std::erase_if(open, [&](const auto& entry) {
      const auto& [base, family] = entry;
      const bool conflicts =
          base.array == each.access.array && (each.op == Op::store || !family.stores.empty());
      if (&family == spared || (!stops_all && !conflicts)) return false;
      close(base, family);
      return true;
    });
  }

  void close(const Base& base, const Family& family) {
    // Shuffles are cheapest within 16 bytes.
    const i64 most =
        family.spacing == 3 ? 3 : std::min<i64>({family.spacing, longest_record, 16 / bytes_of(base.type)});
    for (const Members* members : {&family.loads, &family.stores}) {
      for (auto first = members->begin(); first != members->end();) {
        int width = 1;
        while (width < most && members->contains(first->first + width)) ++width;
        // Three scalars are no vector, and gain only where they are all that an item has.
        if (width == 3 && family.spacing != 3) width = 2;
        while (!lanes_ && first->first % width != 0) width /= 2;
        const auto end = std::next(first, width);
        if (width > 1) add_record(first, end, members == &family.loads);
        first = end;
      }
    }
  }

  void add_record(Members::const_iterator first, Members::const_iterator end, bool is_load) {
    Record record{first->second.front(), {}};
    for (int field = 0; first != end; ++first, ++field) {
      for (const Id id : first->second) places[id] = {all.size(), field};
      const Id id = first->second.front();
      record.fields.push_back(id);
      record.anchor = is_load ? std::min(record.anchor, id) : std::max(record.anchor, id);
    }
    all.push_back(std::move(record));
  }

  const Kernel& kernel_;
  const std::vector<Range>& ranges_;
  /// None where records must be aligned.
  std::optional<PhaseLanes> lanes_;
};

}  // namespace

Kernel join_accesses(const Kernel& kernel, bool aligned) {
  const std::vector<Range> ranges = find_ranges(kernel);
  std::optional<JoinedAccesses> records;
  std::map<std::size_t, std::vector<Id>> loaded;
  return number_values(rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    const Instruction& each = kernel[old];
    if (each.op == Op::phase) records.emplace(kernel, ranges, old, aligned);
    if (!records || !records->places.contains(old)) return std::nullopt;
    const auto [number, field] = records->places.at(old);
    const Record& record = records->all[number];
    if (old == record.anchor) {
      Access wide = each.access;
      wide.width = static_cast<int>(record.fields.size());
      const Id first = record.fields.front();
      Id index = first <= old ? out.mapped(kernel[first].operands[0])
                              : out.apply(Op::sub, out.mapped(each.operands[0]), field);
      if (aligned) {
        wide.stride *= wide.width;
        index = out.apply(Op::shr, index, std::countr_zero(record.fields.size()));
      }
      if (each.op == Op::load) {
        loaded[number] = out.load(wide, each.type, index, each.where);
      } else {
        std::vector<Id> values;
        for (const Id store : record.fields) values.push_back(out.mapped(kernel[store].operands[1]));
        out.store(wide, index, values, each.where);
      }
    }
    return each.op == Op::load ? loaded[number][field] : old;
  }));
}

}  // namespace sennit::passes
