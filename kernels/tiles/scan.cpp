#include "sennit/kernels/scan.hpp"

#include <fmt/core.h>

#include "sennit/error.hpp"

namespace sennit::detail::tiles {

void scan_overflowed(int bits) {
  throw Error(
      fmt::format("scan: a running total does not fit {} bits, and the output holds wrapped values; scan "
                  "into a buffer of a wider type",
                  bits));
}

}  // namespace sennit::detail::tiles
