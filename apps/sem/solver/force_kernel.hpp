#pragma once

#include "sem/solver/fields.hpp"
#include "sem/solver/tuning.hpp"

namespace sennit::sem {

/// Adds the elements' forces to the increment, a chunk to a group, and sweeps the points that the chunk
/// completes.
template <class F, class Real = typename F::Real>
using ForceKernel = Kernel<Val<i64>,                                   // the first chunk of the pass
                           Val<i32>,                                   // batches in a chunk
                           In<i32>,                                    // `Numbering::chunk_starts`
                           In<i32>,                                    // `point_table`
                           In<Real>,                                   // `element_table`
                           In<Real>,                                   // `material_table`
                           In<Vec<Real, 4>>,                           // `column_table`
                           InOut<typename F::Value>,                   // the field
                           InOut<typename F::Increment>,               // its increment
                           std::vector<InOut<typename F::Increment>>,  // with attenuation, the lagged field
                           InOut<Real>,                                // memory variables
                           std::vector<Val<Real>>>;                    // the numbers of each `MemoryStep`

template <class F>
ForceKernel<F> force_kernel(const Physics& physics, const Tuning& tuning);

/// Adds `images` of a forward and an adjoint array, a batch to a group.
template <class F, class Real = typename F::Real>
using ImageKernel = Kernel<Val<Real>,                  // a factor
                           In<i32>,                    // `point_table`
                           In<Real>,                   // `element_table`
                           In<Real>,                   // `material_table`
                           In<Vec<Real, 4>>,           // `column_table`
                           In<typename F::Value>,      // the forward field
                           In<typename F::Increment>,  // the adjoint array
                           InOut<Real>,                // the adjoint's memory variables, which do not change
                           std::vector<Val<Real>>,     // the numbers of each `MemoryStep`
                           InOut<Real>>;               // the sums, as one of `Grid`'s arrays

template <class F>
ImageKernel<F> image_kernel(const Physics& physics, const Tuning& tuning);

/// For each column of an element: xi, eta, the product of their weights, and a zero.
std::vector<double> column_table(const GllBasis& basis);

}  // namespace sennit::sem
