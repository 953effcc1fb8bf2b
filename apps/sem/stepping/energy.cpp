#include "sem/stepping/energy.hpp"

#include <numeric>

#include "sem/device/transfer.hpp"
#include "sem/device/with_fields.hpp"
#include "waves/measures/energy.hpp"

namespace sennit::sem {
namespace {

/// A solid has its potential energy in the gradient of its field, and its kinetic energy at the points. In a
/// fluid the two change places, and each comes from one more derivative in time.
template <class F>
class DeviceEnergyMeter final : public EnergyMeter {
public:
  DeviceEnergyMeter(const Run::Part& part, bool differenced, double gain)
      : grid_(part.grid),
        gain_(gain),
        arrays_(part.domain->arrays()),
        device_(arrays_.field.device()),
        displacement_(differenced ? array_of(arrays_.sum, F::increment_width)
                                  : array_of(arrays_.field, F::value_width)),
        increment_(differenced ? array_of(arrays_.field, F::value_width)
                               : array_of(arrays_.increment, F::increment_width)),
        masses_(upload<Real, Real>(device_, masses(grid_, false), "masses")),
        of_gradient_(device_, masses_.size(), "field for the energy"),
        at_points_(device_, masses_.size(), "rate for the energy"),
        point_shares_(device_, (masses_.size() + waves::energy_points - 1) / waves::energy_points,
                      "energy shares") {
    of_gradient_.fill({});
    at_points_.fill({});
    for (std::size_t i = 0; i < grid_.schedule.classes.size(); ++i) {
      const ElementClass& own = grid_.schedule.classes[i];
      if (own.physics.stretches() > 0) continue;
      classes_.push_back({i, waves::energy_kernel<F>(own.physics, own.tuning),
                          Buffer<Real>(device_, static_cast<i64>(own.batches()), "energy shares")});
    }
  }

  void before_step() override {
    if (is_solid) add(0, 1, displacement_, of_gradient_);
    add_increment(0, -1);
  }

  std::array<double, 2> after_step() override {
    add_increment(1, 1);
    const auto total = [&](const Buffer<Real>& shares) {
      const std::vector<Real> values = shares.read();
      return std::accumulate(values.begin(), values.end(), 0.0) / gain_ / gain_;
    };
    double of_gradient = 0;
    for (const ClassMeter& own : classes_) {
      device_.launch(own.kernel, own.shares.size(),
                     std::get<ClassArguments<Real>>(arrays_.classes)[own.number], of_gradient_, own.shares);
      of_gradient += total(own.shares);
    }
    device_.launch(sum_points_, point_shares_.size(), masses_, at_points_, point_shares_);
    const double at_points = total(point_shares_);
    return is_solid ? std::array{at_points, of_gradient} : std::array{of_gradient, at_points};
  }

private:
  using Real = typename F::Real;
  using Increment = typename F::Increment;
  static constexpr bool is_solid = F::components == 3;

  struct Array {
    Buffer<Real> values;
    decltype(waves::combine_kernel<F>(0, 0)) combine;
  };
  struct ClassMeter {
    std::size_t number;
    waves::EnergyKernel<F> kernel;
    Buffer<Real> shares;
  };

  static Array array_of(const Buffer<std::byte>& bytes, int width) {
    return {bytes.empty() ? Buffer<Real>() : bytes.as<Real>(),
            waves::combine_kernel<F>(width, F::increment_width)};
  }

  void add(Real keep, double factor, const Array& term, const Buffer<Increment>& sum) const {
    device_.launch(term.combine, sum.size(), keep, static_cast<Real>(factor), term.values,
                   sum.template as<Real>());
  }

  /// The mean of the increments around a step gives the first derivative, and their difference the second.
  void add_increment(Real keep, double sign) const {
    const double dt = grid_.simulation.settings.dt;
    add(keep, 1 / (2 * dt), increment_, is_solid ? at_points_ : of_gradient_);
    if (!is_solid) add(keep, sign / (dt * dt), increment_, at_points_);
  }

  const Grid& grid_;
  double gain_;
  DomainArrays arrays_;
  Device device_;
  Array displacement_;
  Array increment_;
  Buffer<Real> masses_;
  Buffer<Increment> of_gradient_;
  Buffer<Increment> at_points_;
  Buffer<Real> point_shares_;
  std::vector<ClassMeter> classes_;
  decltype(waves::point_energy_kernel<F>()) sum_points_ = waves::point_energy_kernel<F>();
};

}  // namespace

std::unique_ptr<EnergyMeter> make_energy_meter(const Run::Part& part, const SolverOptions& options,
                                               double gain) {
  return with_fields(part.grid, options.double_precision,
                     [&]<class F>(std::type_identity<F>) -> std::unique_ptr<EnergyMeter> {
                       return std::make_unique<DeviceEnergyMeter<F>>(part, options.differenced, gain);
                     });
}

}  // namespace sennit::sem
