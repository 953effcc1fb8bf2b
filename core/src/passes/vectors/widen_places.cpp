// Where the lanes of an access go.

#include <utility>

#include "passes/vectors/widening.hpp"

namespace sennit::passes {

using namespace ir;

namespace {

constexpr i64 line_bytes = 64;
/// Elements, between rows that a prefetcher takes for different streams.
constexpr Wide far = 1024;

}  // namespace

Widening::Place Widening::place_of(Id old) {
  const Instruction& each = kernel_[old];
  Place place{each.access, each.type, 0, lanes_.step_of(each), live_, each.where};
  if (std::exchange(place.access.is_gated, false)) {
    const Id gate = as_vector(out_.mapped(each.operands.back()));
    place.gate = live_ ? out_.apply(Op::bit_and, {gate, *live_}) : gate;
  }
  if (kernel_.array_of(each).role == Role::per_item) {
    place_in_items(each, place);
  } else {
    place.index = place.step ? first_index(each.operands[0]) : value(each.operands[0]);
    const Instruction& index = kernel_[each.operands[0]];
    if (!place.step && index.op == Op::advance && lanes_.is_uniform(index.operands[1]))
      place.parts = {value(index.operands[0]), first_index(index.operands[1])};
  }
  return place;
}

/// Adding in 64 bits lets the compiler below make offsets and moving pointers of the parts.
Id Widening::first_index(Id old, int depth) {
  const Instruction& index = kernel_[old];
  const auto whole = [&](Id id) { return out_.cast(Scalar::i64, out_.mapped(id)); };
  if (old < phase_ || !is_pure(index.op) || depth > 6) return whole(old);
  const Id a = index.operands.front();
  const Id b = index.operands.back();
  const bool is_linear =
      index.op == Op::add || index.op == Op::sub || (index.op == Op::mul && integer_of(kernel_, b));
  if (is_linear && ranges_[old].exact)
    return out_.apply(index.op, {first_index(a, depth + 1), first_index(b, depth + 1)});
  // Lane 0 may be idle, and its part may then have wrapped around if it is far from a valid index.
  if (index.op != Op::advance || (!lanes_.is_uniform(a) && !ranges_[b].within(-max_halo, max_halo)))
    return whole(old);
  return out_.apply(Op::add, {first_index(a, depth + 1), first_index(b, depth + 1)});
}

void Widening::place_in_items(const Instruction& access, Place& place) {
  const bool is_local = kernel_.array_of(access).is_local;
  Id item = is_local ? out_.number(Scalar::i32, 0) : out_.cast(Scalar::i32, out_.mapped(phase_));
  if (ranges_[phase_].high >= kernel_.group_size) item = out_.apply(Op::rem, item, kernel_.group_size);
  Id scalar = out_.apply(Op::mul, out_.cast(Scalar::i32, value(access.operands[0])),
                         access.access.stride / place.size());
  scalar = out_.apply(Op::add, scalar, access.access.offset / place.size());
  place.access = {.array = access.access.array, .stride = place.size()};
  place.index = out_.apply(
      Op::add, {out_.apply(Op::mul, scalar, is_local ? width_ : row_), place.step ? item : ramp(item, 1)});
}

Widening::Place Widening::scattered(Place place) {
  const Array& array = kernel_.arrays[place.access.array];
  if (place.step) {
    place.index = ramp(out_.cast(array.count <= max_small_count ? Scalar::i32 : Scalar::i64, place.index),
                       *place.step / place.access.stride);
    place.step.reset();
  }
  return place;
}

Widening::Place Widening::ungated(Place place) {
  if (!place.gate) return place;
  place = scattered(place);
  place.index = out_.select(*place.gate, place.index, out_.number(out_.type_of(place.index), 0));
  place.gate.reset();
  place.parts.reset();
  return place;
}

Widening::Place Widening::in_lane(const Place& place, int lane) {
  Place one = place;
  if (place.parts) {
    one.index = out_.apply(
        Op::add, {out_.cast(Scalar::i64, out_.slice(place.parts->first, lane, 1)), place.parts->second});
    return one;
  }
  one.index = place.step ? out_.apply(Op::add, place.index, lane * *place.step / place.access.stride)
                         : out_.slice(place.index, lane, 1);
  return one;
}

/// A store across two lines of the cache takes twice as long, as do the loads that share its index. This is
/// how many items come before the first whose stores are aligned, if the buffer is; or 0 if the phase is
/// short.
Id Widening::items_before_boundary(Id count) {
  constexpr int fewest_vectors = 4;
  const Id zero = out_.number(out_.type_of(count), 0);
  if (ranges_[phase_].high + 1 < fewest_vectors * width_) return zero;
  std::vector<bool> is_known_ahead(kernel_.code.size(), true);
  for (const Id id : kernel_[phase_].body) {
    const Instruction& each = kernel_[id];
    is_known_ahead[id] = is_leaf(each.op) ||
                         (is_pure(each.op) && each.op != Op::any_in_lockstep &&
                          std::ranges::all_of(each.operands, [&](Id from) { return is_known_ahead[from]; }));
    const int size = bytes_of(each.type);
    if (each.op != Op::store || !kernel_.array_of(each).is_buffer() || each.access.stride != size ||
        lanes_.step_of(each) != size || !is_known_ahead[each.operands[0]])
      continue;
    if (lanes_[each.operands[0]].aligned && each.access.offset == 0) break;
    out_.map(phase_, zero);
    const Id first = out_.recompute(each.operands[0], [&](Id from) { return from <= phase_; });
    const Id place = out_.apply(Op::add, out_.cast(out_.type_of(count), first), each.access.offset / size);
    const Id lead = out_.apply(Op::bit_and, out_.apply(Op::neg, {place}),
                               std::min(width_, target_.vector_bytes / size) - 1);
    return out_.select(out_.apply(Op::lt, count, fewest_vectors * width_), zero, lead);
  }
  return zero;
}

/// How many bytes ahead of an access to fetch, where the processor's own prefetcher would fall behind; or 0.
int Widening::distance_ahead(Id old, const Place& place) const {
  const Array& array = kernel_.arrays[place.access.array];
  const i64 record_bytes = place.step.value_or(0);
  if (!array.is_buffer() || place.access.offset % line_bytes != 0 || live_) return 0;
  if (record_bytes < 1 || record_bytes > 4 * line_bytes) return 0;

  const auto count = integer_of(kernel_, kernel_[phase_].operands[0]);
  const bool is_short_row = count && *count % usual_lanes != 0;  // as `split_rows` leaves it
  bool has_short_rows = false;
  bool has_far_rows = false;
  bool has_next_group_beside = false;
  bool walks_down = false;
  const std::function<void(Id, int, bool)> look_at = [&](Id id, int depth, bool is_scaled) {
    const Instruction& each = kernel_[id];
    walks_down |= each.op == Op::loop && id > phase_ && is_scaled;
    has_short_rows |= each.op == Op::rem && each.operands[0] == phase_;
    const bool is_row = (each.op == Op::div && each.operands[0] == phase_) ||
                        (each.op == Op::loop && id < phase_ && is_short_row && short_rounds_of(kernel_, id));
    has_far_rows |= is_row && is_scaled;
    has_next_group_beside |= each.op == Op::group_id && !is_scaled;
    if (!is_pure(each.op) || depth > 10) return;
    const bool scales = each.op == Op::mul && integer_of(kernel_, each.operands[1]).value_or(far) >= far &&
                        integer_of(kernel_, each.operands[0]).value_or(far) >= far;
    for (const Id operand : each.operands) look_at(operand, depth + 1, is_scaled || scales);
  };
  look_at(kernel_[old].operands[0], 0, false);
  // A tile of a matrix.
  if (has_far_rows && has_next_group_beside) return 2 * line_bytes;
  if (has_short_rows) return 0;
  // Items that loop down the columns of a matrix start more streams than it can follow.
  if (walks_down) return static_cast<int>(std::max(2 * width_ * record_bytes, 2 * line_bytes));
  // Lanes with long records touch lines out of order. Intel's also neglects a buffer that is only written.
  return record_bytes > 16 || array.role == Role::out ? 2048 : 0;
}

void Widening::look_ahead(Id old, const Place& place) {
  const int distance = distance_ahead(old, place);
  if (distance == 0) return;
  // Indices such as `6 * i + k` are fields of one record.
  Id record = kernel_[old].operands[0];
  while (kernel_[record].op == Op::add || kernel_[record].op == Op::advance) {
    const auto field = integer_of(kernel_, kernel_[record].operands[1]);
    if (!field || *field < 0 || *field * place.access.stride >= std::min(*place.step, line_bytes)) break;
    record = kernel_[record].operands[0];
  }
  if (!fetched_.insert({place.access.array, record, place.access.offset}).second) return;
  Place ahead = place;
  ahead.gate.reset();
  ahead.access.offset += distance;
  for (int lane = 0; lane < width_; lane += static_cast<int>(std::max<i64>(line_bytes / *place.step, 1)))
    access(Op::prefetch, in_lane(ahead, lane), 1);
}

}  // namespace sennit::passes
