#include "sem/case/sources.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>

#include "sem/text/fortran_record.hpp"

namespace sennit::sem {
namespace {

namespace fs = std::filesystem;

/// The time on a header such as "PDE 2001 9 9 23 59 17.78 ...", in seconds since 1970.
std::optional<double> header_time(std::string_view header) {
  const std::string digits(header.substr(std::min(header.find_first_of("0123456789"), header.size())));
  int year = 0;
  unsigned month = 0, day = 0, hour = 0, minute = 0;
  double second = 0;
  if (std::sscanf(digits.c_str(), "%4d %2u %2u %2u %2u %lf", &year, &month, &day, &hour, &minute, &second) !=
      6)
    return std::nullopt;
  const auto date = std::chrono::year(year) / std::chrono::month(month) / std::chrono::day(day);
  if (year < 1000 || !date.ok() || hour > 23 || minute > 59 || !(second >= 0 && second <= 61))
    return std::nullopt;
  const auto days = static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
  return ((days * 24 + hour) * 60 + minute) * 60 + second;
}

std::vector<double> read_binary_samples(const fs::path& path) {
  const std::vector<float> values = read_fortran_record(path);
  // Read as floats, the low halves of doubles are of any size, and the high halves are moderate.
  std::array<double, 2> largest{};
  for (std::size_t i = 0; i < values.size(); ++i)
    largest[i % 2] =
        std::max<double>(largest[i % 2], std::isfinite(values[i]) ? std::abs(values[i]) : HUGE_VAL);
  if (std::max(largest[0], largest[1]) == HUGE_VAL || (largest[1] > 0 && largest[0] > 1e15 * largest[1])) {
    throw std::runtime_error(
        path.string() +
        ": these are not the finite single-precision values of a time function; are they doubles?");
  }
  return {values.begin(), values.end()};
}

enum class LeadingStep : std::uint8_t { none, likely, certain };

/// Older releases of SPECFEM3D wanted the time step before the values. It shows as one row too many, or as DT
/// itself, before a jump to a function that goes on smoothly.
LeadingStep find_leading_step(const std::vector<double>& rows, const Settings& settings) {
  if (rows.size() < 3 || rows[0] <= 0) return LeadingStep::none;
  const bool is_dt = std::abs(rows[0] - settings.dt) < 1e-4 * settings.dt;
  const bool is_one_too_many = std::ssize(rows) == settings.steps + 1;
  const bool jumps = std::abs(rows[1] - rows[0]) > 10 * std::abs(rows[2] - rows[1]);
  if (is_dt && is_one_too_many) return LeadingStep::certain;
  return (is_dt || is_one_too_many) && jumps ? LeadingStep::likely : LeadingStep::none;
}

std::vector<double> read_text_samples(const fs::path& path) {
  TextFile file(path);
  std::vector<double> samples;
  while (auto row = file.next()) {
    samples.push_back(row->real("the value"));
    row->finish("the value; a time function has one value a line, and no column of times");
  }
  return samples;
}

/// The Par_file decides, unless an event has only one of the two files.
bool has_forces(const fs::path& event, ParFile& par_file) {
  const bool by_key = par_file["USE_FORCE_POINT_SOURCE"].logical();
  if (event.empty()) return by_key;
  const bool has_force = TextFile::exists(event / "FORCESOLUTION");
  if (has_force != TextFile::exists(event / "CMTSOLUTION")) return has_force;
  if (has_force) return by_key;
  throw std::runtime_error(fmt::format("the event '{}' has no CMTSOLUTION or FORCESOLUTION", event.string()));
}

class SourceReader {
public:
  SourceReader(const fs::path& folder, const fs::path& event, ParFile& par_file, const Geography& geography,
               const Warn& warn, Case& simulation)
      : folder_(folder),
        event_(event),
        geography_(geography),
        warn_(warn),
        case_(simulation),
        is_force_(has_forces(event, par_file)),
        is_ricker_(par_file["USE_RICKER_TIME_FUNCTION"].logical()),
        is_sampled_(par_file["USE_EXTERNAL_SOURCE_FILE"].logical()),
        file_((event.empty() ? folder / "DATA" : event) / (is_force_ ? "FORCESOLUTION" : "CMTSOLUTION")) {
    if (simulation.snapshots.has_frames() || par_file.find_enabled("CREATE_SHAKEMAP"))
      smoothing_ = par_file["HDUR_MOVIE"].real();
  }

  void read_all() {
    std::optional<double> date;
    while (const auto header = file_.next()) {
      if (case_.sources.empty() && !is_force_) date = header_time(header->text());
      case_.sources.push_back(read_source(*header));
    }
    if (case_.sources.empty()) file_.fail("there is no source in this file");
    double earliest = HUGE_VAL;
    for (const Source& source : case_.sources) earliest = std::min(earliest, source.time_shift);
    if (date) case_.origin_time = *date + earliest;
  }

private:
  /// Goes to the next line, past its label. Labels vary, so only the order of the lines counts.
  Line& next_field(std::string_view what) {
    line_ = file_.expect(what);
    if (!line_->take_until(':')) {
      line_->fail(fmt::format("expected 'label: value' for {}; each source has a header and {} such lines",
                              what, is_force_ ? 10 : 12));
    }
    return *line_;
  }

  double number(std::string_view what) { return next_field(what).real(what); }

  Source read_source(const Line& header) {
    Source source{.label = fmt::format("source {} ({})", case_.sources.size() + 1, header.where())};
    if (!is_force_) next_field("the event name");
    source.time_shift = number("the time shift");
    const double duration = number("the half duration");
    const Line duration_line = *line_;
    if (duration < 0) duration_line.fail("the half duration must not be negative");

    read_position(source);
    is_force_ ? read_force(source) : read_moment(source);
    if (is_ricker_) source.time_function = TimeFunction::ricker;
    if (is_sampled_) read_samples(source);

    if (source.time_function == TimeFunction::ricker) {
      if (duration == 0)
        duration_line.fail("this is the frequency of a Ricker wavelet, and must be positive");
      source.frequency = std::hypot(duration, smoothing_);
    }
    source.half_duration =
        smoothing_ == 0 ? duration : std::hypot(std::max(duration, 5 * case_.settings.dt), smoothing_);
    return source;
  }

  void read_position(Source& source) {
    const double latitude = number("the latitude");
    const Line latitude_line = *line_;
    const double longitude = number("the longitude");
    if (!geography_.covers(latitude, longitude)) {
      latitude_line.fail(fmt::format("source {} {}", case_.sources.size() + 1,
                                     geography_.explain_outside(latitude, longitude)));
    }
    source.latitude = latitude;
    source.longitude = longitude;
    source.position = geography_.place(latitude, longitude, number("the depth"), 1000);
  }

  void read_moment(Source& source) {
    constexpr double newton_metres_per_dyne_cm = 1e-7;
    std::array<double, 6> values{};
    const std::array names{"Mrr", "Mtt", "Mpp", "Mrt", "Mrp", "Mtp"};
    for (int i = 0; i < 6; ++i) values[i] = number(names[i]) * newton_metres_per_dyne_cm;
    const auto [rr, tt, pp, rt, rp, tp] = values;  // r is up, t is south and p is east.
    source.moment = {{{pp, -tp, rp}, {-tp, tt, -rt}, {rp, -rt, rr}}};
  }

  void read_force(Source& source) {
    constexpr std::string_view what = "the source time function";
    constexpr std::array functions{TimeFunction::gaussian, TimeFunction::ricker, TimeFunction::step};
    const std::int64_t type = next_field(what).integer(what, 0);
    if (type < std::ssize(functions)) {
      source.time_function = functions[type];
    } else if (!is_ricker_ && !is_sampled_) {
      line_->fail(
          fmt::format("source time function {} is not supported; use 0 (Gaussian), 1 (Ricker), 2 (step) "
                      "or USE_EXTERNAL_SOURCE_FILE",
                      type));
    }
    source.kind = SourceKind::force;
    source.force = number("the force");
    source.direction = {number("the east component"), number("the north component"),
                        number("the up component")};
    const double length = std::hypot(source.direction[0], source.direction[1], source.direction[2]);
    if (!(length > 0)) line_->fail("the direction of the force has no length");
    for (double& component : source.direction) component /= length;
  }

  void read_samples(Source& source) {
    const Line line = file_.expect("the name of the time function's file (USE_EXTERNAL_SOURCE_FILE is on)");
    const std::int64_t steps = case_.settings.steps;
    source.time_function = TimeFunction::sampled;
    if (to_upper(line.text()) == "REUSE") {
      if (case_.sources.empty() || source.time_shift < 0)
        line.fail(
            "REUSE delays the first source's function, so it needs a later source and no negative shift");
      const std::vector<double>& first = case_.sources.front().samples;
      source.samples.resize(std::llround(std::min<double>(source.time_shift / case_.settings.dt, steps)));
      source.samples.insert(source.samples.end(), first.begin(), first.end());
    } else {
      const bool is_own = !event_.empty() && TextFile::exists(event_ / line.text());
      const fs::path path = (is_own ? event_ : folder_) / line.text();
      if (!TextFile::exists(path)) line.fail(fmt::format("there is no time function at '{}'", path.string()));
      source.samples = path.extension() == ".bin" ? read_binary_samples(path) : read_text_samples(path);
      const LeadingStep leading = find_leading_step(source.samples, case_.settings);
      if (leading == LeadingStep::certain) {
        warn_(fmt::format("{}: passed over the first row of '{}', which is DT, as in an older format",
                          line.where(), path.string()));
        source.samples.erase(source.samples.begin());
      } else if (leading == LeadingStep::likely) {
        line.fail(
            fmt::format("'{}' has {} rows for NSTEP = {}, and the first, {:g}, looks like the leading DT of "
                        "an older format; "
                        "remove that row, and give one value for each step of DT = {:g}",
                        path.string(), source.samples.size(), steps, source.samples[0], case_.settings.dt));
      }
      if (std::ssize(source.samples) < steps)
        line.fail(
            fmt::format("'{}' has {} values, but NSTEP is {}", path.string(), source.samples.size(), steps));
    }
    source.samples.resize(steps);
  }

  fs::path folder_;
  fs::path event_;
  const Geography& geography_;
  const Warn& warn_;
  Case& case_;
  bool is_force_;
  bool is_ricker_;
  bool is_sampled_;
  double smoothing_ = 0;  ///< HDUR_MOVIE, where it applies.
  TextFile file_;
  std::optional<Line> line_;
};

}  // namespace

void read_sources(const fs::path& folder, const fs::path& event, ParFile& par_file,
                  const Geography& geography, const Warn& warn, Case& simulation) {
  SourceReader(folder, event, par_file, geography, warn, simulation).read_all();
}

}  // namespace sennit::sem
