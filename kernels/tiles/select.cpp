// A group turns its tile into one mask a run, so it holds no values while it waits for the earlier groups. It
// lists the chosen places in shared memory, and writes from that list, so neighbouring items write
// neighbouring outputs.

#include "sennit/kernels/select.hpp"

#include <fmt/core.h>

#include "sennit/error.hpp"

namespace sennit::detail::tiles {
namespace {

Val<u32> mask_of(const Run& run, const std::vector<Val<bool>>& flags, Val<i64> size) {
  Val<u32> mask = 0;
  for (int i = 0; i < run.length; ++i) mask |= select(flags[i], 1U << i, 0U);
  if (run.is_whole) return mask;
  return mask & ((Val<u32>(1) << clamp(size - run.place(0), 0, run.length)) - 1);
}

void list_set_bits(Val<u32> mask, Val<i32> first_bit, Shared<u16> list, Val<i32> start) {
  Var<u32> left = mask;
  loop(start, start + cast<i32>(popcount(mask)), [&](Val<i32> place) {
    list[place] = cast<u16>(first_bit + cast<i32>(trailing_zeros<u32>(left)));
    left &= left - 1;
  });
}

}  // namespace

void trace_selection(Group g, const Tiling& tiling, Val<i64> size, Val<i64> capacity, Out<i64> count,
                     const std::function<std::vector<Val<bool>>(const Run&)>& test,
                     const std::function<void(Val<i64>, Val<i64>)>& write) {
  const auto masks = g.per_item<u32>(tiling.rows);
  const auto starts = g.per_item<i32>(tiling.rows);
  each_run(g, tiling, size, [&](const Run& run) {
    const Val<u32> mask = mask_of(run, test(run), size);
    masks[run.row] = mask;
    starts[run.row] = cast<i32>(popcount(mask));
  });
  const Val<i32> found = g.exclusive_scan(starts, 0);
  const Val<i64> earlier = g.prefix(cast<i64>(found), 0);

  const auto list = g.shared<u16>("list", tiling.tile());
  g.each([&](Val<i32> item) {
    for (int row = 0; row < tiling.rows; ++row) {
      list_set_bits(masks[row], (row * tiling.items + item) * tiling.run, list, starts[row]);
    }
  });
  const Val<i32> fitting = cast<i32>(clamp(capacity - earlier, 0, found));
  g.each(fitting, [&](Val<i32> i) { write(earlier + i, g.id() * tiling.tile() + list[i]); });
  when(g.id() == g.count() - 1, [&] { count[0] = earlier + found; });
}

void prepare_count(const Stream& stream, i64 rows, const Buffer<i64>& count) {
  require_size("select", "the count", count.size(), 1);
  if (rows == 0) stream.fill(count, 0);
}

void require_numbered(i64 rows, u64 highest_number) {
  if (rows == 0 || static_cast<u64>(rows - 1) <= highest_number) return;
  throw Error(fmt::format("select: there are {} rows, and the type of the row numbers ends at {}; use i64",
                          rows, highest_number));
}

}  // namespace sennit::detail::tiles
