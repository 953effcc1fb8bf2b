#include "sums/exact/deposit.hpp"

namespace sennit::sums {
namespace {

/// What a shared limb holds when it counts nothing. Sums that hover around zero so stay clear of carries.
constexpr u32 bias = 1u << 31;

constexpr int fraction_bits = 52;

Val<i32> exponent_field(Val<double> value) {
  return cast<i32>(bit_cast<u64>(value) >> fraction_bits) & 0x7ff;
}

}  // namespace

Addend addend_of(Val<double> value) {
  const Val<i64> bits = bit_cast<i64>(value);
  const Val<i32> position = max(exponent_field(value), 1) - 1;
  // Of the exponent field this leaves the implied bit, which subnormals lack.
  const Val<i64> size = (bits & INT64_MAX) - (cast<i64>(position) << fraction_bits);
  const Val<i64> sign = bits >> 63;  // a CPU's compiler would make a select into a branch, and guess wrong
  const Val<i64> significand = (size ^ sign) - sign;
  const Val<i32> shift = position & (limb_bits - 1);
  return {position >> 5, cast<u32>(significand) << shift, significand >> (limb_bits - shift)};
}

Addend addend_of(Val<i64> value) { return {0, cast<u32>(value), value >> limb_bits}; }

Addend addend_of(Val<u64> value) { return {0, cast<u32>(value), cast<i64>(value >> limb_bits)}; }

LimbQueue::LimbQueue(Group g, int room)
    : g_(g),
      size_(g.shared<i32>("queued", 1)),
      cells_(g.shared<i64>("queued_cells", room)),
      values_(g.shared<i32>("queued_values", digits * room)) {
  size_[0] = 0;
}

void LimbQueue::push(Val<i64> cell, const std::array<Val<i32>, digits>& values) const {
  const Val<i32> entry = size_.atomic(0).add(1);
  cells_[entry] = cell;
  for (int above = 0; above < digits; ++above) values_[digits * entry + above] = values[above];
}

void LimbQueue::send(InOut<i64> sums) const {
  // Of 32 neighbouring items, 30 send ten whole entries.
  constexpr int together = 32 / digits;
  const Val<i32> size = size_[0];
  g_.each((size + together - 1) / together * 32, [&](Val<i32> t) {
    const Val<i32> entry = t / 32 * together + t % 32 / digits, above = t % 32 % digits;
    when((t % 32 < together * digits) & (entry < size), [&] {
      const Val<i64> value = values_[digits * entry + above];
      when(value != 0, [&] { sums.atomic(cells_[entry] + above).add(value); });
    });
  });
  size_[0] = 0;
}

Depository::Depository(Group g, const StagingDesign& design, Val<uint4> shape, InOut<i64> sums)
    : staging_(g, design, shape), cells_(staging_.make_cells(bias)), sums_(sums) {
  if (design.queue > 0) queue_.emplace(g, design.queue);
}

Depository Depository::without_queue() const {
  Depository same = *this;
  same.queue_.reset();
  return same;
}

Val<i64> Depository::cell_of(Val<u32> key, Val<u32> slot) const {
  return cast<i64>(key) * (staging_.width() + 1) + slot;
}

Val<i32> Depository::add_in_group(Val<u32> cell, const Addend& addend) const {
  const auto carry_of = [&](int above, Val<u32> digit) {
    return cast<i32>(cells_.atomic(cell + above * staging_.stride()).add(digit) + digit < digit);
  };
  const Val<i64> upper = addend.upper + carry_of(0, addend.low);
  Var<i32> carry;
  when(upper != 0, [&] {  // small integers stop here
    const Val<i32> top = cast<i32>(upper >> limb_bits) + carry_of(1, cast<u32>(upper));
    carry = (top >> 31) + carry_of(2, cast<u32>(top));
  });
  return carry;
}

void Depository::add_in_device(Val<i64> cell, const Addend& addend) const {
  // With signed digits, a small negative number is one update rather than three.
  const Val<i32> low = cast<i32>(addend.low);
  const Val<i64> upper = addend.upper + cast<i64>(low < 0);
  const Val<i32> middle = cast<i32>(upper);
  const std::array<Val<i32>, 3> digits{low, middle, cast<i32>((upper - middle) >> limb_bits)};
  if (queue_) return queue_->push(cell, digits);
  for (int above = 0; above < 3; ++above)
    when(digits[above] != 0, [&] { sums_.atomic(cell + above).add(cast<i64>(digits[above])); });
}

void Depository::add(Val<u32> key, Val<u32> copy, Val<i32> slot, const Addend& addend) const {
  const Val<u32> lowest = cast<u32>(slot);
  const auto near = [&](Val<u32> place) {
    const Val<i32> carry = add_in_group(lowest * staging_.stride() + place, addend);
    when(carry != 0, [&] { sums_.atomic(cell_of(key, lowest + 2)).add(cast<i64>(carry) << limb_bits); });
  };
  staging_.route(key, copy, near, [&] { add_in_device(cell_of(key, lowest), addend); });
}

void Depository::classify(Val<u32> key, Val<double> value, const std::function<void()>& add_number) const {
  when(
      isfinite(value), [&] { when(value != 0, add_number); },
      [&] {
        const Val<i64> special = select(isnan(value), int{not_a_number},
                                        select(value > 0, int{plus_infinity}, int{minus_infinity}));
        const auto specials = sums_.atomic(cell_of(key, staging_.width()));
        when((specials.load() & special) == 0, [&] { specials.bit_or(special); });
      });
}

void Depository::drain() const {
  staging_.drain([&](Val<u32> key, Val<u32> slot, const Staging::Copies& copies) {
    Var<i64> sum;
    copies([&](Val<u32> cell) { sum += cast<i32>(cells_[cell] - bias); });
    when(sum != 0, [&] { sums_.atomic(cell_of(key, slot)).add(sum); });
  });
}

}  // namespace sennit::sums
