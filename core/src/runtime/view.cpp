#include "sennit/view.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ir/kernel.hpp"
#include "sennit/error.hpp"

namespace sennit::detail {

void check_view(std::span<const i64> extents, std::span<const i64> strides, i64 buffer_size) {
  bool is_valid = true;
  ir::Wide last = 0;
  for (std::size_t d = 0; d < extents.size() && is_valid; ++d) {
    is_valid = extents[d] >= 0 && extents[d] <= ir::max_buffer_bytes && strides[d] >= 0;
    last += (ir::Wide{extents[d]} - 1) * strides[d];
  }
  const bool is_empty = std::find(extents.begin(), extents.end(), 0) != extents.end();
  if (is_valid && (is_empty || last < buffer_size)) return;
  throw Error(fmt::format("view: extents {} with strides {} do not lie within a buffer of {} elements",
                          fmt::join(extents, " x "), fmt::join(strides, ", "), buffer_size));
}

void check_contiguous(std::span<const i64> extents, std::span<const i64> strides, int dimension) {
  if (strides[dimension] == 1 || extents[dimension] <= 1) return;
  throw Error(
      fmt::format("launch: a view has strides {}, and the kernel takes dimension {} to have stride 1; "
                  "declare its parameter with Contiguous::first, last or none to match",
                  fmt::join(strides, ", "), dimension));
}

void check_window(int dimension, i64 first, i64 count, i64 extent) {
  if (first >= 0 && count >= 0 && first <= extent && count <= extent - first) return;
  throw Error(fmt::format("window: {} elements from {} on are not inside dimension {}, which has {}", count,
                          first, dimension, extent));
}

}  // namespace sennit::detail
