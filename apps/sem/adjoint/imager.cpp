#include "sem/adjoint/imager.hpp"

#include <fmt/core.h>

#include <map>

#include "sem/device/transfer.hpp"
#include "sem/device/with_fields.hpp"
#include "sennit/error.hpp"
#include "waves/measures/energy.hpp"
#include "waves/measures/image.hpp"

namespace sennit::sem {
namespace {

/// Sums over the frames at one point: two from the gradients, and one from the fields themselves.
struct Images {
  std::array<double, 2> of_gradients{};
  double of_fields = 0;
};

PointKernels kernels_of(const Grid& grid, const Properties& properties, const Images& images) {
  const double dt = grid.simulation.settings.dt;
  const double inertial = -grid.constitution.inertia(properties) * images.of_fields / dt;
  const bool is_solid = grid.medium() == Medium::solid;
  const double rho = is_solid ? inertial : images.of_gradients[0] / dt;
  const double kappa = is_solid ? images.of_gradients[1] * dt : inertial / (dt * dt);
  const double mu = is_solid ? images.of_gradients[0] * dt : 0;
  const double shear = is_solid ? 4 * properties.vs * properties.vs / 3 : 0;
  const double ratio = shear / (properties.vp * properties.vp - shear);
  return {.rho = rho,
          .kappa = kappa,
          .mu = mu,
          .rho_prime = rho + kappa + mu,
          .alpha = 2 * (1 + ratio) * kappa,
          .beta = 2 * (mu - ratio * kappa)};
}

PointKernels hessian_of(const Grid& grid, const Properties& properties, const Images& images) {
  const double sum =
      grid.medium() == Medium::solid ? images.of_fields : -images.of_gradients[0] / properties.density;
  return {.hessian = 2 * sum / std::pow(grid.simulation.settings.dt, 3)};
}

/// A second derivative in time is the increment after a step less the one before. So a product with the
/// adjoint field's is subtracted before the step and added after it, and the adjoint run keeps no copy of
/// anything.
template <class F>
class DeviceImager final : public Imager {
public:
  DeviceImager(const Run::Part& forward, Image image)
      : grid_(forward.grid),
        is_hessian_(image == Image::hessian),
        device_(forward.domain->arrays().field.device()),
        of_fields_(device_, grid_.numbering.count, "kernel sums by point") {
    of_fields_.fill(0);
    for (std::size_t i = 0; i < grid_.schedule.classes.size(); ++i) {
      const ElementClass& own = grid_.schedule.classes[i];
      if (own.physics.stretches() > 0 || (is_hessian_ && is_solid)) continue;
      const Buffer<Real> sums(device_, static_cast<i64>(own.array_size(own.physics.images())), "kernel sums");
      sums.fill(0);
      classes_.emplace(i, ClassImager{waves::image_kernel<F>(own.physics, own.tuning), sums});
    }
  }

  std::size_t frame_bytes() const override {
    const std::size_t increments = is_solid || is_hessian_ ? 0 : 2;
    return of_fields_.size() * (sizeof(typename F::Value) + increments * sizeof(Increment));
  }

  void limit_frames(std::size_t count) override { frames_.resize(std::min(count, frames_.size())); }

  void keep(const Run& run, std::size_t frame, Run::Moment moment) override {
    const DomainArrays forward = run.domain_of(grid_.medium())->arrays();
    if (frame >= frames_.size()) frames_.resize(frame + 1);
    Kept& kept = frames_[frame];
    if (moment == Run::Moment::before) copy_to(forward.field, kept.field);
    if (is_hessian_) {
      const Real is_after = moment == Run::Moment::after ? 1 : 0;
      return device_.launch(combine_, of_fields_.size(), is_after, 2 * is_after - 1,
                            typed<Real>(forward.increment), typed<Real>(kept.field));
    }
    if (!is_solid) copy_to(forward.increment, moment == Run::Moment::before ? kept.before : kept.after);
  }

  /// The sums are in units of the largest weight so far, so that they fit their floats.
  void weigh(double weight) override {
    if (weight > unit_ && unit_ > 0)
      for_each_sum([&](const Buffer<Real>& sums) {
        device_.launch(scale_, sums.size(), static_cast<Real>(unit_ / weight), sums);
      });
    unit_ = std::max(unit_, weight);
    factor_ = weight > 0 ? static_cast<Real>(weight / unit_) : 0;
  }

  void correlate(const Run& run, std::size_t frame, Run::Moment moment) override {
    const Kept& kept = frames_[frame];
    const DomainArrays adjoint = run.domain_of(grid_.medium())->arrays();
    const Real sign = moment == Run::Moment::before ? -factor_ : factor_;
    const Buffer<Increment> increment = adjoint.increment.as<Increment>();
    if (is_solid || !is_hessian_)
      device_.launch(image_points_, of_fields_.size(), sign,
                     typed<Increment>(is_solid ? kept.field : kept.after), typed<Increment>(kept.before),
                     increment, of_fields_);
    if (is_solid && moment == Run::Moment::after) return;
    std::vector<Buffer<Increment>> memory(adjoint.point_memory.size());
    std::ranges::transform(adjoint.point_memory, memory.begin(), typed<Increment>);
    for (const auto& [i, own] : classes_) {
      device_.launch(
          own.kernel, static_cast<i64>(grid_.schedule.classes[i].batches()),
          std::get<ClassArguments<Real>>(adjoint.classes)[i],
          {.factor = is_solid ? factor_ : sign,
           .forward = typed<typename F::Value>(kept.field),
           .adjoint = is_solid ? typed<Increment>(adjoint.field) : increment,
           .history = grid_.schedule.classes[i].physics.memory_at_points ? memory : decltype(memory)(),
           .sums = own.of_gradients});
    }
  }

  void take(const KernelReader& reader) override {
    const Mesh& mesh = grid_.simulation.mesh;
    std::vector<app::ParallelArray<Real>> of_gradients(grid_.schedule.classes.size());
    for (const auto& [i, own] : classes_) of_gradients[i] = download(own.of_gradients);
    const app::ParallelArray<Real> of_fields = download(of_fields_);
    const std::vector<std::int32_t> elements = own_elements(mesh);
    app::parallel_for(elements.size(), [&](std::size_t i) {
      const std::int32_t element = elements[i];
      if (!grid_.holds(element)) return;
      const std::int32_t slot = grid_.schedule.slots[element];
      const ElementClass& own = grid_.schedule.class_of(slot);
      if (own.physics.stretches() > 0) return;
      const app::ParallelArray<Real>& sums = of_gradients[grid_.schedule.class_number_of(slot)];
      const auto points = grid_.points_of(element);
      std::vector<Images> images(points.size());
      own.for_each_place(slot, own.physics.images(), [&](int point, std::size_t place) {
        for (int c = 0; c < own.physics.images() && !sums.empty(); ++c)
          images[point].of_gradients[c] = unit_ * sums[place + c * own.tuning.row()];
        images[point].of_fields = unit_ * of_fields[points[point]];
      });
      const Material& material = mesh.material_of(element);
      std::vector<PointKernels> kernels(points.size());
      Shape(mesh, element).for_each_point(grid_.basis, [&](int point, const Frame& frame, double) {
        const Properties properties = material.at(frame.position, point);
        kernels[point] = is_hessian_ ? hessian_of(grid_, properties, images[point])
                                     : kernels_of(grid_, properties, images[point]);
      });
      reader(i * points.size(), kernels);
    });
    for_each_sum([](const Buffer<Real>& sums) { sums.fill(0); });
    unit_ = 0;
  }

private:
  using Real = typename F::Real;
  using Increment = typename F::Increment;
  static constexpr bool is_solid = F::components == 3;

  /// The kernel of one class of elements, and what it has added up.
  struct ClassImager {
    waves::ImageKernel<F> kernel;

    Buffer<Real> of_gradients;
  };

  /// The field before a step, and for a fluid its increments on both sides. For the Hessian, `field` is the
  /// change of the increment instead.
  struct Kept {
    Buffer<std::byte> field;
    Buffer<std::byte> before;
    Buffer<std::byte> after;
  };

  template <class T>
  static Buffer<T> typed(const Buffer<std::byte>& bytes) {
    return bytes.empty() ? Buffer<T>() : bytes.as<T>();
  }

  template <class Visit>
  void for_each_sum(const Visit& visit) const {
    visit(of_fields_);
    for (const auto& entry : classes_) visit(entry.second.of_gradients);
  }

  const Grid& grid_;
  bool is_hessian_;
  Device device_;
  std::map<std::size_t, ClassImager> classes_;  ///< By number. Those of absorbing layers have no kernels.
  decltype(waves::image_points_kernel<F>()) image_points_ = waves::image_points_kernel<F>();
  decltype(waves::combine_kernel<F>(0, 0)) combine_ =
      waves::combine_kernel<F>(F::increment_width, F::value_width);
  decltype(waves::scale_images_kernel<Real>()) scale_ = waves::scale_images_kernel<Real>();
  Buffer<Real> of_fields_;
  double unit_ = 0;
  Real factor_ = 0;
  std::vector<Kept> frames_;
};

}  // namespace

void copy_to(const Buffer<std::byte>& from, Buffer<std::byte>& to) {
  if (from.empty()) return;
  try {
    if (to.empty()) to = Buffer<std::byte>(from.device(), from.size(), "stored wavefield");
  } catch (const Error& error) {
    throw Error(fmt::format(
        "{}; if other programs hold part of the device's memory, set a lower --replay-memory", error.what()));
  }
  from.device().stream().copy(from, to);
}

void add_imagers(Run& forward, Image image, bool double_precision, Imagers& imagers) {
  for (const Run::Part& part : forward.parts()) {
    with_fields(part.grid, double_precision, [&]<class F>(std::type_identity<F>) {
      imagers.push_back(std::make_unique<DeviceImager<F>>(part, image));
    });
  }
}

}  // namespace sennit::sem
