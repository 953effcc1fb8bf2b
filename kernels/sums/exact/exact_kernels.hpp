#pragma once

#include "sums/staging.hpp"

// The kernels that add values of a scalar type T to exact sums. Rows have `parts` scalars each.
namespace sennit::sums {

/// Takes values, a staging's shape, and one sum for each part, which has every limb from 0 on.
template <class T>
Kernel<In<T>, Val<uint4>, InOut<i64>> exact_sum_kernel(const StagingDesign& design, int parts);

/// Takes keys, values, a staging's shape, for a design with a queue the first wanted key and their count, the
/// sums and their layout, and two sets of starts: those of the values to add now, and those added before.
/// Values with any other start are left out, and the last argument is told of their starts.
template <class T>
using ExactSumByKeyKernel =
    Kernel<In<u32>, In<T>, Val<uint4>, Val<uint2>, InOut<i64>, Val<ulong4>, Val<ulong2>, InOut<u64>>;
template <class T>
ExactSumByKeyKernel<T> exact_sum_by_key_kernel(const StagingDesign& design, int parts);

}  // namespace sennit::sums
