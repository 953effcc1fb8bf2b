#include "sem/device/coupling.hpp"

#include "sem/device/transfer.hpp"
#include "waves/points/sea_floor.hpp"

namespace sennit::sem {
namespace {

template <class T>
std::vector<T> contact_column(const SeaFloor& floor, T Contact::*member) {
  std::vector<T> values;
  values.reserve(floor.contacts.size());
  for (const Contact& contact : floor.contacts) values.push_back(contact.*member);
  return values;
}

template <class Real>
class DeviceCoupling final : public Coupling {
public:
  DeviceCoupling(const Domain& fluid, const Domain& solid, const SeaFloor& floor,
                 const AbsorbingLayers& layers, double dt)
      : host_(floor),
        device_(fluid.arrays().field.device()),
        floor_{.fluid_points =
                   Buffer(device_, contact_column(floor, &Contact::fluid_point), "fluid contact points"),
               .solid_points =
                   Buffer(device_, contact_column(floor, &Contact::solid_point), "solid contact points"),
               .areas = upload<Quad, Real>(device_, flatten(contact_column(floor, &Contact::area), 4),
                                           "contact areas"),
               .potential = fluid.arrays().field.as<Real>(),
               .fluid_mobilities = fluid.arrays().mobilities.as<Real>(),
               .fluid_stride = fluid.arrays().field.size() / fluid.arrays().increment.size(),
               .displacement = solid.arrays().field.as<Quad>(),
               .fluid_increment = fluid.arrays().increment.as<Real>(),
               .solid_increment = solid.arrays().increment.as<Quad>()},
        previous_(device_, std::ssize(floor.contacts), "contact increments"),
        inverse_dt_squared_(static_cast<Real>(1 / (dt * dt))),
        keep_(static_cast<Real>(layers.keep())),
        push_fluid_(waves::push_fluid_kernel<Real>(static_cast<bool>(layers))),
        push_solid_(waves::push_solid_kernel<Real>(static_cast<bool>(layers))) {
    if (!layers) return;
    strengths_ = upload<Quad, Real>(device_, flatten(contact_column(floor, &Contact::strengths), 4),
                                    "contact strengths");
    memory_ = Buffer<Quad>(device_, 4 * previous_.size(), "contact memory");
    memory_.fill({});
  }

  std::vector<AnyKernel> kernels() const override { return {push_fluid_, push_solid_, couple_mode_}; }

  void queue_push_on_fluid(const Stream& stream) override {
    stream.launch(push_fluid_, previous_.size(), floor_, stretched(0), previous_);
  }

  void queue_push_on_solid(const Stream& stream) override {
    stream.launch(push_solid_, previous_.size(), floor_, stretched(1), previous_, inverse_dt_squared_);
  }

  void apply_to(const Mode& mode) override {
    device_.launch(couple_mode_, previous_.size(), floor_, static_cast<Real>(mode.frequency));
  }

  Buffer<std::byte> state() const override { return memory_.template as<std::byte>(); }
  void move_state(RecordMover& elements) override {
    constexpr int each = 8;  // In each half.
    if (memory_.empty()) return;
    ArrayInRecords values(memory_.template as<Real>(), elements);
    for (const auto& [element, contacts] : host_.of_elements) {
      for (const std::size_t contact : contacts) {
        for (const std::size_t half : {0, 1})
          values.choose((half * host_.contacts.size() + contact) * each, each);
      }
      values.move(element);
    }
    values.finish();
  }

private:
  using Quad = Vec<Real, 4>;

  /// Each of the two pushes has half of the memory.
  typename waves::StretchedFloor<Real>::Arguments stretched(i64 half) const {
    const i64 size = memory_.size() / 2;
    return {.keep = keep_,
            .strengths = strengths_,
            .memory = size == 0 ? memory_ : memory_.slice(half * size, size)};
  }

  const SeaFloor& host_;
  Device device_;
  typename waves::SeaFloor<Real>::Arguments floor_;
  Buffer<Real> previous_;
  Real inverse_dt_squared_;
  Real keep_;
  Buffer<Quad> strengths_;
  Buffer<Quad> memory_;
  decltype(waves::push_fluid_kernel<Real>({})) push_fluid_;
  decltype(waves::push_solid_kernel<Real>({})) push_solid_;
  decltype(waves::coupled_mode_kernel<Real>()) couple_mode_ = waves::coupled_mode_kernel<Real>();
};

}  // namespace

std::unique_ptr<Coupling> make_coupling(const Domain& fluid, const Domain& solid, const SeaFloor& floor,
                                        const AbsorbingLayers& layers, double dt, bool double_precision) {
  if (double_precision) return std::make_unique<DeviceCoupling<double>>(fluid, solid, floor, layers, dt);
  return std::make_unique<DeviceCoupling<float>>(fluid, solid, floor, layers, dt);
}

}  // namespace sennit::sem
