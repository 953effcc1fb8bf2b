#include "waves/measures/image.hpp"

#include "waves/forces/batch.hpp"

namespace sennit::waves {

template <class F>
ImageKernel<F> image_kernel(const Physics& physics, const Tuning& tuning) {
  using Real = typename F::Real;
  using Line = std::vector<Val<Real>>;
  const auto body = [&](Group group, const Elements<Real>& elements, const Correlation<F>& correlation) {
    int modulus = 0;
    const auto gather = [&](const Val<i32>& point, const Line& rates) {
      const Val<typename F::Value> value = correlation.forward[point];
      const Val<typename F::Increment> other = correlation.adjoint[point];
      Line values, adjoint;
      for (int c = 0; c < F::components; ++c) values.push_back(F::part(value, c));
      for (int c = 0; c < F::components; ++c) adjoint.push_back(F::part(other, c));
      if constexpr (F::components == 3) {
        if (physics.memory_at_points)
          adjoint = PointMemory<Real>(correlation.history, point)
                        .relaxed(adjoint, elements.memory_steps, rates, modulus);
      }
      values.insert(values.end(), adjoint.begin(), adjoint.end());
      values.emplace_back(0);
      return values;
    };
    const Batch<Real> batch(group, physics, tuning, 2 * F::components, elements, {.gather = gather});
    const int at_once = physics.memory_at_points ? 1 : physics.images();
    for (; modulus < physics.images(); modulus += at_once)
      batch.add_images(group.id(), correlation.factor, correlation.sums, modulus, modulus + at_once);
  };
  return kernel("image_elements", GroupSize{tuning.layout.items()}, body,
                {.lengths = {physics.memory_factors(), physics.memory_at_points ? mechanisms : 0}});
}

template ImageKernel<SolidFields<float>> image_kernel<SolidFields<float>>(const Physics&, const Tuning&);
template ImageKernel<SolidFields<double>> image_kernel<SolidFields<double>>(const Physics&, const Tuning&);
template ImageKernel<FluidFields<float>> image_kernel<FluidFields<float>>(const Physics&, const Tuning&);
template ImageKernel<FluidFields<double>> image_kernel<FluidFields<double>>(const Physics&, const Tuning&);
template ImageKernel<BareFluidFields<float>> image_kernel<BareFluidFields<float>>(const Physics&,
                                                                                  const Tuning&);
template ImageKernel<BareFluidFields<double>> image_kernel<BareFluidFields<double>>(const Physics&,
                                                                                    const Tuning&);

}  // namespace sennit::waves
