// The adjoint of the wave solver's force kernel, against the solver's hand-written sensitivity kernels.

#include "waves/forces/force.hpp"

#include <algorithm>

#include "derivatives/support.hpp"
#include "waves/measures/image.hpp"

namespace sennit::test {
namespace {

/// A row of sheared elements, each of which shares a face with the next, and has its material by point.
struct ShearedRow {
  static constexpr std::array<std::array<double, 3>, 3> edges{{{2, 0.5, 0}, {0.25, 3, 0.5}, {0, -0.5, 1.5}}};
  static constexpr double jacobian = 2 * (4.5 + 0.25) - 0.5 * 0.375;
  static constexpr int batches = 2;

  ShearedRow(const waves::Physics& physics, const waves::Tuning& tuning)
      : point_numbers(std::size_t{batches} * tuning.batch_size(1)),
        weights(std::size_t{batches} * tuning.batch_size(physics.images())),
        shapes(std::size_t{batches} * physics.element_coefficients() * tuning.layout.elements) {
    const BatchLayout& layout = tuning.layout;
    const GllBasis basis(physics.order);
    const int n = basis.size();
    points = (batches * layout.elements * physics.order + 1) * n * n;
    for (int batch = 0; batch < batches; ++batch) {
      for (int item = 0; item < layout.items(); ++item) {
        const int column = layout.column_of(item), element = layout.element_of(item);
        for (int k = 0; k < n; ++k) {
          point_numbers[batch * tuning.batch_size(1) + tuning.place(item, 1, k)] =
              ((batch * layout.elements + element) * physics.order + k) * n * n + column;
          for (int i = 0; i < physics.images(); ++i) {
            weights[batch * tuning.batch_size(physics.images()) + tuning.place(item, physics.images(), k) +
                    i * tuning.row()] =
                jacobian * basis.weight(column % n) * basis.weight(column / n) * basis.weight(k);
          }
        }
        for (int i = 0; i < 9; ++i) {  // the terms in xi, eta and zeta are the 1st, 2nd and 4th
          const int number = 3 * ((1 << i / 3) - 1) + i % 3;
          shapes[(batch * physics.element_coefficients() + number) * layout.elements + element] =
              edges.at(i / 3).at(i % 3);
        }
      }
    }
  }

  i64 points = 0;
  std::vector<i32> point_numbers;
  /// Each point's share of the volume, once for each material coefficient.
  Numbers weights;
  Numbers shapes;
};

/// The arguments for a parameter struct, all empty or zero.
template <class Parameters>
auto blank_arguments() {
  using Given = typename Parameters::Arguments;
  return []<class... Member>(std::tuple<const Member&...>*) {
    return Given{Member{}...};
  }(static_cast<decltype(std::declval<Given>().sennit_members())*>(nullptr));
}

template <class F>
void check_sensitivities(const Device& device, const waves::Physics& physics) {
  using Increment = typename F::Increment;
  Traits traits = device.traits();
  traits.shared_bytes /= 2;  // the rest is for the shadows
  waves::Tuning tuning = waves::tuning_for(traits, physics, true);
  tuning.rod_sums = false;
  tuning.sweep_run = 1;
  const ShearedRow mesh(physics, tuning);
  const i64 count = std::ssize(mesh.weights);
  const Numbers materials = uniform_numbers(count, 1, 1, 2);
  Numbers field = uniform_numbers(mesh.points * F::value_width, 2);
  for (i64 point = 0; point < mesh.points; ++point)
    field[point * F::value_width + F::components] = 1;  // the mobility
  const Buffer forward = Buffer(device, field).template as<typename F::Value>();
  const Buffer backward =
      Buffer(device, uniform_numbers(mesh.points * F::increment_width, 3)).template as<Increment>();
  auto elements = blank_arguments<waves::Elements<double>>();
  elements.points = Buffer(device, mesh.point_numbers);
  elements.coefficients = Buffer(device, mesh.shapes);
  elements.materials = Buffer(device, materials);
  elements.columns = Buffer(device, waves::column_table(GllBasis(physics.order))).template as<double4>();

  const Buffer images = zeros(device, count);
  auto correlation = blank_arguments<waves::Correlation<F>>();
  correlation.factor = 1.0;
  correlation.forward = forward;
  correlation.adjoint = backward;
  correlation.sums = images;
  device.launch(waves::image_kernel<F>(physics, tuning), mesh.batches, elements, correlation);

  // The gradient of the forces' work on the adjoint field.
  auto chunks = blank_arguments<waves::Chunks>();
  chunks.chunk_batches = 1;
  chunks.chunk_starts = Buffer(device, std::vector<i32>{0, 0, static_cast<i32>(mesh.points)});
  Dual by_material(elements, blank_arguments<waves::Elements<double>>());
  const Buffer gradient = by_material.shadow.materials = zeros(device, count);
  Dual wave(blank_arguments<waves::Wavefield<F>>(), blank_arguments<waves::Wavefield<F>>());
  wave.value.field = forward;
  wave.value.increment = zeros(device, mesh.points * F::increment_width).template as<Increment>();
  wave.shadow.increment = backward;
  device.launch(adjoint(waves::force_kernel<F>(physics, tuning)), mesh.batches, chunks, by_material, wave);

  // An image is by the logarithm of a coefficient, and for a unit of volume.
  Numbers found = gradient.read(), expected = images.read();
  for (i64 i = 0; i < count; ++i) {
    found[i] *= materials[i];
    expected[i] *= mesh.weights[i];
  }
  CHECK(std::ranges::count(expected, 0) == std::ranges::count(mesh.weights, 0));
  check_close(found, expected);
}

TEST_CASE("the adjoint of the solver's forces, by the material, is its sensitivity kernels") {
  for (const Device& device : sample_devices()) {
    INFO("on ", device.name());
    // On a CPU, the solid's adjoint takes long to compile.
    if (device.is_simulated() || device.traits().kind != Traits::Kind::cpu)
      check_sensitivities<waves::SolidFields<double>>(device, {.material_by_point = true});
    check_sensitivities<waves::FluidFields<double>>(
        device, {.is_fluid = true, .order = 3, .material_by_point = true});
  }
}

}  // namespace
}  // namespace sennit::test
