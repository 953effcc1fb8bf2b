#include "sem/imaging/observed.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "sem/adjoint/frame_rate.hpp"
#include "sem/output/sac.hpp"
#include "sem/output/trace.hpp"
#include "sem/stepping/recorder.hpp"
#include "sem/text/text_file.hpp"

namespace sennit::sem {
namespace {

namespace fs = std::filesystem;

bool is_sac(const fs::path& path) { return to_upper(path.extension().string()) == ".SAC"; }

/// X, Y and Z stand for east, north and up, whichever letters a file has.
TraceName with_axis_letter(TraceName name) {
  if (name.component == 'E') name.component = 'X';
  if (name.component == 'N') name.component = 'Y';
  return name;
}

Quantity only_motion_of(const Settings& settings, const fs::path& path) {
  std::vector<Quantity> motions = settings.quantities;
  std::erase(motions, Quantity::pressure);
  if (motions.size() <= 1) return motions.empty() ? Quantity::displacement : motions[0];
  throw std::runtime_error(fmt::format(
      "{}: its header does not say whether it holds displacement, velocity or acceleration; set its idep, or "
      "leave on only the SAVE_SEISMOGRAMS_ key of its quantity",
      path.string()));
}

/// A name that a run would give says more than the header, whose names are cut short.
TraceName name_of_sac(const fs::path& path, const Settings& settings) {
  if (const auto name = parse_file_name(path.stem().string())) return *name;
  const SacFile file = read_sac(path);
  if (file.network.empty() || file.station.empty() || file.channel.empty())
    throw std::runtime_error(path.string() +
                             ": its header needs knetwk, kstnm and kcmpnm, to say what it records");
  const std::string station = file.network + "." + file.station;
  const std::string channel = to_upper(file.channel);
  // In SEED's codes, a pressure sensor is a D.
  if (channel.back() == 'P' || (channel.size() == 3 && channel[1] == 'D'))
    return {station, Quantity::pressure, 'P'};
  return {station, file.quantity ? *file.quantity : only_motion_of(settings, path), channel.back()};
}

using ObservedFiles = std::multimap<TraceName, fs::path>;

/// A text file stands for its copy in SAC, and for a compressed one. `others` gets files of other kinds.
ObservedFiles list_observed(const fs::path& folder, const Settings& settings, std::vector<fs::path>& others) {
  std::error_code error;
  const std::set<fs::path> paths(fs::directory_iterator(folder, error), {});
  if (error) throw std::system_error(error, fmt::format("cannot list '{}'", folder.string()));
  ObservedFiles files;
  for (const fs::path& path : paths) {
    if (path.filename().string().starts_with('.')) continue;
    const auto name = parse_file_name((path.extension() == ".xz" ? path.stem() : path.filename()).string());
    if (!name && !is_sac(path)) {
      others.push_back(path);
    } else if (!parse_file_name(path.stem().string()) || !paths.contains(folder / path.stem())) {
      files.emplace(with_axis_letter(name ? *name : name_of_sac(path, settings)), path);
    }
  }
  return files;
}

[[noreturn]] void refuse_direction(const fs::path& path) {
  throw std::runtime_error(path.string() +
                           ": this component does not point east, north or up; rotate its station to those");
}

Seismogram read_sac_seismogram(const fs::path& path, const Case& simulation, char component,
                               const Warn& warn_of_time) {
  SacFile file = read_sac(path);
  const auto is_off = [](const std::optional<double>& angle, double wanted) {
    return std::abs(std::remainder(angle.value_or(wanted) - wanted, 360)) > 0.5;
  };
  // Some programs write SEED's dip, which is -90 for up and 90 for down, in place of the angle from up.
  if (component == 'Z' ? is_off(file.inclination, 0) && is_off(file.inclination, -90)
                       : component != 'P' && is_off(file.azimuth, component == 'X' ? 90 : 0))
    refuse_direction(path);

  if (!file.origin && file.reference_time && !simulation.origin_time) {
    warn_of_time(
        fmt::format("'{}' has no origin time, and the source no date, so the file's reference time is taken "
                    "for the centre of the source; set o in each SAC file to say when that is",
                    path.string()));
  }
  double zero = file.origin.value_or(0);
  if (simulation.origin_time && file.reference_time) {
    zero = *simulation.origin_time - *file.reference_time;
    if (std::abs(zero) <= 0.00051) zero = 0;  // The reference is that time, in whole milliseconds.
  }
  file.trace.start -= zero;
  return std::move(file.trace);
}

/// Removes what would pass for a long period on a coarser axis. The ends are mirrored, so as to keep an
/// offset.
void remove_aliases(Seismogram& trace, double dt) {
  const auto count = std::ssize(trace.samples);
  const FrameRate rate(
      static_cast<int>(std::clamp(std::round(dt / trace.interval), 1.0, static_cast<double>(count))));
  const int reach = rate.reach();
  if (reach == 0 || reach >= count) return;
  const std::vector<double>& samples = trace.samples;
  std::vector<double> padded;
  for (int i = reach; i > 0; --i) padded.push_back(2 * samples.front() - samples[i]);
  padded.insert(padded.end(), samples.begin(), samples.end());
  for (int i = 1; i <= reach; ++i) padded.push_back(2 * samples.back() - samples[count - 1 - i]);
  std::copy_n(rate.filter(padded).begin() + reach, count, trace.samples.begin());
}

/// Keeps the samples from `start` to `end`.
void crop(Seismogram& trace, double start, double end) {
  const auto sample_at = [&](double time) {
    const double place =
        std::clamp((time - trace.start) / trace.interval, 0.0, static_cast<double>(trace.samples.size()));
    return static_cast<std::ptrdiff_t>(place);
  };
  const std::ptrdiff_t first = sample_at(start);
  trace.samples = {trace.samples.begin() + first, trace.samples.begin() + sample_at(end)};
  trace.start = trace.time_of(first);
}

Seismogram read_for_run(const fs::path& path, const Case& simulation, const Survey& survey, char component,
                        const Warn& warn_of_time) {
  Seismogram trace = is_sac(path) ? read_sac_seismogram(path, simulation, component, warn_of_time)
                                  : read_text_seismogram(path);
  const double dt = simulation.settings.dt;
  const double end = survey.start_time + static_cast<double>(simulation.settings.steps - 1) * dt;
  if (trace.start >= end || trace.end() <= survey.start_time) {
    throw std::runtime_error(fmt::format(
        "{}: its times, {:g} to {:g} s, are outside the run's, {:g} to {:g} s{}", path.string(), trace.start,
        trace.end(), survey.start_time, end,
        is_sac(path) && simulation.origin_time ? "; they count from the date and time shift in CMTSOLUTION"
                                               : ""));
  }
  const double margin = 20 * std::max(dt, trace.interval);  // For the filter and the interpolation.
  crop(trace, survey.start_time - margin, end + margin);
  remove_aliases(trace, dt);
  return trace;
}

/// Horizontal components along other directions would be passed over, and leave the vertical one alone.
void check_not_rotated(const ObservedFiles& files, const std::string& station, Quantity quantity) {
  if (files.contains({station, quantity, 'X'}) || files.contains({station, quantity, 'Y'})) return;
  for (const char component : {'1', '2', 'R', 'T'}) {
    if (const auto found = files.find({station, quantity, component}); found != files.end())
      refuse_direction(found->second);
  }
}

/// A dead channel would be fitted like any other. Data that are all zero are meant.
void warn_of_dead_channels(std::span<const Observation> observed, const Warn& warn) {
  const auto is_flat = [](const Observation& observation) {
    const std::vector<double>& samples = observation.trace.samples;
    return std::ranges::adjacent_find(samples, std::not_equal_to()) == samples.end();
  };
  const auto flat = std::ranges::count_if(observed, is_flat);
  if (flat == 0 || flat == std::ssize(observed)) return;
  warn(fmt::format("'{}'{} never moves; if the channel is dead, remove its file, or it will be fitted",
                   std::ranges::find_if(observed, is_flat)->path.string(),
                   flat > 1 ? fmt::format(", like {} more,", flat - 1) : ""));
}

/// A file that is named after a station which lacks a component may well be that component.
void warn_of_unread_files(std::span<const fs::path> others, const std::set<std::string>& incomplete,
                          const Warn& warn) {
  for (const fs::path& path : others) {
    const auto names_it = [&](const std::string& code) {
      return path.filename().string().starts_with(code + ".");
    };
    if (std::ranges::none_of(incomplete, names_it)) continue;
    return warn(
        fmt::format("'{}' and any like it are not read; the name of a seismogram ends in .sac, or as a run's "
                    "text files do",
                    path.string()));
  }
}

}  // namespace

std::vector<Observation> read_observed(const fs::path& folder, const Case& simulation, const Survey& survey,
                                       const Warn& warn) {
  const Settings& settings = simulation.settings;
  std::vector<fs::path> others;
  const ObservedFiles files = list_observed(folder, settings, others);
  std::set<std::string> incomplete;
  bool has_warned = false;
  const Warn warn_once = [&](const std::string& message) {
    if (!std::exchange(has_warned, true)) warn(message);
  };
  std::vector<Observation> observed;
  for (std::size_t station = 0; station < simulation.stations.size(); ++station) {
    const std::string code = simulation.stations[station].network + "." + simulation.stations[station].name;
    for (const Quantity quantity : settings.quantities) {
      check_not_rotated(files, code, quantity);
      const bool is_pressure = quantity == Quantity::pressure;
      for (int component = 0; component < components_of(quantity); ++component) {
        const char letter = is_pressure ? 'P' : "XYZ"[component];
        const auto [found, last] = files.equal_range({code, quantity, letter});
        if (found == last) {
          incomplete.insert(code);
          continue;
        }
        if (std::next(found) != last) {
          throw std::runtime_error(
              fmt::format("'{}' and '{}' are both one seismogram of {}; keep one of them",
                          found->second.string(), std::next(found)->second.string(), code));
        }
        Seismogram trace = read_for_run(found->second, simulation, survey, letter, warn_once);
        observed.push_back(
            {{station, quantity, component, trace.start, trace.interval, std::move(trace.samples)},
             found->second,
             keeps_offset(quantity, survey.stations[station].medium)});
      }
    }
  }
  if (observed.empty()) {
    throw std::runtime_error(fmt::format(
        "'{}' has none of the seismograms that this case records, such as {}, in text or as .sac files",
        folder.string(), file_name_of({.quantity = settings.quantities[0]}, simulation)));
  }
  warn_of_dead_channels(observed, warn);
  warn_of_unread_files(others, incomplete, warn);
  if (observed.size() < files.size())
    warn(fmt::format("{} of the seismograms in '{}' are not recorded by this case",
                     files.size() - observed.size(), folder.string()));
  return observed;
}

}  // namespace sennit::sem
