#include "select/formula/sums_kernel.hpp"

#include <algorithm>

#include "select/formula/operations.hpp"
#include "select/scan/kernel_support.hpp"

namespace sennit::app {
namespace {

/// The wanted rows are listed, a tile at a time, so that items are busy however few those are. A GPU saves
/// itself the list if nearly all are wanted.
constexpr int listed_rows = 8192;

int items_for_sums(const Traits& traits) {
  return traits.kind == Traits::Kind::gpu ? std::min(traits.max_group_size, 256) : 1;
}

/// Sums of 64 bits in shared memory.
class SharedSums {
public:
  SharedSums(Group g, int room, Val<i32> count) : room_(room) {
    if (g.size() == 1) {
      whole_ = g.shared<i64>("sums", room);
      g.each(count, [&](Val<i32> cell) { (*whole_)[cell] = 0; });
    } else {
      halves_ = g.shared<u32>("halves", 2 * room);
      g.each(count, [&](Val<i32> cell) {
        (*halves_)[cell] = 0U;
        (*halves_)[room + cell] = 0U;
      });
    }
  }

  /// Items that share a sum add its halves, since a GPU adds no more than 32 bits there without a loop.
  void add(Val<i32> cell, Val<i64> value, bool is_count) const {
    if (whole_) {
      whole_->atomic(cell).add(value);
      return;
    }
    const Val<u32> low = cast<u32>(value), before = halves_->atomic(cell).add(low);
    if (is_count) return;
    const Val<u32> high = cast<u32>(value >> 32) + cast<u32>(before + low < low);
    when(high != 0U, [&] { halves_->atomic(room_ + cell).add(high); });
  }

  Val<i64> operator[](Val<i32> cell) const {
    if (whole_) return (*whole_)[cell];
    return cast<i64>((*halves_)[room_ + cell]) << 32 | cast<i64>((*halves_)[cell]);
  }

private:
  int room_;
  std::optional<Shared<i64>> whole_;
  std::optional<Shared<u32>> halves_;
};

/// A phase that calls `visit(item, row)` for each wanted row of the tile at `first`, in any order.
void each_wanted(Group g, In<u32> wanted, Val<i64> first, Val<i64> rows,
                 const std::function<void(Val<i32>, Val<i64>)>& visit) {
  const auto words = g.shared<u32>("words", listed_rows / 32);
  const auto places = g.shared<u16>("places", listed_rows / 32);
  const auto list = g.shared<u16>("list", listed_rows);
  const auto count = g.shared<i32>("listed", 1);
  count[0] = 0;
  const Val<i32> size = cast<i32>(clamp(rows - first, 0, listed_rows)), word_count = (size + 31) / 32;
  g.each(word_count, [&](Val<i32> word) {
    const Val<u32> bits =
        wanted.load_or(first / 32 + word, ~0U) & (~0U >> cast<u32>(max(32 * word + 32 - size, 0)));
    words[word] = bits;
    places[word] = cast<u16>(count.atomic(0).add(cast<i32>(popcount<u32>(bits))));
  });
  const Val<i32> wanted_count = count[0];
  const Val<bool> is_listed = g.size() == 1 ? Val<bool>(true) : wanted_count < size - size / 8;
  g.each(select(is_listed, word_count, 0), [&](Val<i32> word) {
    Var<u32> left = words[word];
    Var<i32> place = cast<i32>(places[word]);
    loop([&] {
      break_if(left == 0U);
      list[place] = cast<u16>(32 * word + cast<i32>(trailing_zeros<u32>(left)));
      left &= left - 1U;
      place += 1;
    });
  });
  g.each([&](Val<i32> item) {
    loop(item, select(is_listed, wanted_count, size), g.size(), [&](Val<i32> i) {
      Var<i32> offset = i;
      when(is_listed, [&] { offset = cast<i32>(list[i]); });
      when(is_listed | ((words[i >> 5] >> (i & 31) & 1U) != 0U),
           [&] { visit(item, first + cast<i64>(offset)); });
    });
  });
}

/// A row in doubt adds its end to a sum only if that widens the bound.
Val<i64> term_of(const FormulaSums::Slot& slot, const Interval& value, Val<bool> is_row_certain) {
  const Val<bool> is_certain = is_row_certain & value.is_certain;
  if (slot.is_count) return cast<i64>(slot.side == lower ? is_certain : value.is_possible);
  const Val<i64> end = slot.side == lower ? value.low : value.high;
  const Val<i64> widening = slot.side == lower ? min(end, 0) : max(end, 0);
  return select(value.is_possible, select(is_certain, end, widening), 0);
}

Val<u64> zigzag(Val<i64> value) { return cast<u64>(value << 1 ^ value >> 63); }

}  // namespace

int room_for_sums(const Traits& traits) {
  const i64 bytes = traits.shared_bytes - listed_rows * i64{sizeof(u16)} - 6144;  // and the small arrays
  return int(std::clamp<i64>(bytes / i64{sizeof(i64)}, 0, 2560));
}

int most_copies_of_sums(const Traits& traits) { return std::min(items_for_sums(traits), 32); }

Kernel<SumsArguments> sums_kernel(const Traits& traits, std::span<const Step> steps,
                                  std::span<const FormulaSums::Slot> slots, bool for_bounds,
                                  const SumsArguments::Arguments& like) {
  const int inputs = int(std::ranges::count_if(steps, has_extent));
  const auto add_row = [&](const SumsArguments& in, Val<i64> row, Val<i32> copy, const SharedSums& sums,
                           const PerItem<u64>& extents) {
    const std::vector<Interval> values = (for_bounds ? trace_bounds : trace_values)(steps, in.sources, row);
    for (int step = 0, input = 0; step < std::ssize(steps); ++step) {
      if (!has_extent(steps[step])) continue;
      const Interval& value = values[step];
      extents[input++] |= select(value.is_possible, zigzag(value.low) | zigzag(value.high), 0);
    }
    const Val<i32> group = like.groups.empty() ? Val<i32>(0) : cast<i32>(in.groups[row]);
    const Val<bool> is_certain = like.certain.empty() ? Val<bool>(true) : is_set(in.certain, row);
    for (int i = 0; i < std::ssize(slots); ++i) {
      const Val<i32> sum = group * int(slots.size()) + i;
      sums.add(items_for_sums(traits) == 1 ? sum : sum * in.copies + copy,
               term_of(slots[i], slots[i].step < 0 ? Interval{0, 0} : values[slots[i].step], is_certain),
               slots[i].is_count);
    }
  };
  const auto body = [&](Group g, const SumsArguments& in) {
    const Val<i32> sum_count = cast<i32>(in.totals.size() / 2);
    const SharedSums sums(g, room_for_sums(traits), sum_count * in.copies);
    const auto extents = g.per_item<u64>(std::max(inputs, 1));
    g.each([&](Val<i32>) {
      for (int input = 0; input < inputs; ++input) extents[input] = 0;
    });
    const Val<i64> start = g.id() * rows_added_at_once;
    loop(start, min(start + rows_added_at_once, in.rows), listed_rows, [&](Val<i64> first) {
      each_wanted(g, in.sources.wanted, first, in.rows,
                  [&](Val<i32> item, Val<i64> row) { add_row(in, row, item % in.copies, sums, extents); });
    });
    g.each(sum_count, [&](Val<i32> sum) {
      Var<i64> total;
      loop(0, in.copies, [&](Val<i32> copy) { total += sums[sum * in.copies + copy]; });
      when(total != 0, [&] {
        in.totals.add(2 * sum, total & 0xffff'ffff);
        in.totals.add(2 * sum + 1, total >> 32);
      });
    });
    for (int input = 0; input < inputs; ++input) {
      const auto own = g.per_item<u64>();
      g.each([&](Val<i32>) { own[0] = extents[input]; });
      in.extents.bit_or(input, g.reduce(own, [](Val<u64> a, Val<u64> b) { return a | b; }));
    }
  };
  return kernel("formula_sums", GroupSize{items_for_sums(traits)}, body, options_for(like.sources));
}

}  // namespace sennit::app
