#include "planes/catalog.hpp"

#include "planes/column/pack_kernels.hpp"
#include "planes/query/query_kernels.hpp"
#include "planes/query/row_numbers.hpp"

namespace sennit::planes {

std::vector<AnyKernel> typical_kernels(const Traits& traits) {
  const Shape range{
      .formula = {Formula::Kind::test}, .tests = {{Test::Kind::range, 0}}, .columns = 1, .key = {}};
  const ScanTuning tuning = scan_tuning(traits, range);
  return {measure_kernel<u32>(),
          encode_kernel<u32>(traits),
          decode_kernel<u32>(false),
          scan_kernel(range, tuning, false),
          scan_kernel(range, tuning, true),
          refine_kernel(range),
          list_rows_kernel(traits)};
}

}  // namespace sennit::planes
