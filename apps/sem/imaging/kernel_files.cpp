#include "sem/imaging/kernel_files.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/output_file.hpp"
#include "common/parallel.hpp"
#include "sem/geometry/shape.hpp"
#include "sem/imaging/point_files.hpp"
#include "sem/output/snapshots.hpp"
#include "sem/ranks/joint_file.hpp"
#include "sem/ranks/mail.hpp"
#include "sem/survey/survey.hpp"

namespace sennit::sem {
namespace {

/// SPECFEM3D keeps the kernels of each medium in files of their own, which are zero in the other.
void write_kernel(const std::filesystem::path& folder, const Mesh& mesh, std::string_view kernel,
                  bool in_fluids, std::vector<float> values) {
  const auto write = [&](Medium medium, std::vector<float> own) {
    const std::vector<std::int32_t> elements = own_elements(mesh);
    for (std::size_t i = 0; i < elements.size(); ++i) {
      const std::size_t each = own.size() / elements.size();
      if (mesh.material_of(elements[i]).medium != medium) std::fill_n(&own[i * each], each, 0.0F);
    }
    write_point_file(folder, fmt::format("{}{}_kernel", kernel, medium == Medium::fluid ? "_acoustic" : ""),
                     in_input_order(mesh, std::move(own)), *mesh.ranks);
  };
  if (in_fluids && has_medium(mesh, Medium::fluid)) write(Medium::fluid, values);
  if (has_medium(mesh, Medium::solid)) write(Medium::solid, std::move(values));
}

struct ElementIntegrals {
  Point centre{};
  double volume = 0;
  std::array<double, kernel_names.size()> kernels{};
};

std::vector<ElementIntegrals> integrate_kernels(const Mesh& mesh, int order, const Sensitivities& kernels) {
  const GllBasis basis(order);
  const std::size_t per_element = basis.size() * basis.size() * basis.size();
  const std::vector<std::int32_t> own = own_elements(mesh);
  std::vector<ElementIntegrals> rows(own.size());
  app::parallel_for(rows.size(), [&](std::size_t element) {
    const Shape shape(mesh, own[element]);
    ElementIntegrals row{.centre = shape.at({}).position};
    shape.for_each_point(basis, [&](int point, const Frame& frame, double weight) {
      const double share = weight * frame.jacobian();
      row.volume += share;
      for (std::size_t i = 0; i < row.kernels.size(); ++i)
        row.kernels[i] += share * (kernels.*kernel_names[i].values)[element * per_element + point];
    });
    rows[element] = row;
  });
  return rows;
}

void write_integrals(const std::filesystem::path& path, const Mesh& mesh,
                     std::vector<ElementIntegrals> rows) {
  rows = in_order(*mesh.ranks, own_numbers(mesh), std::move(rows));
  std::vector<std::string> lines(rows.size());
  app::parallel_for(rows.size(), [&](std::size_t i) {
    const auto [x, y, z] = rows[i].centre;
    const auto& of = rows[i].kernels;
    lines[i] = fmt::format("{:.10g} {:.10g} {:.10g} {:.6e} {:.6e} {:.6e} {:.6e} {:.6e} {:.6e} {:.6e}\n", x, y,
                           z, rows[i].volume, of[0], of[1], of[2], of[3], of[4], of[5]);
  });
  constexpr std::string_view heading{
      "# centre x y z (m), volume (m^3), and the integral over the element of: rhop alpha beta rho kappa "
      "mu\n"};
  write_jointly(*mesh.ranks, path, std::array{once(*mesh.ranks, heading)},
                std::vector<std::string_view>(lines.begin(), lines.end()));
}

void write_means_vtu(const std::filesystem::path& path, const Mesh& mesh,
                     std::span<const ElementIntegrals> rows) {
  std::array<std::vector<float>, kernel_names.size()> means;
  std::vector<VtkField> fields;
  for (std::size_t i = 0; i < means.size(); ++i) {
    for (const ElementIntegrals& row : rows)
      means[i].push_back(static_cast<float>(row.kernels[i] / row.volume));
    fields.push_back({kernel_names[i].name, means[i], true});
  }
  write_elements_vtu(path, mesh, fields);
}

void write_points_vtu(const std::filesystem::path& path, const Mesh& mesh, int order,
                      const Sensitivities& kernels, std::span<const float> noise_strength) {
  std::vector<VtkField> fields(kernel_names.size());
  for (std::size_t i = 0; i < fields.size(); ++i)
    fields[i] = {kernel_names[i].name, kernels.*kernel_names[i].values};
  if (mesh.ranks->any(!noise_strength.empty())) fields.push_back({"sigma", noise_strength});
  PointPicture::volume(mesh, point_positions(mesh, order), order).write(path, fields);
}

}  // namespace

void write_kernels(const KernelFiles& files, const Mesh& mesh, int order, Sensitivities kernels,
                   std::vector<float> noise_strength) {
  const std::vector<ElementIntegrals> integrals = integrate_kernels(mesh, order, kernels);
  write_integrals(files.output / "kernel_integrals.txt", mesh, integrals);
  if (files.in_full) {
    write_points_vtu(files.output / "kernels.vtu", mesh, order, kernels, noise_strength);
  } else {
    write_means_vtu(files.output / "kernels.vtu", mesh, integrals);
  }
  for (const KernelName& kernel : kernel_names) {
    if (files.in_full || kernel.fits_model)
      write_kernel(files.local, mesh, kernel.name, kernel.in_fluids, std::move(kernels.*kernel.values));
  }
  if (mesh.ranks->any(!kernels.hessian.empty()))
    write_kernel(files.local, mesh, "hess", true, std::move(kernels.hessian));
  if (mesh.ranks->any(!noise_strength.empty()))
    write_kernel(files.local, mesh, "sigma", false, std::move(noise_strength));
}

}  // namespace sennit::sem
