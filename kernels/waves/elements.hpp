#pragma once

#include <vector>

#include "sennit/buffer.hpp"
#include "sennit/kernel.hpp"
#include "sennit/parameters.hpp"

namespace sennit::waves {

/// What the kernels know of one class of elements. Arrays with values at each point of each element are laid
/// out as `Tuning::row` says.
template <class Real>
struct Elements {
  SENNIT_PARAMETERS((In<i32>) points,                        // the number of each point
                    (In<Real>) coefficients,                 // an element's shape and any constant material
                    (In<Real>) materials,                    // the rest of it, at each point
                    (In<Vec<Real, 4>>) columns,              // `column_table`
                    (InOut<Real>) memory,                    // the memory variables
                    (std::vector<Val<Real>>) memory_steps);  // the factors of their step
};

}  // namespace sennit::waves
