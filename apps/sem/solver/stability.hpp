#pragma once

#include "sem/solver/domain.hpp"

namespace sennit::sem {

/// The largest stable time step of a medium, over DT. `products` sums over all ranks, and `domain` is null on
/// one that has none of the medium. The domain must be at rest, and is left
/// so.
///
/// This is power iteration in Lanczos' form, which keeps what the earlier iterates knew: the highest modes
/// lie close together, and the plain form would need hundreds of iterations. It errs on the high side, by
/// about 1%.
double stable_dt_ratio(Domain* domain, const std::function<Products()>& products);

/// Notices a wavefield that has begun to blow up, long before it overflows.
class BlowUpWatch {
public:
  /// An unstable mode grows, and changes sign at every step, which a wave that the mesh resolves does not.
  bool sees_blow_up(const Products& products);

private:
  double most_kinetic_ = 0;
};

}  // namespace sennit::sem
