#include "sem/imaging/kernel_files.hpp"

#include <fmt/core.h>

#include "common/output_file.hpp"
#include "sem/imaging/point_files.hpp"
#include "sem/output/snapshots.hpp"
#include "sem/solver/shape.hpp"
#include "sem/solver/survey.hpp"

namespace sennit::sem {
namespace {

/// SPECFEM3D keeps the kernels of each medium in files of their own, which are zero in the other.
void write_medium(const std::filesystem::path& folder, const Mesh& mesh, const Sensitivities& kernels,
                  Medium medium) {
  const std::size_t per_element = kernels.rho.size() / mesh.element_count();
  for (const KernelName& kernel : kernel_names) {
    if (medium == Medium::fluid && !kernel.in_fluids) continue;
    std::vector<float> values = kernels.*kernel.values;
    bool is_present = false;
    for (std::size_t element = 0; element < mesh.element_count(); ++element) {
      const bool belongs = mesh.material_of(element).medium == medium;
      if (!belongs) std::fill_n(&values[element * per_element], per_element, 0.0F);
      is_present |= belongs;
    }
    if (!is_present) return;
    write_point_file(
        folder, fmt::format("{}{}_kernel", kernel.name, medium == Medium::fluid ? "_acoustic" : ""), values);
  }
}

std::string format_integrals(const Mesh& mesh, int order, const Sensitivities& kernels) {
  const GllBasis basis(order);
  const std::size_t per_element = kernels.rho.size() / mesh.element_count();
  std::string text =
      "# centre x y z (m), volume (m^3), and the integral over the element of: rhop alpha beta rho kappa "
      "mu\n";
  for (std::size_t element = 0; element < mesh.element_count(); ++element) {
    const Shape shape(mesh, element);
    double volume = 0;
    std::array<double, kernel_names.size()> integrals{};
    shape.for_each_point(basis, [&](int point, const Frame& frame, double weight) {
      const double share = weight * frame.jacobian();
      volume += share;
      for (std::size_t i = 0; i < integrals.size(); ++i)
        integrals[i] += share * (kernels.*kernel_names[i].values)[element * per_element + point];
    });
    const auto [x, y, z] = shape.at({}).position;
    text += fmt::format("{:.2f} {:.2f} {:.2f} {:.6e}", x, y, z, volume);
    for (const double integral : integrals) text += fmt::format(" {:.6e}", integral);
    text += '\n';
  }
  return text;
}

}  // namespace

void write_kernels(const std::filesystem::path& output, const std::filesystem::path& local, const Mesh& mesh,
                   int order, const Sensitivities& kernels, std::span<const float> noise_strength) {
  for (const Medium medium : {Medium::solid, Medium::fluid}) write_medium(local, mesh, kernels, medium);
  app::write_file(output / "kernel_integrals.txt", format_integrals(mesh, order, kernels));

  std::vector<VtkField> fields(kernel_names.size());
  for (std::size_t i = 0; i < fields.size(); ++i)
    fields[i] = {kernel_names[i].name, kernels.*kernel_names[i].values};
  if (!noise_strength.empty()) {
    write_point_file(local, "sigma_kernel", noise_strength);
    fields.push_back({"sigma", noise_strength});
  }
  PointPicture::volume(point_positions(mesh, order), order).write(output / "kernels.vtu", fields);
}

}  // namespace sennit::sem
