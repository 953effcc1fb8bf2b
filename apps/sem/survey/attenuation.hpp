#pragma once

#include <array>
#include <vector>

#include "sem/survey/survey.hpp"
#include "waves/physics.hpp"

namespace sennit::sem {

using waves::mechanisms;

/// How one modulus relaxes.
struct Relaxation {
  double unrelaxed = 1;  ///< The instantaneous modulus, over the one at the reference frequency.
  double shed = 0;       ///< The share of it that is gone after a long time.
  std::array<double, mechanisms>
      rates{};  ///< The share of it that each mechanism starts to shed in a second.
};

/// One step of dm/dt = strain - m / tau: m <- decay m + old_strain e(t) + new_strain e(t + DT).
struct MemoryStep {
  double decay = 0;
  double old_strain = 0;
  double new_strain = 0;

  /// In the order in which kernels take them.
  template <class Real>
  void append_to(std::vector<Real>& values) const {
    for (const double value : {decay, old_strain, new_strain}) values.push_back(static_cast<Real>(value));
  }
};

/// Standard linear solids that hold Q nearly constant over a band.
class Attenuation {
public:
  Attenuation(Band band, double reference_frequency);

  Relaxation relaxation(double q) const;

  /// The modulus that waves near the short end of the band feel, over the one at the reference frequency. It
  /// keeps the dispersion of a modulus whose loss is too small to be worth memory variables.
  double lossless_scale(double q) const;

  std::array<MemoryStep, mechanisms> memory_steps(double dt) const;

  /// Past this time step, the fastest memory variable grows by itself.
  double longest_step() const;
  /// A mode that turns by more than this in a step gains energy from the memory variables. At most pi.
  double feeding_angle(double dt) const;
  /// For a mode that turns by `angle` in a step, the part of each memory variable that is in phase with the
  /// strain, over the strain.
  std::array<double, mechanisms> memory_in_phase(double dt, double angle) const;

private:
  using Triple = std::array<double, mechanisms>;

  Triple fit(double q) const;
  Triple strengths(double q) const;
  double dispersion(double q, double frequency) const;

  Band band_;
  double reference_frequency_;
  Triple stress_times_{};
  std::vector<Triple>
      table_;  ///< Q times the strengths, at evenly spaced log Q: a model may have a Q a point.
};

}  // namespace sennit::sem
