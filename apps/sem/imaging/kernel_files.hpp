#pragma once

#include "sem/case/case.hpp"
#include "sem/solver/adjoint.hpp"

namespace sennit::sem {

struct KernelName {
  std::string_view name;
  std::vector<float> Sensitivities::*values;
  bool in_fluids;
};

/// In the order of the columns of kernel_integrals.txt.
inline constexpr std::array<KernelName, 6> kernel_names{{{"rhop", &Sensitivities::rho_prime, true},
                                                         {"alpha", &Sensitivities::alpha, true},
                                                         {"beta", &Sensitivities::beta, false},
                                                         {"rho", &Sensitivities::rho, true},
                                                         {"kappa", &Sensitivities::kappa, true},
                                                         {"mu", &Sensitivities::mu, false}}};

/// Writes kernels that cover the whole mesh: SPECFEM3D's binary files into `local`, and kernels.vtu and
/// kernel_integrals.txt into `output`. `noise_strength` is empty but in noise step 3.
void write_kernels(const std::filesystem::path& output, const std::filesystem::path& local, const Mesh& mesh,
                   int order, const Sensitivities& kernels, std::span<const float> noise_strength);

}  // namespace sennit::sem
