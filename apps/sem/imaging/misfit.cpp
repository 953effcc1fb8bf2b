#include "sem/imaging/misfit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "sem/output/comparison.hpp"
#include "sem/output/trace.hpp"
#include "sem/solver/parallel.hpp"
#include "sem/text/text_file.hpp"

namespace sennit::sem {
namespace {

/// In a fluid SPECFEM3D's adjoint source is the derivative by the potential, and the pressure is minus the
/// second time derivative of that. So the derivative by the pressure is minus its double integral, from the
/// end back.
std::vector<double> derivative_by_pressure(const std::vector<double>& by_potential, double dt) {
  std::vector<double> result(by_potential.size());
  double rise = 0;
  for (std::size_t i = result.size() - 1; i > 0; --i) {
    rise -= dt * dt * by_potential[i];
    result[i - 1] = result[i] + rise;
  }
  return result;
}

auto order_of(const Seismogram& trace) { return std::tuple(trace.station, trace.quantity, trace.component); }

/// A synthetic and what was observed at its times; both are zero outside the observation.
struct Match {
  Seismogram synthetic;
  std::vector<double> observed;
  std::vector<bool> covered;
};

Match match_times(const Seismogram& synthetic, const Seismogram& observed) {
  const std::size_t count = synthetic.samples.size();
  Match match{synthetic, std::vector<double>(count), std::vector<bool>(count)};
  for (std::size_t i = 0; i < count; ++i) {
    match.covered[i] = covers(observed, synthetic.time_of(i));
    if (match.covered[i]) match.observed[i] = interpolate(observed, synthetic.time_of(i));
    if (!match.covered[i]) match.synthetic.samples[i] = 0;
  }
  return match;
}

void add_waveform(std::span<Match> components, Misfit& misfit) {
  for (Match& match : components) {
    Seismogram& source = misfit.adjoint_sources.emplace_back(std::move(match.synthetic));
    for (std::size_t i = 0; i < source.samples.size(); ++i) {
      source.samples[i] -= match.observed[i];
      misfit.value += source.samples[i] * source.samples[i] * source.interval / 2;
    }
  }
}

double delayed(const Match& match, std::ptrdiff_t sample, std::ptrdiff_t lag) {
  return sample - lag >= 0 && sample - lag < std::ssize(match.observed) ? match.observed[sample - lag] : 0;
}

double correlation(std::span<const Match> components, std::ptrdiff_t lag) {
  double sum = 0;
  for (const Match& match : components) {
    const std::ptrdiff_t overlap = std::ssize(match.observed) - std::abs(lag);
    if (overlap <= 0) continue;
    const double* synthetic = &match.synthetic.samples[std::max<std::ptrdiff_t>(lag, 0)];
    sum += std::transform_reduce(synthetic, synthetic + overlap,
                                 &match.observed[std::max<std::ptrdiff_t>(-lag, 0)], 0.0);
  }
  return sum;
}

/// The delay is the peak of a parabola through the three best of all lags. The adjoint source is the exact
/// derivative of that, so it does not assume that the two waveforms are alike.
void add_travel_time(std::span<Match> components, Misfit& misfit) {
  const std::ptrdiff_t reach = std::ssize(components[0].observed) - 1;
  std::vector<double> values(2 * reach + 1);
  parallel_for(values.size(), [&](std::size_t i) {
    values[i] = correlation(components, static_cast<std::ptrdiff_t>(i) - reach);
  });
  const std::ptrdiff_t best = std::max_element(values.begin(), values.end()) - values.begin() - reach;
  const double peak = values[best + reach];
  const double before = correlation(components, best - 1);
  const double after = correlation(components, best + 1);
  const double curvature = before - 2 * peak + after;
  if (!(peak > 0 && curvature < 0)) {
    ++misfit.missing_delays;
    return;
  }

  const double fraction = (before - after) / (2 * curvature);
  const double delay = (static_cast<double>(best) + fraction) * components[0].synthetic.interval;
  misfit.value += delay * delay / 2;
  for (Match& match : components) {
    Seismogram& source = misfit.adjoint_sources.emplace_back(std::move(match.synthetic));
    for (std::ptrdiff_t i = 0; i < std::ssize(source.samples); ++i) {
      const double a = delayed(match, i, best - 1), b = delayed(match, i, best),
                   c = delayed(match, i, best + 1);
      source.samples[i] =
          match.covered[i] ? delay * ((a - c) / 2 - fraction * (a - 2 * b + c)) / curvature : 0;
    }
  }
}

}  // namespace

std::vector<Seismogram> read_adjoint_sources(const std::filesystem::path& folder, const Case& simulation,
                                             const Survey& survey) {
  const Settings& settings = simulation.settings;
  std::vector<Seismogram> sources;
  for (std::size_t station = 0; station < simulation.stations.size(); ++station) {
    if (simulation.stations[station].is_internal) continue;
    const bool in_fluid = survey.stations[station].medium == Medium::fluid;
    for (int component = 0; component < (in_fluid ? 1 : 3); ++component) {
      Seismogram source{
          .station = station, .component = component, .start = survey.start_time, .interval = settings.dt};
      const auto path = (folder / file_name_of(source, simulation)).replace_extension(".adj");
      source.samples = read_second_column(path, settings.steps,
                                          simulation.imaging.noise_step > 0 ? "2 NSTEP - 1" : "NSTEP");
      if (in_fluid) {
        source.quantity = Quantity::pressure;
        source.samples = derivative_by_pressure(source.samples, settings.dt);
      }
      sources.push_back(std::move(source));
    }
  }
  return sources;
}

std::vector<Seismogram> read_observed(const std::filesystem::path& folder, const Case& simulation,
                                      const Survey& survey, const Warn& warn) {
  const SeismogramFiles files = list_seismograms(folder);
  const Settings& settings = simulation.settings;
  const double end = survey.start_time + static_cast<double>(settings.steps - 1) * settings.dt;
  std::vector<Seismogram> observed;
  for (std::size_t station = 0; station < simulation.stations.size(); ++station) {
    for (const Quantity quantity : settings.quantities) {
      for (int component = 0; component < (quantity == Quantity::pressure ? 1 : 3); ++component) {
        const auto path =
            find_seismogram(files, folder / file_name_of({station, quantity, component}, simulation));
        if (!path) continue;
        Seismogram trace = read_text_seismogram(*path);
        if (trace.start >= end || trace.end() <= survey.start_time) {
          throw std::runtime_error(
              fmt::format("{}: its times, {:g} to {:g} s, are outside the run's, {:g} to {:g} s",
                          path->string(), trace.start, trace.end(), survey.start_time, end));
        }
        observed.push_back(
            {station, quantity, component, trace.start, trace.interval, std::move(trace.samples)});
      }
    }
  }
  if (observed.empty()) {
    throw std::runtime_error(
        fmt::format("'{}' has none of the seismograms that this case records, such as {}", folder.string(),
                    file_name_of({.quantity = settings.quantities[0]}, simulation)));
  }
  if (observed.size() < files.size())
    warn(fmt::format("{} of the seismograms in '{}' are not recorded by this case",
                     files.size() - observed.size(), folder.string()));
  return observed;
}

Misfit measure_misfit(MisfitKind kind, std::span<const Seismogram> synthetic,
                      std::span<const Seismogram> observed) {
  Misfit misfit;
  std::vector<Match> components;
  auto measure_components = [&] {
    if (!components.empty())
      (kind == MisfitKind::waveform ? add_waveform : add_travel_time)(components, misfit);
    components.clear();
  };
  for (const Seismogram& trace : synthetic) {
    if (trace.component == 0) measure_components();
    const auto found = std::partition_point(observed.begin(), observed.end(), [&](const Seismogram& other) {
      return order_of(other) < order_of(trace);
    });
    if (found != observed.end() && order_of(*found) == order_of(trace))
      components.push_back(match_times(trace, *found));
  }
  measure_components();
  return misfit;
}

}  // namespace sennit::sem
