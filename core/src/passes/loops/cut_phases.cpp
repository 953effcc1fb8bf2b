// Index-set splitting, at run time. `i % n`, `i / n` and `i < n` are linear or constant for long runs of i.
// The phase becomes a loop that finds how long the next run is, and a phase over just that run.

#include <algorithm>
#include <map>

#include "ir/builder.hpp"
#include "ir/ranges.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

constexpr int widest_shift = 30;

/// How a value changes from one index of a run to the next.
struct Slope {
  i64 stride = 0;
  /// Whether the run must end where the value stops having that stride.
  bool is_cut = false;
  /// Whether it comes from the phase's index, and whether through a cut.
  bool has_index = false;
  bool has_cut = false;
  /// Whether it is a coordinate of a grid, or a few places from an index: clamping it changes few items.
  bool is_neighbour = false;
  /// Whether it is a first quotient or remainder of the index. Such cuts give rows, which other cuts divide.
  bool starts_row = false;
};

/// Finds the values that can be worked out before a run starts.
class Slopes {
public:
  Slopes(const Kernel& kernel, const std::vector<Range>& ranges, Id phase)
      : kernel_(kernel), ranges_(ranges), phase_(phase), matters_(kernel.code.size()) {
    walk(kernel, kernel[phase].body, [&](Id id) {
      if (is_access(kernel[id].op) || kernel[id].op == Op::branch) mark(kernel[id].operands[0]);
    });
    of_[phase] = {.stride = 1, .has_index = true};
    walk(kernel, kernel[phase].body, [&](Id id) {
      if (const auto slope = find(id)) of_[id] = *slope;
    });
  }

  /// In the order of the code.
  const std::map<Id, Slope>& all() const { return of_; }
  i64 stride(Id id) const { return id < phase_ ? 0 : of_.at(id).stride; }

  /// The divisors, masks and shifts that the kernel works out, with the values that give long runs.
  const std::map<Id, Range>& periods() const { return periods_; }

  bool are_worth_cutting() const {
    constexpr int most = 48;
    const auto cuts = std::ranges::count_if(of_, [](const auto& entry) { return entry.second.is_cut; });
    return cuts > 0 && cuts <= most && !needs_whole_vectors_;
  }

private:
  void mark(Id id) {
    if (id <= phase_ || matters_[id] || !is_pure(kernel_[id].op)) return;
    matters_[id] = true;
    for (const Id operand : kernel_[id].operands) mark(operand);
  }

  std::optional<Slope> find(Id id) {
    const Instruction& each = kernel_[id];
    if (is_leaf(each.op) || (each.op == Op::get && each.operands[0] < phase_)) return Slope{};
    if (!is_pure(each.op) || each.op == Op::any_in_lockstep) return std::nullopt;
    Slope slope;
    std::vector<Slope> given;
    for (const Id operand : each.operands) {
      if (operand >= phase_ && !of_.contains(operand)) return std::nullopt;
      given.push_back(operand < phase_ ? Slope{} : of_[operand]);
      slope.has_index |= given.back().has_index;
      slope.has_cut |= given.back().has_cut;
    }
    if (std::ranges::all_of(given, [](const Slope& one) { return one.stride == 0; })) return slope;
    if (!is_comparison(each.op) && (!is_integer(each.type) || bytes_of(each.type) < 4)) return std::nullopt;

    std::optional<Wide> stride = linear_stride(each, given);
    if (stride) {
      const auto by = integer_of(kernel_, each.operands.back());
      const bool shifts = (each.op == Op::add || each.op == Op::sub) && by && *by >= -8 && *by <= 8;
      slope.is_neighbour = shifts || (each.op == Op::cast && given[0].is_neighbour);
    } else if (matters_[id]) {
      stride = stride_in_runs(each, given);
      slope.starts_row = !slope.has_cut && (each.op == Op::div || each.op == Op::rem);
      slope.is_cut = slope.has_cut = true;
      slope.is_neighbour = true;
    }
    if (!stride || *stride < -(1 << 16) || *stride > 1 << 16) return std::nullopt;
    slope.stride = static_cast<i64>(*stride);
    return slope;
  }

  std::optional<Wide> linear_stride(const Instruction& each, const std::vector<Slope>& given) const {
    const Wide a = given.front().stride;
    const Wide b = given.back().stride;
    const auto known = integer_of(kernel_, each.operands.back());
    const auto factor = known ? known : integer_of(kernel_, each.operands[0]);
    switch (each.op) {
      case Op::add: return a + b;
      case Op::sub: return a - b;
      case Op::neg: return -a;
      case Op::mul: return factor ? std::optional(*factor * (a + b)) : std::nullopt;
      case Op::shl:
        return known && *known >= 0 && *known < 32 ? std::optional(a * (Wide{1} << *known)) : std::nullopt;
      case Op::select: return given[1].stride == b ? std::optional(b) : std::nullopt;
      case Op::cast: {
        const Scalar from = kernel_[each.operands[0]].type;
        const Range& range = ranges_[each.operands[0]];
        const bool cannot_wrap = range.high - range.low + (a < 0 ? -a : a) <= highest(from) - lowest(from);
        return bytes_of(each.type) <= bytes_of(from) || cannot_wrap ? std::optional(a) : std::nullopt;
      }
      default: return std::nullopt;
    }
  }

  /// Nothing if there are no runs, or they would often be short.
  std::optional<Wide> stride_in_runs(const Instruction& each, const std::vector<Slope>& given) {
    const Slope& a = given[each.op == Op::select ? 1 : 0];
    const Slope& b = given.back();
    if (a.stride != 0 && b.stride != 0) return std::nullopt;
    if (is_comparison(each.op)) return 0;
    if (each.op == Op::min || each.op == Op::max || each.op == Op::select)
      return (a.stride != 0 ? a : b).is_neighbour ? std::optional(a.stride + b.stride) : std::nullopt;

    const bool keeps_low_part = each.op == Op::rem || each.op == Op::bit_and;
    if ((!keeps_low_part && each.op != Op::div && each.op != Op::shr) || a.stride < 1 || a.stride > 4)
      return std::nullopt;
    const auto known = integer_of(kernel_, each.operands[1]);
    if (each.op == Op::shr && (known ? *known < 0 || *known > widest_shift : b.has_index))
      return std::nullopt;
    // Only `n - 1` says of a mask that its bits are the low ones.
    const Instruction& mask = kernel_[each.operands[1]];
    if (each.op == Op::bit_and && !known &&
        (mask.op != Op::sub || integer_of(kernel_, mask.operands[1]) != 1))
      return std::nullopt;
    Wide period = ranges_[each.operands[1]].high;
    if (each.op == Op::shr) period = Wide{1} << std::clamp<Wide>(period, 0, widest_shift);
    if (each.op == Op::bit_and && known) period = (*known + 1) & ~*known;
    if (period > (known ? 64 : max_tiny_number)) {
      if (!known && !b.has_index) note_period(each.op, each.operands[1]);
      return keeps_low_part ? a.stride : 0;
    }
    // A small tile of items, whose rows vectors follow only if they start at multiples of their lanes.
    needs_whole_vectors_ |= !a.has_cut && a.stride == 1 && period % 4 == 0;
    return std::nullopt;
  }

  void note_period(Op op, Id id) {
    const Range good = op == Op::shr ? Range{std::bit_width(u64{max_tiny_number}), widest_shift}
                                     : Range{max_tiny_number, ranges_[id].high};
    // A launch has a variant of its own for a parameter that is a short period.
    const Instruction& given = kernel_[kernel_[id].op == Op::cast ? kernel_[id].operands[0] : id];
    if (op != Op::shr && given.op == Op::parameter && kernel_.parameters[given.immediate].is_period) return;
    if (!ranges_[id].within(good.low, good.high) && (op == Op::shr || !periods_.contains(id)))
      periods_[id] = good;
  }

  const Kernel& kernel_;
  const std::vector<Range>& ranges_;
  const Id phase_;
  /// Whether an index or a branch depends on the value.
  std::vector<bool> matters_;
  std::map<Id, Slope> of_;
  std::map<Id, Range> periods_;
  bool needs_whole_vectors_ = false;
};

/// Works out, from the values at a run's first index, how many more indices it has.
class RunLength {
public:
  RunLength(Rewriter& out, const Slopes& slopes, Id most)
      : out_(out), slopes_(slopes), more_(out.cast(Scalar::u64, most)) {}

  Id more() const { return more_; }

  void cut_at(const Instruction& each) {
    const Id a = each.operands[each.op == Op::select ? 1 : 0];
    const Id b = each.operands.back();
    switch (each.op) {
      case Op::select: return end_unless(out_.mapped(each.operands[0]), slopes_.stride(a) != 0);
      case Op::min:
      case Op::max:
        keep_order(Op::le, a, b);
        return end_unless(out_.apply(Op::le, {out_.mapped(a), out_.mapped(b)}),
                          (slopes_.stride(a) != 0) == (each.op == Op::min));
      case Op::div:
      case Op::rem: return keep_quotient(out_.mapped(a), out_.mapped(b), slopes_.stride(a));
      case Op::shr:
        return keep_high_bits(
            a, out_.apply(Op::sub, out_.apply(Op::shl, {like(out_.mapped(a), 1), out_.mapped(b)}), 1));
      case Op::bit_and:
        return keep_high_bits(
            a, out_.apply(Op::bit_and, {out_.mapped(b),
                                        out_.apply(Op::bit_not, {out_.apply(Op::add, out_.mapped(b), 1)})}));
      default: return keep_order(each.op, a, b);
    }
  }

private:
  Id like(Id value, Wide number) { return out_.constant(out_.type_of(value), static_cast<Bits>(number)); }
  Id top(Id value) { return like(value, highest(out_.type_of(value))); }

  /// The value, which rises, may go as far as `last`.
  void keep_within(Id value, Id last, i64 stride) {
    const Id room = out_.cast(unsigned_like(out_.type_of(value)), out_.apply(Op::sub, {last, value}));
    more_ = out_.apply(Op::min, {more_, out_.cast(Scalar::u64, out_.apply(Op::div, room, stride))});
  }

  void end_unless(Id condition, bool wanted) {
    const Id none = like(more_, 0);
    more_ = wanted ? out_.select(condition, more_, none) : out_.select(condition, none, more_);
  }

  void keep_order(Op op, Id left, Id right) {
    const bool left_moves = slopes_.stride(left) != 0;
    const i64 stride = slopes_.stride(left_moves ? left : right);
    Id moving = out_.mapped(left_moves ? left : right);
    Id fixed = out_.mapped(left_moves ? right : left);
    if (stride < 0) {  // the complement reverses the order
      moving = out_.apply(Op::bit_not, {moving});
      fixed = out_.apply(Op::bit_not, {fixed});
    }
    // The answer changes on reaching `fixed`, on passing it, or both.
    const bool is_equality = op == Op::eq || op == Op::ne;
    const bool on_reaching = (op == Op::lt) == (left_moves == (stride > 0));
    Id last = top(moving);
    if (is_equality || !on_reaching) last = out_.select(out_.apply(Op::le, {moving, fixed}), fixed, last);
    if (is_equality || on_reaching)
      last = out_.select(out_.apply(Op::lt, {moving, fixed}), out_.apply(Op::sub, fixed, 1), last);
    keep_within(moving, last, std::abs(stride));
  }

  void keep_quotient(Id dividend, Id divisor, i64 stride) {
    const Id last =
        out_.select(out_.apply(Op::lt, dividend, 0), like(divisor, 0), out_.apply(Op::sub, divisor, 1));
    keep_within(out_.apply(Op::rem, {dividend, divisor}), last, stride);
    keep_within(dividend, top(dividend), stride);
    end_unless(out_.apply(Op::le, divisor, 0), false);
  }

  void keep_high_bits(Id old, Id low_bits) {
    keep_within(out_.apply(Op::bit_and, {out_.mapped(old), low_bits}), low_bits, slopes_.stride(old));
  }

  Rewriter& out_;
  const Slopes& slopes_;
  Id more_;
};

class Cutting {
public:
  explicit Cutting(const Kernel& kernel)
      : kernel_(kernel),
        ranges_(find_ranges(kernel)),
        out_(kernel, [this](Rewriter&, Id old) { return replace(old); }) {}

  Kernel run() {
    out_.copy(kernel_.body);
    return remove_dead_code(out_.finish());
  }

private:
  std::optional<Id> replace(Id old) {
    constexpr int shortest = 128;
    if (const auto found = in_run_.find(old); found != in_run_.end()) return found->second;
    if (kernel_[old].op != Op::phase || ranges_[old].high + 1 < shortest || uses_items(kernel_, old))
      return std::nullopt;
    const Slopes slopes(kernel_, ranges_, old);
    if (!slopes.are_worth_cutting()) return std::nullopt;
    if (slopes.periods().empty()) return write_runs(old, slopes);

    Id is_unfit = out_.constant(Scalar::boolean, 0);
    for (const auto& [period, good] : slopes.periods()) {
      const Id value = out_.recompute(period, [&](Id id) { return id < old; });
      const Id fitted = out_.apply(Op::min, out_.apply(Op::max, value, static_cast<i64>(good.low)),
                                   static_cast<i64>(good.high));
      is_unfit = out_.apply(Op::bit_or, {is_unfit, out_.apply(Op::ne, {value, fitted})});
    }
    out_.open({.op = Op::branch, .operands = {is_unfit}});
    out_.copy(old);
    out_.open_otherwise();
    write_runs(old, slopes);
    out_.close();
    return old;
  }

  /// Calls `write(first, most)`, which returns how many indices it took, until `count` are done.
  void in_steps(Id phase, Id count, const std::function<Id(Id, Id)>& write) {
    const Id next = out_.variable(out_.number(kernel_[phase].type, 0));
    out_.repeat([&] {
      out_.exit_if(out_.apply(Op::le, {count, out_.get(next)}));
      const Id first = within(phase, out_.get(next));
      out_.set(next, out_.apply(Op::add, {first, write(first, out_.apply(Op::sub, {count, first}))}));
    });
  }

  /// What is the same along a row is worked out once for all its runs.
  Id write_runs(Id phase, const Slopes& slopes) {
    const auto has_cut = [&](bool starts_row) {
      return std::ranges::any_of(slopes.all(), [&](const auto& entry) {
        return entry.second.is_cut && entry.second.starts_row == starts_row;
      });
    };
    in_steps(phase, out_.mapped(kernel_[phase].operands[0]), [&](Id first, Id most) {
      if (!has_cut(true) || !has_cut(false)) return write_run(phase, slopes, {{phase, first}}, most);
      RunLength row(out_, slopes, within(phase, out_.apply(Op::sub, most, 1)));
      std::map<Id, Id> starts{{phase, first}};
      for (const auto& [old, slope] : slopes.all()) {
        out_.map(old, old == phase ? first : out_.copy(old));
        if (!slope.starts_row) continue;
        row.cut_at(kernel_[old]);
        starts[old] = out_.mapped(old);
      }
      const Id length = length_of(phase, row);
      in_steps(phase, length, [&](Id done, Id left) {
        std::map<Id, Id> known;
        for (const auto& [old, start] : starts) known[old] = moved(start, slopes.stride(old), done);
        return write_run(phase, slopes, known, left);
      });
      return length;
    });
    return phase;
  }

  Id moved(Id start, i64 stride, Id steps) {
    return out_.apply(Op::add, {start, out_.apply(Op::mul, out_.cast(out_.type_of(start), steps), stride)});
  }

  Id length_of(Id phase, const RunLength& run) {
    return out_.apply(Op::add, within(phase, out_.cast(kernel_[phase].type, run.more())), 1);
  }

  /// Tells range analysis that a value is one of the phase's indices.
  Id within(Id phase, Id value) {
    return out_.apply(Op::min, out_.apply(Op::max, value, 0), static_cast<i64>(ranges_[phase].high));
  }

  /// `known` has what the phase's index, and any cuts that have been made already, are at the run's start.
  Id write_run(Id phase, const Slopes& slopes, const std::map<Id, Id>& known, Id left) {
    RunLength run(out_, slopes, within(phase, out_.apply(Op::sub, left, 1)));
    for (const auto& [old, slope] : slopes.all()) {
      out_.map(old, known.contains(old) ? known.at(old) : out_.copy(old));
      if (slope.is_cut && !known.contains(old)) run.cut_at(kernel_[old]);
    }
    const Id length = length_of(phase, run);
    out_.phase(length, [&](Id step) {
      for (const auto& [old, slope] : slopes.all()) {
        if (!slope.has_index) continue;
        in_run_[old] = slope.stride == 0 ? out_.mapped(old) : moved(out_.mapped(old), slope.stride, step);
        // What is linear in the cuts is left as it was written, for `narrow_indices` to see.
        if (slope.stride != 0 && !slope.is_cut && old != phase && kernel_[old].op != Op::select)
          in_run_.erase(old);
      }
      out_.map(phase, in_run_[phase]);
      out_.copy(kernel_[phase].body);
    });
    in_run_.clear();
    return length;
  }

  const Kernel& kernel_;
  const std::vector<Range> ranges_;
  Rewriter out_;
  std::map<Id, Id> in_run_;
};

}  // namespace

Kernel cut_phases(const Kernel& kernel) { return Cutting(kernel).run(); }

}  // namespace sennit::passes
