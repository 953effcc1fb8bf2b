#include "waves/catalog.hpp"

#include "waves/forces/force.hpp"
#include "waves/measures/energy.hpp"
#include "waves/measures/image.hpp"
#include "waves/measures/stability.hpp"
#include "waves/points/halo.hpp"
#include "waves/points/sea_floor.hpp"
#include "waves/points/stations.hpp"
#include "waves/points/step.hpp"

namespace sennit::waves {

std::vector<AnyKernel> typical_kernels(const Traits& traits) {
  using Solid = SolidFields<float>;
  const Physics elastic{};
  const Physics attenuating{.shear_memory = true, .memory_at_points = true};
  const Physics acoustic{.is_fluid = true};
  const Physics anisotropic{.material_by_point = true, .anisotropic = true};
  const Physics layer{.stretched_axes = 1};
  const Tuning tuning = tuning_for(traits, elastic, false);
  const Tuning fluid = tuning_for(traits, acoustic, false);
  return {force_kernel<Solid>(elastic, tuning),
          force_kernel<Solid>(attenuating, tuning_for(traits, attenuating, false)),
          fluid.mobility_apart ? force_kernel<BareFluidFields<float>>(acoustic, fluid)
                               : AnyKernel(force_kernel<FluidFields<float>>(acoustic, fluid)),
          force_kernel<Solid>(anisotropic, tuning_for(traits, anisotropic, false)),
          force_kernel<Solid>(layer, tuning_for(traits, layer, false)),
          finish_kernel<Solid>(0, tuning),
          finish_layer_kernel<Solid>(0),
          source_kernel<Solid>(tuning.coloured),
          station_kernel<Solid>(padded_station_points(125), {.field = true, .increment = true}),
          add_up_kernel<Solid>(),
          push_fluid_kernel<float>(false),
          push_solid_kernel<float>(false),
          image_kernel<Solid>(elastic, tuning),
          image_points_kernel<Solid>(),
          energy_kernel<Solid>(elastic, tuning),
          halo_shares_kernel<Solid>(),
          halo_totals_kernel<Solid>(),
          products_kernel<Solid>(),
          mix_kernel<Solid>(),
          absorbing_mode_kernel<Solid>(),
          viscous_mode_kernel<Solid>(),
          coupled_mode_kernel<float>()};
}

}  // namespace sennit::waves
