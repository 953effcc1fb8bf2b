#include "waves/measures/energy.hpp"

#include "waves/forces/batch.hpp"

namespace sennit::waves {

template <class F>
EnergyKernel<F> energy_kernel(const Physics& physics, const Tuning& tuning) {
  using Real = typename F::Real;
  const auto body = [&](Group group, const Elements<Real>& elements, In<typename F::Increment> field,
                        Out<Real> shares) {
    const auto gather = [&](const Val<i32>& point, const std::vector<Val<Real>>&) {
      const Val<typename F::Increment> value = field[point];
      std::vector<Val<Real>> values(F::components + 1, 0);
      for (int c = 0; c < F::components; ++c) values[c] = F::part(value, c);
      return values;
    };
    shares[group.id()] =
        Batch<Real>(group, physics, tuning, F::components, elements, {.gather = gather}).energy(group.id());
  };
  return kernel("element_energy", GroupSize{tuning.layout.items()}, body,
                {.labels = {"", "field", "shares"}, .lengths = {physics.memory_factors()}});
}

template EnergyKernel<SolidFields<float>> energy_kernel<SolidFields<float>>(const Physics&, const Tuning&);
template EnergyKernel<SolidFields<double>> energy_kernel<SolidFields<double>>(const Physics&, const Tuning&);
template EnergyKernel<FluidFields<float>> energy_kernel<FluidFields<float>>(const Physics&, const Tuning&);
template EnergyKernel<FluidFields<double>> energy_kernel<FluidFields<double>>(const Physics&, const Tuning&);
template EnergyKernel<BareFluidFields<float>> energy_kernel<BareFluidFields<float>>(const Physics&,
                                                                                    const Tuning&);
template EnergyKernel<BareFluidFields<double>> energy_kernel<BareFluidFields<double>>(const Physics&,
                                                                                      const Tuning&);

}  // namespace sennit::waves
