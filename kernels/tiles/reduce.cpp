#include "sennit/kernels/reduce.hpp"

#include <fmt/core.h>

#include "sennit/error.hpp"

namespace sennit::detail::tiles {

void require_values(std::string_view operation, i64 count) {
  if (count == 0)
    throw Error(
        fmt::format("{}: the buffer is empty, so there is no answer; check its size first", operation));
}

void require_fit(i128 total, bool is_signed) {
  if (is_signed ? total == static_cast<i64>(total) : total == static_cast<u64>(total)) return;
  throw Error(fmt::format("sum: the total, {}, does not fit {}; exact_sum gives it in 128 bits", total,
                          is_signed ? "i64" : "u64"));
}

i64 groups_for(const Tiling& tiling, i64 count) {
  constexpr i64 least_share = 8192;  // values that are worth a group, and a second launch
  return std::clamp<i64>(count / std::max<i64>(tiling.tile(), least_share), 1, tiling.max_groups);
}

Val<long2> first_lowest(Val<long2> a, Val<long2> b) {
  return select((b.x < a.x) | ((b.x == a.x) & (b.y < a.y)), b, a);
}

}  // namespace sennit::detail::tiles
