// Loads, stores and atomics of a vector of items. The best form is a whole vector of adjacent scalars. Next
// come whole vectors that are shuffled, and records of 2 or 4 scalars, which move whole and are transposed.
// The rest is gathered, or done lane by lane.

#include <numeric>
#include <utility>

#include "ir/evaluate.hpp"
#include "passes/vectors/widening.hpp"

namespace sennit::passes {

using namespace ir;

/// A load, store or prefetch of `lanes` scalars, which starts `scalar` scalars after the place.
Id Widening::access(Op op, const Place& place, int lanes, const Ids& values, int scalar) {
  Instruction each{.op = op,
                   .type = place.type,
                   .operands = {place.index},
                   .access = place.access,
                   .where = place.where,
                   .lanes = lanes};
  each.access.width = 1;
  each.access.offset += scalar * place.size();
  each.operands.insert(each.operands.end(), values.begin(), values.end());
  if (place.gate) each.operands.push_back(*place.gate);
  each.access.is_gated = place.gate.has_value();
  return out_.append(std::move(each));
}

Widening::Ids Widening::operands_of(Id old) {
  Ids values;
  for (const Id given : values_of(kernel_[old])) values.push_back(value(given));
  return values;
}

bool Widening::has_records(const Place& place) const {
  return (place.access.width == 2 || place.access.width == 4) && place.access.width <= width_;
}

/// Transposes each square block of the rows. Blocks of four floats fill 128 bits, where shuffles are
/// cheapest.
Widening::Ids Widening::transposed(const Ids& rows) {
  const int size = static_cast<int>(rows.size());
  // Takes runs of `run` lanes from a and b in turn, out of the lower or upper half of each block.
  const auto interleave = [&](Id a, Id b, int run, int half) {
    return out_.shuffle({as_vector(a), as_vector(b)}, width_, [&](int i) {
      const int within = i % size;
      return (within / run % 2) * width_ + (i - within) + half * size / 2 + within / (2 * run) * run +
             within % run;
    });
  };
  Ids pairs(size);
  for (int i = 0; i < size; ++i) pairs[i] = interleave(rows[i - i % 2], rows[i - i % 2 + 1], 1, i % 2);
  if (size == 2) return pairs;
  Ids quads(size);
  for (int i = 0; i < size; ++i) quads[i] = interleave(pairs[i / 2], pairs[i / 2 + 2], 2, i % 2);
  return quads;
}

/// Each lane's scalars, as one short vector.
Widening::Ids Widening::records_of(const Ids& columns) {
  const int size = static_cast<int>(columns.size());
  const Ids rows = transposed(columns);
  Ids records(width_);
  for (int lane = 0; lane < width_; ++lane)
    records[lane] = out_.slice(rows[lane % size], lane / size * size, size);
  return records;
}

Widening::Ids Widening::load_records(const Place& place) {
  const int size = place.access.width;
  Ids rows(size);
  for (int k = 0; k < size; ++k) {
    Ids records;
    for (int lane = k; lane < width_; lane += size)
      records.push_back(access(Op::load, in_lane(place, lane), size));
    rows[k] = out_.join(records);
  }
  return transposed(rows);
}

/// Loads the stretch that the lanes span, and picks theirs out. All fields load the same stretch.
Id Widening::load_spaced(const Place& place, int scalar) {
  const int step = static_cast<int>(*place.step / place.size());
  const bool takes_records = *place.step == place.access.stride && place.access.width <= step;
  const int start = takes_records ? -place.access.offset / place.size() : std::min(step, 0) * (width_ - 1);
  const int span = takes_records ? step * width_ : std::abs(step) * (width_ - 1) + place.access.width;
  const auto position = [&](int lane) { return scalar + lane * step - start; };
  Id picked = 0;
  for (int covered = 0; covered < span; covered += width_) {
    const int from = std::min(covered, span - width_);
    const Id stretch = access(Op::load, place, width_, {}, start + from);
    if (covered == 0 && span > width_) {
      picked = stretch;
      continue;
    }
    picked = out_.shuffle({covered == 0 ? stretch : picked, stretch}, width_, [&](int lane) {
      if (position(lane) >= covered && position(lane) < from + width_) return width_ + position(lane) - from;
      return covered == width_ && position(lane) < width_ ? position(lane) : lane;
    });
  }
  return picked;
}

/// With `i / 2`, every other lane reads the next scalar: the even lanes are one short vector, and the odd
/// ones another.
Id Widening::load_repeated(Id old, Place place) {
  const auto [quotient, divisor] = *lanes_.quotient_in(kernel_[old]);
  const auto in_lane_0 = [&](Id id) {
    return out_.cast(Scalar::i64,
                     out_.recompute(id, [&](Id from) { return lanes_[from].kind != Lanes::varying; }));
  };
  const Id shared = out_.apply(Op::sub, {in_lane_0(kernel_[old].operands[0]), in_lane_0(quotient)});
  const Id dividend = in_lane_0(kernel_[quotient].operands[0]);
  const int lanes = width_ / divisor;
  Ids parts(divisor);
  for (int lane = 0; lane < divisor; ++lane) {
    place.index =
        out_.apply(Op::add, {shared, out_.apply(Op::shr, out_.apply(Op::add, dividend, lane), divisor / 2)});
    parts[lane] = access(Op::load, place, lanes);
  }
  return out_.shuffle({out_.join(parts)}, width_,
                      [&, divisor = divisor](int lane) { return lane % divisor * lanes + lane / divisor; });
}

Id Widening::gather(const Place& place) {
  if (!target_.has_gathers() || place.size() < 4 || (place.step && !place.gate) || width_ < 4) {
    const Place each = ungated(place);
    Ids scalars(width_);
    for (int lane = 0; lane < width_; ++lane) scalars[lane] = access(Op::load, in_lane(each, lane), 1);
    return out_.join(scalars);
  }
  // The instruction takes a signed index, and scales it by 8 at most.
  Place all = scattered(place);
  const int scale = std::gcd(all.access.stride, 8);
  const Array& array = kernel_.arrays[all.access.array];
  const bool is_short = array.bytes() / scale <= max_small_count && bytes_of(out_.type_of(all.index)) <= 4;
  all.index = out_.apply(Op::mul, out_.cast(is_short ? Scalar::i32 : Scalar::i64, all.index),
                         all.access.stride / scale);
  all.access.stride = scale;
  return access(Op::load, all, width_);
}

bool Widening::is_usually_adjacent(Id old) const {
  const Instruction& each = kernel_[old];
  const Array& array = kernel_.array_of(each);
  const Scalar type = kernel_[each.operands[0]].type;
  return lanes_[each.operands[0]] == Lanes{Lanes::varying, 1} && array.role != Role::per_item &&
         each.access.width == 1 && each.access.stride == bytes_of(each.type) &&
         (bytes_of(type) == 8 || (type == Scalar::i32 && array.count <= max_small_count));
}

/// Tests whether this vector's indices are consecutive.
void Widening::if_adjacent(const Place& place, const std::function<void(const Place&)>& then,
                           const std::function<void()>& otherwise) {
  const Id first = out_.slice(place.index, 0, 1);
  Place adjacent = place;
  adjacent.index = out_.cast(Scalar::i64, first);
  Id differs = out_.apply(Op::ne, {place.index, ramp(first, 1)});
  if (place.gate) differs = out_.apply(Op::bit_and, {differs, *place.gate});
  out_.open({.op = Op::branch, .operands = {any(differs)}});
  otherwise();
  out_.open_otherwise();
  then(adjacent);
  out_.close();
}

Widening::Ids Widening::load(Id old) {
  Place place = place_of(old);
  const Array& array = kernel_.array_of(kernel_[old]);
  const Id index = kernel_[old].operands[0];
  const int count = place.access.width;
  // These cannot be out of bounds in an idle lane alone.
  const i64 last = (array.bytes() - place.access.offset - count * place.size()) / place.access.stride;
  const bool is_inside = !array.is_buffer() && !live_ && ranges_[index].within(0, last);
  if (place.step == 0 || (place.step && array.role == Role::per_item) || is_inside) place.gate.reset();
  if (lanes_.is_uniform(old)) return out_.load(place.access, place.type, place.index, place.where);
  look_ahead(old, place);
  if (const auto distances = place.gate ? std::nullopt : lanes_.permutation_of(kernel_[old])) {
    const int lowest = std::ranges::min(*distances);
    place.index = out_.cast(Scalar::i64, out_.recompute(index, [&](Id id) { return id == phase_; }));
    const Id stretch = access(Op::load, place, width_, {}, lowest);
    return {out_.shuffle({stretch}, width_, [&](int lane) { return (*distances)[lane] - lowest; })};
  }
  if (!place.gate && lanes_.quotient_in(kernel_[old])) return {load_repeated(old, place)};

  const i64 step = place.step.value_or(0) / place.size();
  const bool is_spaced = !place.gate && step != 0 && std::abs(step) <= (count == 1 ? 4 : 3);
  if (!is_spaced && has_records(place)) return load_records(ungated(place));
  if (is_usually_adjacent(old)) {
    const Id result = out_.variable(out_.number(place.type, 0), width_);
    if_adjacent(
        place, [&](const Place& adjacent) { out_.set(result, access(Op::load, adjacent, width_)); },
        [&] { out_.set(result, gather(place)); });
    return {out_.get(result)};
  }
  Ids fields(count);
  for (int k = 0; k < count; ++k) {
    Place field = place;
    field.access.offset += k * place.size();
    fields[k] = step == 1 && count == 1 ? access(Op::load, field, width_)
                : is_spaced             ? load_spaced(place, k)
                                        : gather(field);
  }
  return fields;
}

/// Adjacent records that are written whole.
void Widening::store_interleaved(const Place& place, const Ids& columns) {
  const int count = static_cast<int>(columns.size());
  for (int first = 0; first < count * width_; first += width_) {
    Id stretch = as_vector(columns[0]);
    for (int k = 1; k < count; ++k) {
      stretch = out_.shuffle({stretch, as_vector(columns[k])}, width_, [&](int i) {
        const int item = (first + i) / count;
        return (first + i) % count == k ? width_ + item : k == 1 ? item : i;
      });
    }
    access(Op::store, place, width_, {stretch}, first);
  }
}

void Widening::store(Id old) {
  Place place = place_of(old);
  Ids values = operands_of(old);
  const int count = place.access.width;
  const bool is_same = std::ranges::all_of(values, [&](Id each) { return out_.lanes_of(each) == 1; });
  if (width_ == 1 || (place.step == 0 && is_same))
    return out_.store(place.access, place.index, values, place.where);
  look_ahead(old, place);

  if (place.step && place.gate && kernel_.array_of(kernel_[old]).role == Role::per_item) {
    // Without a mask, the compiler below can keep the array in registers.
    const Id gate = *std::exchange(place.gate, std::nullopt);
    values[0] = out_.select(gate, values[0], access(Op::load, place, width_));
  }
  if (count == 1 && place.step == place.size()) {
    access(Op::store, place, width_, values);
  } else if (count == 1 && place.step == -place.size() && !place.gate) {
    const Id reversed =
        out_.shuffle({as_vector(values[0])}, width_, [&](int lane) { return width_ - 1 - lane; });
    access(Op::store, place, width_, {reversed}, 1 - width_);
  } else if (is_usually_adjacent(old)) {
    if_adjacent(
        place, [&](const Place& adjacent) { access(Op::store, adjacent, width_, values); },
        [&] { in_each_lane(old, place, values); });
  } else if (!place.gate && count < 4 && place.step == count * place.size()) {
    store_interleaved(place, values);
  } else if (!place.gate && has_records(place)) {
    const Ids records = records_of(values);
    for (int lane = 0; lane < width_; ++lane) access(Op::store, in_lane(place, lane), count, {records[lane]});
  } else {
    in_each_lane(old, place, values);
  }
}

Id Widening::update(Id old) {
  const Instruction& atomic = kernel_[old];
  Place place = place_of(old);
  Ids values = operands_of(old);
  if (!is_blind_update(atomic, uses_[old])) return in_each_lane(old, place, values);

  const Op op = combiner_of(atomic.atomic);
  const auto of_active = [&](Id given) {
    return place.gate ? out_.select(*place.gate, given, identity_of(out_, atomic)) : given;
  };
  if (const auto partial = partials_.find(old); partial != partials_.end()) {
    for (std::size_t k = 0; k < values.size(); ++k)
      out_.set(partial->second[k], out_.apply(op, {out_.get(partial->second[k]), of_active(values[k])}));
    return old;
  }
  if (place.step == 0) {
    for (Id& given : values) given = fold(op, as_vector(of_active(given)));
    return in_one_lane(old, place, values);
  }
  const auto combine = [&](const Place& cells, int lanes, Id given) {
    access(Op::store, cells, lanes, {out_.apply(op, {access(Op::load, cells, lanes), given})});
  };
  if (target_.is_contended(atomic) || width_ == 1) return in_each_lane(old, place, values);
  if (values.size() == 1 && place.step == place.size()) {
    combine(place, width_, values[0]);
  } else if (!place.gate && has_records(place)) {
    const Ids records = records_of(values);  // one lane after another, as two may have the same cell
    for (int lane = 0; lane < width_; ++lane)
      combine(in_lane(place, lane), place.access.width, records[lane]);
  } else {
    in_each_lane(old, place, values);
  }
  return old;
}

/// The source's store or atomic, on scalars.
Id Widening::in_one_lane(Id old, const Place& place, const Ids& values) {
  Instruction one = kernel_[old];
  one.access = place.access;
  one.operands = {place.index};
  one.operands.insert(one.operands.end(), values.begin(), values.end());
  return out_.append(std::move(one));
}

Id Widening::in_each_lane(Id old, const Place& place, const Ids& values) {
  if (place.gate) return in_active_lanes(old, place, values);
  Ids results(width_);
  for (int lane = 0; lane < width_; ++lane) {
    Ids own = values;
    for (Id& given : own) given = out_.slice(given, lane, 1);
    results[lane] = in_one_lane(old, in_lane(place, lane), own);
  }
  return uses_[old] > 0 ? out_.join(results) : old;
}

/// A loop over the gate's bits. The vectors go through memory, where a lane can be picked by a variable.
Id Widening::in_active_lanes(Id old, const Place& place, const Ids& values) {
  const Id zero = out_.number(Scalar::i32, 0);
  const auto spill = [&](Id vector) {
    const Scalar type = out_.type_of(vector);
    const Place cells{out_.declare(Role::shared, "lanes", type, width_), type, zero};
    access(Op::store, cells, width_, {vector});
    return cells;
  };
  Ids all = values;
  all.push_back(place.index);
  std::vector<std::optional<Place>> spilled;
  for (const Id given : all)
    spilled.push_back(out_.lanes_of(given) > 1 ? std::optional(spill(given)) : std::nullopt);
  const auto results = uses_[old] > 0 ? std::optional(spill(out_.number(place.type, 0))) : std::nullopt;

  const Id left = out_.variable(out_.append({Op::mask_bits, Scalar::u64, {*place.gate}}));
  out_.repeat([&] {
    const Id bits = out_.get(left);
    out_.exit_if(out_.apply(Op::eq, bits, 0));
    const Id below = out_.apply(Op::sub, bits, 1);
    const Id lane = out_.cast(
        Scalar::i64,
        out_.apply(Op::popcount, {out_.apply(Op::bit_and, {below, out_.apply(Op::bit_not, {bits})})}));
    out_.set(left, out_.apply(Op::bit_and, {bits, below}));
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (spilled[i]) all[i] = out_.load(spilled[i]->access, spilled[i]->type, lane)[0];
    }
    Place own = place;
    own.index = all.back();
    all.pop_back();
    if (place.step)
      own.index = out_.apply(Op::add, {out_.cast(Scalar::i64, own.index),
                                       out_.apply(Op::mul, lane, *place.step / place.access.stride)});
    const Id result = in_one_lane(old, own, all);
    if (results) out_.store(results->access, lane, {result});
  });
  return results ? access(Op::load, *results, width_) : old;
}

}  // namespace sennit::passes
