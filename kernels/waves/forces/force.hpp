#pragma once

#include "waves/elements.hpp"
#include "waves/fields.hpp"
#include "waves/tuning.hpp"

namespace sennit::waves {

/// The chunks of one launch.
struct Chunks {
  SENNIT_PARAMETERS((Val<i64>) first_chunk, (Val<i32>) chunk_batches,
                    (In<i32>) chunk_starts,  // the first point that each sweeps, and then the end of the last
                    (In<Vec<i32, 2>>) rods);  // for `RodSums`: the joins of each, and its count of sole points
};

/// Adds the elements' forces to the increment, a chunk to a group, and sweeps the points that the chunk
/// completes.
template <class F>
using ForceKernel = Kernel<Chunks, Elements<typename F::Real>, Wavefield<F>>;

template <class F>
ForceKernel<F> force_kernel(const Physics& physics, const Tuning& tuning);

/// For each column of an element: xi, eta, the product of their weights, and a zero.
std::vector<double> column_table(const GllBasis& basis);

}  // namespace sennit::waves
