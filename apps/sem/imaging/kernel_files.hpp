#pragma once

#include "sem/adjoint/adjoint.hpp"
#include "sem/case/case.hpp"

namespace sennit::sem {

struct KernelName {
  std::string_view name;
  std::vector<float> Sensitivities::*values;
  bool in_fluids;
  bool fits_model;  ///< It is the gradient for one of the files of MODEL = gll.
};

/// In the order of the columns of kernel_integrals.txt.
inline constexpr std::array<KernelName, 6> kernel_names{{{"rhop", &Sensitivities::rho_prime, true, true},
                                                         {"alpha", &Sensitivities::alpha, true, true},
                                                         {"beta", &Sensitivities::beta, false, true},
                                                         {"rho", &Sensitivities::rho, true, false},
                                                         {"kappa", &Sensitivities::kappa, true, false},
                                                         {"mu", &Sensitivities::mu, false, false}}};

struct KernelFiles {
  std::filesystem::path output;  ///< For kernels.vtu and kernel_integrals.txt.
  std::filesystem::path local;   ///< For SPECFEM3D's binary files.
  /// Otherwise only the kernels that fit the model get binary files, and kernels.vtu has a mean for each
  /// element.
  bool in_full = true;
};

/// All ranks of the mesh write the kernels of their own elements. `noise_strength` is empty but in noise
/// step 3.
void write_kernels(const KernelFiles& files, const Mesh& mesh, int order, Sensitivities kernels,
                   std::vector<float> noise_strength);

}  // namespace sennit::sem
