#include "ir/evaluate.hpp"
#include "passes/vectors/widening.hpp"

namespace sennit::passes {

using namespace ir;

Widening::Widening(Rewriter& out, const Kernel& kernel, const std::vector<Range>& ranges,
                   const std::vector<int>& uses, const Target& target, Id phase, int width, int row)
    : out_(out),
      kernel_(kernel),
      ranges_(ranges),
      uses_(uses),
      target_(target),
      phase_(phase),
      row_(row),
      width_(width),
      lanes_(kernel, ranges, phase, width_) {}

void Widening::write() {
  const std::vector<Total> totals = find_totals(kernel_, uses_, phase_);
  for (const Total& total : totals) {
    const Instruction& first = kernel_[total.front()];
    Ids variables(first.access.width);
    for (Id& variable : variables) variable = out_.variable(identity_of(out_, first), width_);
    for (const Id atomic : total) partials_[atomic] = variables;
  }

  write_loops(out_.apply(Op::max, out_.mapped(kernel_[phase_].operands[0]), 0));
  for (const Total& total : totals) {
    Ids results;
    for (const Id variable : partials_[total.front()])
      results.push_back(fold(combiner_of(kernel_[total.front()].atomic), out_.get(variable)));
    deliver_total(out_, kernel_, phase_, total, results);
  }
}

struct Widening::Survey {
  int operations = 0;
  /// In scalars, and more for those that are gathered.
  int accesses = 0;
  /// Whether all lanes take one way through it without masks.
  bool is_plain = true;
  /// Whether running an item twice does what running it once does.
  bool can_repeat = true;
};

Widening::Survey Widening::survey() const {
  Survey found;
  std::set<int> read;
  std::set<int> written;
  walk(kernel_, kernel_[phase_].body, [&](Id id) {
    const Instruction& each = kernel_[id];
    found.operations += is_pure(each.op) && !lanes_.is_uniform(id) ? 1 : 0;
    found.is_plain = found.is_plain && !each.access.is_gated && each.op != Op::loop;
    if (!is_access(each.op)) return;
    found.accesses += each.access.width * (lanes_.step_of(each) ? 1 : 4);
    if (each.op != Op::store) read.insert(each.access.array);
    if (each.op != Op::load) written.insert(each.access.array);
  });
  found.can_repeat = std::ranges::none_of(written, [&](int array) { return read.contains(array); });
  return found;
}

/// Whole vectors, and then the cheapest way for what is left.
void Widening::write_loops(Id count) {
  constexpr int light = 150;
  const Id zero = out_.number(out_.type_of(count), 0);
  const auto known = integer_of(out_.kernel(), count);
  if (width_ == 1 || (known && *known % width_ == 0)) return write_vectors(zero, count, false);

  // Masks cost little beside much arithmetic, and one copy of it compiles in half the time.
  const Survey body = survey();
  if (ranges_[phase_].high + 1 < width_ ||
      (target_.has_gathers() && body.operations > light + 30 * body.accesses))
    return write_vectors(zero, count, true);

  const bool can_start_anywhere = !lanes_.needs_alignment() && !uses_items(kernel_, phase_);
  const bool can_overlap = body.can_repeat && can_start_anywhere;
  const bool avoids_masks = !target_.has_cheap_masks() && body.is_plain && partials_.empty() &&
                            (can_overlap || body.operations < light);
  const auto write_few = [&](Id begin, Id end) {
    if (!avoids_masks) return write_vectors(begin, end, true);
    Widening(out_, kernel_, ranges_, uses_, target_, phase_, 1, row_).write_vectors(begin, end, false);
  };
  const bool wants_lead = can_start_anywhere && body.is_plain && partials_.empty() && body.operations < light;
  const Id lead = wants_lead ? items_before_boundary(count) : zero;
  const Id whole =
      out_.apply(Op::sub, {count, out_.apply(Op::bit_and, out_.apply(Op::sub, {count, lead}), width_ - 1)});
  if (avoids_masks && can_overlap) {
    write_overlapping(lead, whole, count);
    return write_few(out_.select(out_.apply(Op::eq, whole, 0), zero, count), count);
  }
  if (out_.constant_of(lead) == Bits{0}) {
    write_vectors(lead, whole, false);
    return write_few(whole, count);
  }
  // One copy of the code serves both ends.
  const Id begin = out_.variable(zero);
  const Id end = out_.variable(lead);
  out_.repeat([&] {
    const Id last = out_.get(end);
    write_few(out_.get(begin), last);
    out_.exit_if(out_.apply(Op::eq, {last, count}));
    write_vectors(lead, whole, false);
    out_.set(begin, whole);
    out_.set(end, count);
  });
}

/// The same loop runs again for one vector that starts with the first item, and for one that ends with the
/// last.
void Widening::write_overlapping(Id lead, Id whole, Id count) {
  const Id zero = out_.number(out_.type_of(count), 0);
  const Id begin = out_.variable(zero);
  const Id end = out_.variable(
      out_.select(out_.apply(Op::eq, lead, 0), whole, out_.number(out_.type_of(count), width_)));
  out_.repeat([&] {
    const Id last = out_.get(end);
    write_vectors(out_.get(begin), last, false);
    out_.exit_if(out_.apply(Op::bit_or, {out_.apply(Op::eq, {last, count}), out_.apply(Op::eq, last, 0)}));
    const Id is_middle_next = out_.apply(Op::lt, {last, whole});
    out_.set(begin, out_.select(is_middle_next, lead, out_.apply(Op::sub, count, width_)));
    out_.set(end, out_.select(is_middle_next, whole, count));
  });
}

void Widening::write_vectors(Id begin, Id end, bool is_partial) {
  const Scalar type = out_.type_of(end);
  // Where the end is a variable's, range analysis must be told that the loop cannot wrap.
  if (!out_.constant_of(end))
    end = out_.apply(Op::min, end, static_cast<i64>(std::min(ranges_[phase_].high + 1, highest(type))));
  Instruction loop{Op::loop, type, {begin, end, out_.number(type, width_)}};
  const auto from = integer_of(out_.kernel(), begin);
  const auto to = integer_of(out_.kernel(), end);
  if (from && to) {
    if (*from >= *to) return;
    // Unrolled, the per-item arrays of a small group can stay in registers.
    const auto rounds = static_cast<u64>((*to - *from + width_ - 1) / width_);
    if (width_ > 1 && rounds > 1 && rounds <= 4 && kernel_[phase_].body.size() < 200) loop.immediate = rounds;
  }
  const Id first = out_.open(std::move(loop));
  out_.map(phase_, first);
  if (is_partial)
    live_ = out_.apply(Op::lt, {ramp(out_.number(type, 0), 1), out_.apply(Op::sub, {end, first})});
  fetched_.clear();
  copy(kernel_[phase_].body);
  live_.reset();
  out_.close();
}

void Widening::copy(const Block& block) {
  for (const Id old : block) out_.map(old, copy(old));
}

Id Widening::copy(Id old) {
  const Instruction& each = kernel_[old];
  const auto operand = [&](int i) { return each.operands[i]; };
  const auto as_held_by = [&](Id variable, Id given) {
    return lanes_[variable].kind == Lanes::varying ? value(given) : out_.mapped(given);
  };
  switch (each.op) {
    case Op::variable:
      return out_.variable(as_held_by(old, operand(0)), lanes_[old].kind == Lanes::varying ? width_ : 1);
    case Op::get: return out_.get(out_.mapped(operand(0)));
    case Op::set: out_.set(out_.mapped(operand(0)), as_held_by(operand(0), operand(1))); return old;
    case Op::load: return (fields_[old] = load(old)).front();
    case Op::extract:
      return fields_.contains(operand(0)) ? fields_[operand(0)][each.immediate] : out_.copy(old);
    case Op::store: store(old); return old;
    case Op::atomic: return update(old);
    case Op::prefetch: {
      Place place = place_of(old);
      place.gate.reset();
      const bool is_one_line = place.step && std::abs(*place.step) <= place.size();
      for (int lane = 0; lane < (is_one_line ? 1 : width_); ++lane)
        access(Op::prefetch, in_lane(place, lane), 1);
      return old;
    }
    case Op::any_in_lockstep: return any(out_.mapped(operand(0)));
    case Op::loop:
    case Op::branch:
      out_.map(old, out_.open(out_.translated(old)));
      copy(each.body);
      out_.open_otherwise();
      copy(each.otherwise);
      out_.close();
      return out_.mapped(old);
    default: break;
  }
  if (lanes_[old].kind != Lanes::varying) return out_.copy(old);
  if (each.op == Op::mul && lanes_[operand(0)].kind == Lanes::linear) {
    // A hash of the index wraps around too often to count as linear, but is a ramp all the same.
    if (const auto factor = integer_of(kernel_, operand(1)))
      return ramp(out_.copy(old), static_cast<i64>(*factor * lanes_[operand(0)].stride));
  }
  Instruction wide = each;
  for (Id& given : wide.operands) given = value(given);
  return out_.append(std::move(wide));
}

Id Widening::value(Id old) {
  return lanes_[old].kind == Lanes::linear ? ramp(out_.mapped(old), lanes_[old].stride) : out_.mapped(old);
}

Id Widening::as_vector(Id value) {
  return out_.lanes_of(value) == width_ ? value : out_.join(Ids(width_, value));
}

Id Widening::ramp(Id first, i64 stride) {
  const Id numbers = out_.append({.op = Op::lane, .type = out_.type_of(first), .lanes = width_});
  return out_.apply(Op::add, {out_.apply(Op::mul, numbers, stride), first});
}

Id Widening::any(Id mask) {
  if (out_.lanes_of(mask) == 1) return mask;
  if (live_) mask = out_.apply(Op::bit_and, {mask, *live_});
  return out_.apply(Op::ne, out_.append({Op::mask_bits, Scalar::u64, {mask}}), 0);
}

Id Widening::fold(Op op, Id vector) {
  for (int half = out_.lanes_of(vector) / 2; half > 0; half /= 2)
    vector = out_.apply(op, {out_.slice(vector, 0, half), out_.slice(vector, half, half)});
  return vector;
}

Kernel widen(const Kernel& kernel, const Target& target) {
  const std::vector<Range> ranges = find_ranges(kernel);
  const std::vector<int> uses = count_uses(kernel);
  int widest = 1;
  walk(kernel, kernel.body, [&](Id id) {
    if (kernel[id].op == Op::phase) widest = std::max(widest, static_cast<int>(kernel[id].immediate));
  });
  const int row = (kernel.group_size + widest - 1) / widest * widest;

  Kernel wide = rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    if (kernel[old].op != Op::phase) return std::nullopt;
    Widening(out, kernel, ranges, uses, target, old, static_cast<int>(kernel[old].immediate), row).write();
    return old;
  });
  for (Array& array : wide.arrays) {
    if (array.role != Role::per_item) continue;
    array.role = Role::shared;
    array.count *= array.is_local ? widest : row;
  }
  return wide;
}

}  // namespace sennit::passes
