#include "sennit/grid.hpp"

#include <fmt/core.h>

#include "language/trace.hpp"
#include "sennit/error.hpp"
#include "sennit/math.hpp"

namespace sennit::detail {
namespace {

// A group has a point for each item: rows that are wide enough for whole lines of cache. The groups of a
// column come in stacks, which threads may take at once.
constexpr int tile_width = 64;
constexpr int tile_height = grid_group_size / tile_width;
constexpr int stack_height = ir::max_merged_by_threads * tile_height;

template <class Extent>
Extent tiles(const Extent& extent, int tile) {
  return (extent + (tile - 1)) / tile;
}

}  // namespace

i64 grid_groups(const AnyKernel& kernel, const long3& extents) {
  const auto is_sane = [](i64 extent) { return extent >= 0 && extent <= ir::max_items; };
  if (is_sane(extents.x) && is_sane(extents.y) && is_sane(extents.z)) {
    const ir::Wide groups = ir::Wide{tiles(extents.x, tile_width)} * tiles(extents.y, stack_height) *
                            ir::max_merged_by_threads * extents.z;
    if (groups <= ir::max_groups) return static_cast<i64>(groups);
  }
  throw Error(fmt::format(
      "launch '{}': the grid is {} x {} x {}; no extent may be negative, and it must fit {} tiles of {} x {}",
      kernel.name(), extents.z, extents.y, extents.x, ir::max_groups, tile_height, tile_width));
}

/// Threads take a tile, each a short column of it, so that neighbours in y share their loads. A CPU takes as
/// many points in the order of memory, which its prefetchers follow.
Val<long3> open_grid(const Val<long3>& extents, int rank) {
  Trace& trace = Trace::current();
  const Where where = trace.builder().kernel().where;
  trace.builder().kernel().grid_walk = ir::GridWalk::by_target;
  const Val<bool> has_threads(trace.handle(trace.builder().append({Op::has_threads, Scalar::boolean})));
  const Val<i32> merged(trace.handle(trace.builder().append({Op::merged_groups, Scalar::i32})));
  const Val<i32> points = merged * grid_group_size;

  // There are fewer than 2^31 tiles, and division in 32 bits is several times faster.
  const auto tile = cast<u32>(Group{}.id() / merged);
  const auto columns = cast<u32>(tiles(extents.x, tile_width));
  const auto rows = cast<u32>(tiles(extents.y, stack_height) * (ir::max_merged_by_threads / merged));
  const Val<i64> left = Val<i64>(tile % columns) * tile_width;
  // Each `min` here changes nothing, but tells range analysis that a coordinate is as small as its extent.
  const Val<i64> top =
      Val<i64>(rank == 2 ? min(tile / columns, rows) : tile / columns % rows) * (merged * tile_height);
  const Val<i64> plane = tile / columns / rows;

  const Val<i64> first = Group{}.id() * grid_group_size;
  const Val<i64> first_x = min(first % extents.x, extents.x);
  const Val<i64> first_row = first / extents.x;
  const Val<i64> first_y = min(first_row % extents.y, extents.y);
  const Val<i64> first_z = min(first_row / extents.y, extents.z);
  const auto left_over = cast<i32>(clamp(extents.x * extents.y * extents.z - first, 0, Val<i64>(points)));

  const Val<i32> t(open_phase(select(has_threads, points, left_over).node(), where));
  const Val<i32> item = t % grid_group_size;
  const Val<long3> in_tile{left + item % tile_width, top + item / tile_width * merged + t / grid_group_size,
                           plane};
  const Val<i64> row = first_y + (first_x + t) / extents.x;
  const Val<long3> in_order{(first_x + t) % extents.x, min(row % extents.y, extents.y),
                            min(first_z + row / extents.y, extents.z)};
  open_branch(((!has_threads) | ((in_tile.x < extents.x) & (in_tile.y < extents.y))).node(), where);
  return select(has_threads, in_tile, in_order);
}

}  // namespace sennit::detail
