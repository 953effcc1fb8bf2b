#include "sums/rows.hpp"

#include <fmt/core.h>

#include "sennit/error.hpp"

namespace sennit::sums {

void check_key_count(i64 key_count) {
  if (key_count >= 0 && key_count <= max_key_count) return;
  throw Error(
      fmt::format("reduce by key: the key count is {}, and must be 0 to {}; number sparse keys with a "
                  "KeyIndex",
                  key_count, max_key_count));
}

void check_same_length(i64 keys, i64 values) {
  if (keys == values) return;
  throw Error(
      fmt::format("reduce by key: there are {} keys for {} values; pass one key for each", keys, values));
}

i64 grown_capacity(i64 present, i64 needed) { return std::max(needed, present + present / 4); }

void for_each_launch(i64 rows, const std::function<void(i64, i64)>& visit) {
  for (i64 first = 0; first < rows; first += max_launch_rows)
    visit(first, std::min(rows - first, max_launch_rows));
}

void walk_rows(Group g, const Reader& reader, const Tuning& tuning, Val<i64> rows, int length,
               const std::function<void(const Reach&)>& visit) {
  const int tile_chunks = g.size() * tuning.chunks;
  const Val<i32> tiles = cast<i32>(rows) / (tile_chunks * length);
  const auto first_tile = [&](Val<i32> share) {
    return share * (tiles / reader.shares) + min(share, tiles % reader.shares);
  };
  loop(first_tile(reader.share), first_tile(reader.share + 1), [&](Val<i32> tile) {
    visit({tile * tile_chunks + reader.item, tuning.chunks, length});
  });
  if (tile_chunks * length == 1) return;
  when(reader.share == reader.shares - 1, [&] {
    loop(tiles * (tile_chunks * length) + reader.item, cast<i32>(rows), g.size(), [&](Val<i32> row) {
      visit({row, 1, 1});
    });
  });
}

Val<u32> key_of_part(Val<u32> key, int part, int parts) {
  return parts == 1 ? key : min(key, max_key_count) * parts + part;
}

}  // namespace sennit::sums
