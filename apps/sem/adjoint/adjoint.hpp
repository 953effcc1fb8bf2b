#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "sem/output/seismogram.hpp"

namespace sennit::sem {

/// Is given the forward run's seismograms, and returns the adjoint sources: for any station, quantity and
/// component, the derivative of the misfit by each sample, per unit time. They have one sample for each step,
/// in forward time. Those of another rank's stations are passed over.
using AdjointSources = std::function<std::vector<Seismogram>(const std::vector<Seismogram>& forward)>;

struct AdjointOptions {
  /// The device memory for checkpoints and stored steps; zero means a share of what the two wavefields leave.
  /// Steps that do not fit are replayed, and the more often the less there is.
  std::size_t memory_budget = 0;
  int ranks_on_device = 1;  ///< Among which that share is divided.
  /// The kernels are summed over every so many steps; zero chooses, by the sources and the adjoint sources.
  int stride = 0;
  bool record_adjoint = false;  ///< Whether the stations record the adjoint wavefield too.
  bool with_hessian = false;
  /// Is told the steps taken so far and in all, forward, replayed and adjoint. Both start anew if the forward
  /// run has to be repeated for closer frames.
  std::function<void(std::int64_t done, std::int64_t total)> progress = [](std::int64_t, std::int64_t) {};
};

/// Densities of the misfit's derivative by relative changes of the model, such as
/// d misfit = integral of (rho_prime dln density + alpha dln vp + beta dln vs) dV.
/// Each has (order + 1)^3 values, in tensor order, for each of `elements`.
struct Sensitivities {
  int stride = 1;                      ///< The one that was used.
  std::vector<std::int32_t> elements;  ///< Those of this rank, in rising order.
  std::vector<float> rho;              ///< At constant moduli.
  std::vector<float> kappa;
  std::vector<float> mu;         ///< Zero in a fluid, as is `beta`.
  std::vector<float> rho_prime;  ///< At constant speeds.
  std::vector<float> alpha;
  std::vector<float> beta;
  /// With `with_hessian`: twice the integral over time of the product of the two accelerations.
  std::vector<float> hessian;
  /// With `record_adjoint`: sample i is of adjoint step i, which is paired with forward step NSTEP - 1 - i.
  std::vector<Seismogram> adjoint_seismograms;
};

/// The same at one point.
struct PointKernels {
  double rho = 0, kappa = 0, mu = 0, rho_prime = 0, alpha = 0, beta = 0, hessian = 0;
};

/// Takes the kernels of one element, whose points are those from `first` on in `Sensitivities`. It is called
/// from many threads.
using KernelReader = std::function<void(std::size_t first, std::span<const PointKernels>)>;

struct Setup;
class Run;
class Imager;
using Imagers = std::vector<std::unique_ptr<Imager>>;

/// Takes `forward` from its first step to its last, and then runs the adjoint.
Sensitivities run_with_adjoint(const Setup& setup, Run& forward, const AdjointSources& adjoint_sources,
                               const AdjointOptions& options);

/// The same, but the kernels are only added to the sums of `imagers`, which are made if there are none.
void add_adjoint_run(const Setup& setup, Run& forward, const AdjointSources& adjoint_sources,
                     const AdjointOptions& options, Imagers& imagers);

}  // namespace sennit::sem
