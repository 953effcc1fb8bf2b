#include "sem/survey/attenuation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <complex>
#include <numbers>
#include <stdexcept>

#include "sem/geometry/shape.hpp"

namespace sennit::sem {
namespace {

constexpr double two_pi = 2 * std::numbers::pi;
constexpr int table_intervals = 96;

/// Cramer's rule for a symmetric system.
Point solve(const std::array<Point, 3>& rows, const Point& right) {
  return Frame{.tangents = rows}.gradient(right);
}

/// A memory variable over the strain, for a mode that turns by `angle` in a step. What drives it is the
/// strain as extrapolated from the two steps before.
std::complex<double> memory_response(const MemoryStep& step, double angle) {
  const std::complex<double> back = std::polar(1.0, -angle);
  return (step.new_strain + step.old_strain * back) / (1.0 - step.decay * back) * (2.0 - back) * back;
}

}  // namespace

Attenuation::Attenuation(Band band, double reference_frequency)
    : band_(band), reference_frequency_(reference_frequency) {
  stress_times_ = 1 / two_pi * Point{band.longest, std::sqrt(band.longest * band.shortest), band.shortest};
  for (int i = 0; i <= table_intervals; ++i) {
    const double q = std::pow(highest_q, static_cast<double>(i) / table_intervals);
    table_.push_back(q * fit(q));
  }
}

/// Minimises the sum of |Q / Q(f) - 1| over the band, by reweighted least squares: the numerator of each term
/// is linear in the strengths (strain time over stress time, less one).
Attenuation::Triple Attenuation::fit(double q) const {
  constexpr int frequencies = 100;
  constexpr int rounds = 30;
  constexpr double smallest_residual = 1e-4;
  constexpr double damping = 1e-5;  // In a narrow band the mechanisms are hard to tell apart.

  std::vector<Point> storage(frequencies);
  std::vector<Point> loss(frequencies);
  for (int f = 0; f < frequencies; ++f) {
    const double omega =
        two_pi / band_.longest * std::pow(band_.longest / band_.shortest, f / (frequencies - 1.0));
    for (int k = 0; k < mechanisms; ++k) {
      const double x = omega * stress_times_[k];
      loss[f][k] = x / (1 + x * x);
      storage[f][k] = x * loss[f][k];
    }
  }

  Point strength{2 / q, 2 / q, 2 / q};
  for (int round = 0; round < rounds; ++round) {
    const double pull = damping * q * q;
    std::array<Point, 3> normal{{{pull, 0, 0}, {0, pull, 0}, {0, 0, pull}}};
    Point right = pull * strength;
    for (int f = 0; f < frequencies; ++f) {
      const double modulus = mechanisms + dot(storage[f], strength);
      const Point row = 1 / modulus * (q * loss[f] - storage[f]);
      const double residual = dot(row, strength) - mechanisms / modulus;
      const double weight = round == 0 ? 1 : 1 / std::max(std::abs(residual), smallest_residual);
      for (int k = 0; k < mechanisms; ++k) normal[k] = normal[k] + weight * row[k] * row;
      right = right + weight * mechanisms / modulus * row;
    }
    strength = solve(normal, right);
  }
  return strength;
}

Attenuation::Triple Attenuation::strengths(double q) const {
  const double place = table_intervals * std::log(q) / std::log(highest_q);
  const int below = std::min(static_cast<int>(place), table_intervals - 1);
  return 1 / q * (table_[below] + (place - below) * (table_[below + 1] - table_[below]));
}

double Attenuation::dispersion(double q, double frequency) const {
  const double scale = 1 + 2 * std::log(frequency / reference_frequency_) / (std::numbers::pi * q);
  if (!(scale > 0)) {
    throw std::runtime_error(fmt::format(
        "with Q = {}, speeds given at ATTENUATION_f0_REFERENCE = {} Hz cannot be carried to {:.3g} Hz; "
        "give them at a frequency nearer to that",
        q, reference_frequency_, frequency));
  }
  return scale;
}

Relaxation Attenuation::relaxation(double q) const {
  q = effective_q(q);
  const Triple strength = strengths(q);
  const double centre_time = stress_times_[1];
  double instant = mechanisms;
  double at_centre = mechanisms;
  for (int k = 0; k < mechanisms; ++k) {
    const double ratio = centre_time / stress_times_[k];
    instant += strength[k];
    at_centre += strength[k] / (1 + ratio * ratio);
  }
  Relaxation result{.unrelaxed = dispersion(q, 1 / (two_pi * centre_time)) * instant / at_centre,
                    .shed = 1 - mechanisms / instant};
  for (int k = 0; k < mechanisms; ++k) result.rates[k] = strength[k] / (stress_times_[k] * instant);
  return result;
}

double Attenuation::lossless_scale(double q) const {
  return dispersion(effective_q(q), 1 / (3 * band_.shortest));
}

std::array<MemoryStep, mechanisms> Attenuation::memory_steps(double dt) const {
  std::array<MemoryStep, mechanisms> steps{};
  for (int k = 0; k < mechanisms; ++k) {
    // The classical Runge-Kutta step, for a strain that is linear in time.
    const double z = -dt / stress_times_[k];
    steps[k] = {.decay = 1 + z * (1 + z * (1.0 / 2 + z * (1.0 / 6 + z / 24))),
                .old_strain = dt * (1.0 / 2 + z * (1.0 / 3 + z * (1.0 / 8 + z / 24))),
                .new_strain = dt * (1.0 / 2 + z * (1.0 / 6 + z / 24))};
  }
  return steps;
}

double Attenuation::longest_step() const {
  constexpr double runge_kutta_limit = 2.785;
  return runge_kutta_limit * stress_times_.back();
}

double Attenuation::feeding_angle(double dt) const {
  // The angle hardly depends on Q, and is least for the highest.
  const Triple rates = relaxation(highest_q).rates;
  const auto steps = memory_steps(dt);
  const auto feeds = [&](double angle) {
    double gain = 0;
    for (int k = 0; k < mechanisms; ++k) gain += rates[k] * memory_response(steps[k], angle).imag();
    return gain > 0;
  };
  double angle = 0;
  for (const double stride : {1e-2, 1e-4, 1e-6}) {
    while (angle + stride < std::numbers::pi && !feeds(angle + stride)) angle += stride;
  }
  return angle;
}

std::array<double, mechanisms> Attenuation::memory_in_phase(double dt, double angle) const {
  const auto steps = memory_steps(dt);
  Triple parts{};
  for (int k = 0; k < mechanisms; ++k) parts[k] = memory_response(steps[k], angle).real();
  return parts;
}

}  // namespace sennit::sem
