#include "sennit/grid.hpp"

#include <fmt/core.h>

#include "language/trace.hpp"
#include "sennit/error.hpp"

namespace sennit::detail {
namespace {

// Wide enough for whole vectors and whole cache lines; tall enough that narrow grids still fill a group.
constexpr int tile_width = 64;
constexpr int tile_height = 8;

template <class Extent>
Extent tiles(const Extent& extent, int tile) {
  return (extent + (tile - 1)) / tile;
}

}  // namespace

i64 grid_groups(const AnyKernel& kernel, const long3& extents) {
  const auto is_sane = [](i64 extent) { return extent >= 0 && extent <= ir::max_items; };
  if (is_sane(extents.x) && is_sane(extents.y) && is_sane(extents.z)) {
    const ir::Wide groups =
        ir::Wide{tiles(extents.x, tile_width)} * tiles(extents.y, tile_height) * extents.z;
    if (groups <= ir::max_groups) return static_cast<i64>(groups);
  }
  throw Error(fmt::format(
      "launch '{}': the grid is {} x {} x {}; no extent may be negative, and it must fit {} tiles of {} x {}",
      kernel.name(), extents.z, extents.y, extents.x, ir::max_groups, tile_height, tile_width));
}

Val<long3> open_grid(const Val<long3>& extents) {
  const Where where = Trace::current().builder().kernel().where;
  // There are fewer than 2^31 tiles, and division in 32 bits is several times faster.
  const auto group = cast<u32>(Group{}.id());
  const auto columns = cast<u32>(tiles(extents.x, tile_width));
  const auto rows = cast<u32>(tiles(extents.y, tile_height));
  const Val<i64> left = Val<i64>(group % columns) * tile_width;
  const Val<i64> top = Val<i64>(group / columns % rows) * tile_height;
  const Val<i64> z = group / columns / rows;

  const Val<i32> t(open_phase(Val<i32>(tile_width * tile_height).node(), where));
  Val<long3> point{left + t % tile_width, top + t / tile_width, z};
  open_branch(((point.x < extents.x) & (point.y < extents.y)).node(), where);
  return point;
}

}  // namespace sennit::detail
