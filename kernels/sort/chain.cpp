#include "sennit/kernels/radix.hpp"

// A cell is one word, so relaxed atomics are enough. From the top, it has a count, the *stamp* of the pass
// that wrote it, and a bit which says that the count includes all earlier tiles.
namespace sennit::detail::radix {
namespace {

constexpr int count_shift = 8;
constexpr u64 stamp_mask = (1 << count_shift) - 2;
/// So many earlier tiles are asked at once.
constexpr int tiles_in_view = 4;

}  // namespace

Chain::Chain(const Layout& layout, InOut<u64> cells, Val<i32> pass)
    : digits_(layout.digits()),
      cells_(cells),
      stamp_(cast<u64>(2 * pass + 2)),
      tile_(cast<i64>(cells.atomic(cells.size() - 1 - pass).add(1))) {}

AtomicRef<u64> Chain::cell(Val<i64> tile, Val<i32> digit) const {
  return cells_.atomic(tile * digits_ + digit);
}

void Chain::announce(Val<i32> digit, Val<i32> count) const {
  cell(tile_, digit).store(cast<u64>(count) << count_shift | stamp_);
}

Val<i64> Chain::count_before(Val<i32> digit, Val<i32> count) const {
  Var<u64> before;
  Var<i64> next = tile_ - 1;
  loop([&] {
    break_if(next < 0);
    std::vector<Val<u64>> words;
    words.reserve(tiles_in_view);
    for (int back = 0; back < tiles_in_view; ++back) words.push_back(cell(max(next - back, 0), digit).load());
    Val<bool> goes_on = true;
    for (const Val<u64>& word : words) {
      goes_on = goes_on & (next >= 0) & ((word & stamp_mask) == stamp_);
      before += select(goes_on, word >> count_shift, 0);
      next = select(goes_on, select((word & 1) != 0, -1, next - 1), next);
    }
  });
  cell(tile_, digit).store((before + cast<u64>(count)) << count_shift | stamp_ | 1);
  return cast<i64>(before);
}

}  // namespace sennit::detail::radix
