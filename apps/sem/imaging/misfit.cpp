#include "sem/imaging/misfit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/parallel.hpp"
#include "sem/output/comparison.hpp"

namespace sennit::sem {
namespace {

using Series = std::vector<double>;

/// A synthetic and its observation, treated alike, over the samples of the first that the second covers.
class Match {
public:
  Match(const MisfitOptions& options, const Seismogram& synthetic, const Observation& observation)
      : options_(options), whole_(synthetic), observation_(observation) {
    for (std::size_t i = 0; i < whole_.samples.size(); ++i) {
      if (!covers(observation.trace, whole_.time_of(i))) continue;
      if (observed_.empty()) first_ = i;
      observed_.push_back(interpolate(observation.trace, whole_.time_of(i)));
    }
    treat_alike(observed_);
    Series all = whole_.samples;
    if (options_.observed_is_filtered) filter(all, false);
    synthetic_.assign(&all[first_], &all[first_] + observed_.size());
    treat_alike(synthetic_);
    slope_.resize(observed_.size());
  }

  const Observation& observation() const { return observation_; }
  double interval() const { return whole_.interval; }

  /// These two have every sample of the run, and are zero outside the window.
  Series synthetic_in(const Window& window) const { return in_window(synthetic_, window); }
  Series observed_in(const Window& window) const { return in_window(observed_, window); }

  TracePair shared_times(char component) const {
    const auto trace = [&](const Series& samples) {
      return Seismogram{.start = whole_.time_of(first_), .interval = interval(), .samples = samples};
    };
    return {component, trace(synthetic_), trace(observed_)};
  }

  /// Takes the derivative of a term of the misfit by `synthetic_in`.
  void add_slope(const Window& window, const Series& slope) {
    const Series weights = weights_of(window);
    for (std::size_t i = 0; i < slope_.size(); ++i) slope_[i] += weights[i] * slope[first_ + i];
  }

  /// Takes the sum of those back through the transpose of each step that the synthetic went through.
  Seismogram adjoint_source() const {
    Series slope = slope_;
    if (!options_.observed_is_filtered) filter_transposed(slope, true);
    if (is_differentiated() && !slope.empty()) {
      slope.back() = 0;
      std::adjacent_difference(slope.begin(), slope.end(), slope.begin(),
                               [](double now, double before) { return before - now; });
      slope.front() = -slope.front();
    }
    Seismogram source = whole_;
    std::fill(source.samples.begin(), source.samples.end(), 0);
    std::copy(slope.begin(), slope.end(), &source.samples[first_]);
    if (options_.observed_is_filtered) filter_transposed(source.samples, false);
    return source;
  }

private:
  /// A static offset correlates best at no lag, whatever the delay of the waves.
  bool is_differentiated() const {
    return options_.kind == MisfitKind::travel_time && observation_.has_static_part;
  }

  void treat_alike(Series& series) const {
    if (is_differentiated() && !series.empty()) {
      for (std::size_t i = 0; i + 1 < series.size(); ++i) series[i] = series[i + 1] - series[i];
      series.back() = 0;
    }
    if (!options_.observed_is_filtered) filter(series, true);
  }

  /// Where a series is cut off, it would set the filter ringing. A whole synthetic starts from rest.
  static void taper_cuts(Series& series, bool start_is_cut) {
    taper(series, start_is_cut ? series.size() / 20 : 0, series.size() / 20);
  }

  void filter(Series& series, bool start_is_cut) const {
    if (!options_.band) return;
    taper_cuts(series, start_is_cut);
    band_pass(series, interval(), *options_.band);
  }

  void filter_transposed(Series& series, bool start_is_cut) const {
    if (!options_.band) return;
    band_pass(series, interval(), *options_.band);
    taper_cuts(series, start_is_cut);
  }

  /// A window is tapered over a tenth of its length, at each end that lies inside the common times.
  Series weights_of(const Window& window) const {
    const auto samples_before = [&](double time) {
      const double place = std::ceil((time - whole_.time_of(first_)) / interval());
      return static_cast<std::size_t>(std::clamp(place, 0.0, static_cast<double>(observed_.size())));
    };
    const std::size_t begin = samples_before(window.start);
    const std::size_t end = samples_before(window.end);
    Series weights(observed_.size());
    const std::span inside = std::span(weights).subspan(begin, end - begin);
    std::fill(inside.begin(), inside.end(), 1);
    taper(inside, begin > 0 ? inside.size() / 10 : 0, end < weights.size() ? inside.size() / 10 : 0);
    return weights;
  }

  Series in_window(const Series& series, const Window& window) const {
    const Series weights = weights_of(window);
    Series result(whole_.samples.size());
    std::transform(series.begin(), series.end(), weights.begin(), &result[first_], std::multiplies());
    return result;
  }

  const MisfitOptions& options_;
  const Seismogram& whole_;
  const Observation& observation_;
  std::size_t first_ = 0;
  Series synthetic_;
  Series observed_;
  Series slope_;
};

/// One component in one window.
struct Windowed {
  Match& match;
  Series synthetic;
  Series observed;

  Series residual() const {
    Series difference(synthetic.size());
    std::transform(synthetic.begin(), synthetic.end(), observed.begin(), difference.begin(), std::minus());
    return difference;
  }
};

double energy_of(const Series& series) {
  return std::transform_reduce(series.begin(), series.end(), series.begin(), 0.0);
}

double waveform_term(const Window& window, std::span<const Windowed> components) {
  double value = 0;
  for (const Windowed& component : components) {
    Series residual = component.residual();
    value += window.weight * energy_of(residual) * component.match.interval() / 2;
    for (double& slope : residual) slope *= window.weight;
    component.match.add_slope(window, residual);
  }
  return value;
}

double envelope_term(const Window& window, std::span<const Windowed> components) {
  double value = 0;
  for (const auto& [match, synthetic, observed] : components) {
    const Series turned = hilbert_transform(synthetic);
    const Series turned_data = hilbert_transform(observed);
    Series slope(synthetic.size());
    Series turned_slope(synthetic.size());
    for (std::size_t i = 0; i < slope.size(); ++i) {
      const double envelope = std::hypot(synthetic[i], turned[i]);
      const double residual = envelope - std::hypot(observed[i], turned_data[i]);
      value += window.weight * residual * residual * match.interval() / 2;
      if (envelope == 0) continue;
      slope[i] = window.weight * residual * (synthetic[i] / envelope);
      turned_slope[i] = window.weight * residual * (turned[i] / envelope);
    }
    turned_slope = hilbert_transform(turned_slope);
    for (std::size_t i = 0; i < slope.size(); ++i) slope[i] -= turned_slope[i];
    match.add_slope(window, slope);
  }
  return value;
}

double delayed(const Series& series, std::ptrdiff_t sample, std::ptrdiff_t lag) {
  return sample - lag >= 0 && sample - lag < std::ssize(series) ? series[sample - lag] : 0;
}

double correlation(std::span<const Windowed> components, std::ptrdiff_t lag) {
  double sum = 0;
  for (const Windowed& component : components) {
    const std::ptrdiff_t overlap = std::ssize(component.observed) - std::abs(lag);
    if (overlap <= 0) continue;
    const double* synthetic = &component.synthetic[std::max<std::ptrdiff_t>(lag, 0)];
    sum += std::transform_reduce(synthetic, synthetic + overlap,
                                 &component.observed[std::max<std::ptrdiff_t>(-lag, 0)], 0.0);
  }
  return sum;
}

/// The delay is the peak of a parabola through the three best of all lags. The adjoint source is the exact
/// derivative of that, so it does not assume that the two waveforms are alike.
double travel_time_term(const Window& window, std::span<const Windowed> components) {
  const double interval = components[0].match.interval();
  const auto reach = static_cast<std::ptrdiff_t>(std::min(
      static_cast<double>(components[0].observed.size() - 1), (window.end - window.start) / interval + 1));
  Series values(2 * reach + 1);
  app::parallel_for(values.size(), [&](std::size_t i) {
    values[i] = correlation(components, static_cast<std::ptrdiff_t>(i) - reach);
  });
  const std::ptrdiff_t best = std::max_element(values.begin(), values.end()) - values.begin() - reach;
  const double peak = values[best + reach];
  const double before = correlation(components, best - 1);
  const double after = correlation(components, best + 1);
  const double curvature = before - 2 * peak + after;
  // To leave the term out would reward a model for missing the waves altogether.
  if (!(peak > 0 && curvature < 0)) {
    throw std::runtime_error(fmt::format(
        "'{}' and its synthetic do not correlate at any lag{}, so they have no delay; lengthen the run, or "
        "leave "
        "that station out",
        components[0].match.observation().path.string(),
        std::isfinite(window.start) ? fmt::format(" from {:g} to {:g} s", window.start, window.end) : ""));
  }

  const double fraction = (before - after) / (2 * curvature);
  const double delay = (static_cast<double>(best) + fraction) * interval;
  for (const auto& [match, synthetic, observed] : components) {
    Series slope(synthetic.size());
    for (std::ptrdiff_t i = 0; i < std::ssize(slope); ++i) {
      const double a = delayed(observed, i, best - 1), b = delayed(observed, i, best),
                   c = delayed(observed, i, best + 1);
      slope[i] = window.weight * delay * ((a - c) / 2 - fraction * (a - 2 * b + c)) / curvature;
    }
    match.add_slope(window, slope);
  }
  return window.weight * delay * delay / 2;
}

/// Components that have the same window are measured together.
void measure_components(MisfitKind kind, std::span<Match> matches, Misfit& misfit) {
  constexpr std::array terms{waveform_term, travel_time_term, envelope_term};
  std::vector<Window> done;
  double synthetic = 0, observed = 0;
  for (const Match& first : matches) {
    for (const Window& window : first.observation().windows) {
      if (std::find(done.begin(), done.end(), window) != done.end()) continue;
      done.push_back(window);
      std::vector<Windowed> components;
      for (Match& match : matches) {
        const std::vector<Window>& own = match.observation().windows;
        if (std::find(own.begin(), own.end(), window) == own.end()) continue;
        components.push_back({match, match.synthetic_in(window), match.observed_in(window)});
        synthetic += energy_of(components.back().synthetic);
        observed += energy_of(components.back().observed);
        misfit.residual_energy += energy_of(components.back().residual());
      }
      misfit.value += terms[static_cast<int>(kind)](window, components);
    }
  }
  misfit.synthetic_energy += synthetic;
  misfit.observed_energy += observed;
  if (observed > 0 && observed < 1e-14 * synthetic && synthetic > misfit.too_faint.first)
    misfit.too_faint = {synthetic, matches.front().observation().path};
  for (const Match& match : matches) misfit.adjoint_sources.push_back(match.adjoint_source());
}

const Observation* observation_of(const Seismogram& trace, std::span<const Observation> observed) {
  const auto found = std::partition_point(observed.begin(), observed.end(), [&](const Observation& other) {
    return other.trace.key() < trace.key();
  });
  return found != observed.end() && found->trace.key() == trace.key() ? &*found : nullptr;
}

}  // namespace

MisfitKind misfit_kind_named(std::string_view name) {
  if (name == "traveltime") return MisfitKind::travel_time;
  return name == "envelope" ? MisfitKind::envelope : MisfitKind::waveform;
}

FrequencyBand checked_band(double lowest, double highest, double dt, double shortest_period,
                           const Warn& warn) {
  if (!(0 < lowest && lowest < highest && highest < 0.5 / dt)) {
    throw std::runtime_error(
        fmt::format("--band is {:g} {:g}, but must be two rising frequencies in hertz, above 0 and below "
                    "{:g}, which is 1 / (2 DT)",
                    lowest, highest, 0.5 / dt));
  }
  if (lowest * shortest_period > 1) {
    warn(fmt::format(
        "all of --band {:g} {:g} is above the {:.3g} Hz that the mesh resolves; give it in hertz, and "
        "not as periods",
        lowest, highest, 1 / shortest_period));
  }
  return {lowest, highest};
}

Misfit measure_misfit(const MisfitOptions& options, std::span<const Seismogram> synthetic,
                      std::span<const Observation> observed) {
  Misfit misfit;
  std::vector<Match> matches;
  for (const Seismogram& trace : synthetic) {
    if (trace.component == 0) {
      measure_components(options.kind, matches, misfit);
      matches.clear();
    }
    if (const Observation* found = observation_of(trace, observed))
      matches.emplace_back(options, trace, *found);
  }
  measure_components(options.kind, matches, misfit);
  return misfit;
}

static void check_units(const Misfit& misfit, double observed_energy, double synthetic_energy) {
  constexpr double incredible = 1e5;  // As counts or nanometres are, if taken for metres.
  constexpr std::string_view units =
      "check that they are in SI units (in nanometres for SAC files with an idep)";
  const double ratio = std::sqrt(observed_energy / synthetic_energy);
  if (observed_energy > 0 && !(ratio < incredible && ratio > 1 / incredible)) {
    throw std::runtime_error(
        fmt::format("the observed seismograms are {:.2g} times the size of the synthetics; {}, that the "
                    "source has its true size, and that the run is long enough",
                    ratio, units));
  }
  // Where the waves have hardly arrived, the ratio means nothing.
  if (const auto& [energy, path] = misfit.too_faint; energy > 1e-6 * synthetic_energy) {
    throw std::runtime_error(
        fmt::format("the data of the station of '{}' are over 1e7 times fainter than their synthetics; {}, "
                    "or leave the station out",
                    path.string(), units));
  }
}

std::vector<Seismogram> checked_adjoint_sources(const MisfitOptions& options, Misfit misfit, Ranks& ranks) {
  const double observed_energy = ranks.total(misfit.observed_energy);
  if (options.kind != MisfitKind::travel_time)
    check_units(misfit, observed_energy, ranks.total(misfit.synthetic_energy));
  if (ranks.total(misfit.residual_energy) <= 0x1p-48 * observed_energy) return {};
  return std::move(misfit.adjoint_sources);
}

Comparison compare_with_observed(const MisfitOptions& options, std::span<const Seismogram> synthetic,
                                 std::span<const Observation> observed, const Case& simulation) {
  const MisfitOptions as_waveforms{MisfitKind::waveform, options.band, options.observed_is_filtered};
  Comparison comparison;
  std::vector<StationMisfit>& entries = comparison.misfits;
  for (const Seismogram& trace : synthetic) {
    const Observation* found = observation_of(trace, observed);
    if (found == nullptr) continue;
    const Station& station = simulation.stations[trace.station];
    const std::string code = station.network + "." + station.name;
    if (entries.empty() || entries.back().station != code || entries.back().quantity != trace.quantity)
      entries.push_back({code, trace.quantity});
    const char component = channel_of(trace, simulation.settings).back();
    entries.back().pairs.push_back(Match(as_waveforms, trace, *found).shared_times(component));
  }
  for (StationMisfit& entry : entries) entry.misfit = misfit_of(entry.pairs);
  return comparison;
}

}  // namespace sennit::sem
