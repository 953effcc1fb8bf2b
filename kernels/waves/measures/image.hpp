#pragma once

#include <vector>

#include "waves/elements.hpp"
#include "waves/fields.hpp"
#include "waves/tuning.hpp"

// The kernels that correlate a forward wavefield with an adjoint one. `F` is a `Fields`.
namespace sennit::waves {

template <class F>
struct Correlation {
  SENNIT_PARAMETERS((Val<typename F::Real>) factor, (In<typename F::Value>) forward,
                    (In<typename F::Increment>) adjoint,
                    (std::vector<In<typename F::Increment>>) history,  // its `PointMemory`, if any
                    (InOut<typename F::Real>) sums);  // laid out as `Tuning::row` says
};

/// Adds a factor times the `images` of a forward field and an adjoint array to the sums, a batch to a group.
/// The memory variables are the adjoint's, and do not change.
template <class F>
using ImageKernel = Kernel<Elements<typename F::Real>, Correlation<F>>;

template <class F>
ImageKernel<F> image_kernel(const Physics& physics, const Tuning& tuning);

/// Adds `sign` times the product of `adjoint` with `forward`, or in a fluid with `forward` less `earlier`.
template <class F>
auto image_points_kernel() {
  using Real = typename F::Real;
  using Increment = typename F::Increment;
  const auto body = [](Val<i64> point, Val<Real> sign, In<Increment> forward, In<Increment> earlier,
                       In<Increment> adjoint, InOut<Real> image) {
    const Val<Increment> a = F::components == 1 ? forward[point] - earlier[point] : forward[point];
    const Val<Increment> b = adjoint[point];
    Val<Real> product = 0;
    for (int c = 0; c < F::components; ++c) product = fma(F::part(a, c), F::part(b, c), product);
    image[point] = fma(sign, product, image[point]);
  };
  return for_each("image_points", body, {.labels = {"sign", "forward", "earlier", "adjoint", "image"}});
}

template <class Real>
auto scale_images_kernel() {
  const auto body = [](Val<i64> i, Val<Real> factor, InOut<Real> sums) { sums[i] *= factor; };
  return for_each("scale_images", body, {.labels = {"factor", "sums"}});
}

}  // namespace sennit::waves
