#include "sem/output/sac.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ctime>
#include <numeric>

#include "sem/output/trace.hpp"
#include "sem/text/text_file.hpp"

namespace sennit::sem {
namespace sac {
namespace {

// The positions of SAC's header fields, under SAC's names, within the three parts of the header.
enum Real : std::uint8_t {
  delta = 0,
  depmin = 1,
  depmax = 2,
  scale = 3,
  b = 5,
  e = 6,
  o = 7,
  stla = 31,
  stlo = 32,
  stdp = 34,
  user0 = 40,
  user1 = 41,
  dist = 50,
  depmen = 56,
  cmpaz = 57,
  cmpinc = 58
};
enum Integer : std::uint8_t {
  nzyear = 0,
  nzjday = 1,
  nzhour = 2,
  nzmin = 3,
  nzsec = 4,
  nzmsec = 5,
  nvhdr = 6,
  npts = 9,
  iftype = 15,
  idep = 16,
  iztype = 17,
  leven = 35,
  lpspol = 36,
  lovrok = 37,
  lcalda = 38
};
enum Text : std::uint8_t { kstnm = 0, kevnm_second_half = 2, kuser0 = 17, kcmpnm = 20, knetwk = 21 };

constexpr int undefined = -12345;
constexpr int time_series = 1;
constexpr int unknown_quantity = 5;
/// The `idep` of displacement; velocity and acceleration follow. All three are in nanometres, after `scale`.
constexpr int first_motion = 6;
constexpr double nanometres = 1e9;
constexpr std::array<std::string_view, 4> units{"m", "m/s", "m/s2", "Pa"};

struct Header {
  std::array<float, 70> reals{};
  std::array<std::int32_t, 40> integers{};
  std::array<std::array<char, 8>, 24> texts{};

  Header() {
    reals.fill(undefined);
    integers.fill(undefined);
    texts.fill({'-', '1', '2', '3', '4', '5', ' ', ' '});
    set(kevnm_second_half, "");
  }

  void set(Real field, double value) { reals[field] = static_cast<float>(value); }
  void set(Integer field, std::int64_t value) { integers[field] = static_cast<std::int32_t>(value); }
  void set(Text field, std::string_view text) {
    texts[field].fill(' ');
    text.copy(texts[field].data(), texts[field].size());
  }

  /// As the shortest decimal that gives the float, so that a `delta` of 0.01 does not drift over a long
  /// trace.
  std::optional<double> get(Real field) const {
    if (reals[field] == undefined || !std::isfinite(reals[field])) return std::nullopt;
    return std::stod(fmt::format("{}", reals[field]));
  }
  std::string get(Text field) const {
    std::string text(texts[field].begin(), std::find(texts[field].begin(), texts[field].end(), '\0'));
    text.erase(text.find_last_not_of(' ') + 1);
    return text == "-12345" ? "" : text;
  }
};
static_assert(sizeof(Header) == 632);

void describe_samples(Header& header, const Seismogram& seismogram) {
  const std::vector<double>& samples = seismogram.samples;
  header.set(nvhdr, 6);
  header.set(iftype, time_series);
  const int quantity = static_cast<int>(seismogram.quantity);
  const bool is_motion = seismogram.quantity != Quantity::pressure;
  header.set(idep, is_motion ? first_motion + quantity : unknown_quantity);
  if (is_motion) header.set(scale, nanometres);
  header.set(kuser0, units[quantity]);
  header.set(leven, 1);
  header.set(lovrok, 1);
  header.set(npts, std::ssize(samples));
  header.set(delta, seismogram.interval);
  header.set(b, seismogram.start);
  header.set(e, seismogram.end());
  header.set(depmin, *std::min_element(samples.begin(), samples.end()));
  header.set(depmax, *std::max_element(samples.begin(), samples.end()));
  header.set(depmen,
             std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size()));
}

void describe_origin(Header& header, double seconds_since_1970) {
  constexpr int origin_is_reference = 11;
  const double milliseconds = std::round(1000 * seconds_since_1970);
  const auto seconds = static_cast<std::time_t>(std::floor(milliseconds / 1000));
  std::tm date{};
  gmtime_r(&seconds, &date);
  header.set(nzyear, 1900 + date.tm_year);
  header.set(nzjday, 1 + date.tm_yday);
  header.set(nzhour, date.tm_hour);
  header.set(nzmin, date.tm_min);
  header.set(nzsec, date.tm_sec);
  header.set(nzmsec, std::llround(milliseconds) - 1000 * seconds);
  header.set(iztype, origin_is_reference);
  header.set(o, 0);
}

void describe_station(Header& header, const Seismogram& seismogram, const Case& simulation) {
  const Station& station = simulation.stations[seismogram.station];
  header.set(kstnm, station.name);
  header.set(knetwk, station.network);
  header.set(kcmpnm, channel_of(seismogram, simulation.settings));
  header.set(user0, station.position.x);
  header.set(user1, station.position.y);
  if (station.position.is_depth) header.set(stdp, station.position.vertical);
  if (simulation.settings.geographic) {
    header.set(stla, station.latitude);
    header.set(stlo, station.longitude);
  }
  header.set(lpspol, 1);
  header.set(lcalda, 0);
  if (seismogram.quantity == Quantity::pressure) return;
  header.set(cmpaz, seismogram.component == 0 ? 90 : 0);
  header.set(cmpinc, seismogram.component == 2 ? 0 : 90);
}

void swap_words(std::span<char> bytes) {
  for (std::size_t i = 0; i + 4 <= bytes.size(); i += 4) std::reverse(&bytes[i], &bytes[i] + 4);
}

/// Puts the numbers of a whole file in this machine's byte order.
std::optional<Header> take_header(std::string& bytes) {
  Header header;
  if (bytes.size() < sizeof header) return std::nullopt;
  for (int attempt = 0; attempt < 2; ++attempt) {
    std::memcpy(&header, bytes.data(), sizeof header);
    if (header.integers[nvhdr] == 6 || header.integers[nvhdr] == 7) return header;
    swap_words(std::span(bytes).first(offsetof(Header, texts)));
    swap_words(std::span(bytes).subspan(sizeof header));
  }
  return std::nullopt;
}

std::optional<double> reference_time_of(const Header& header) {
  const auto& fields = header.integers;
  if (std::any_of(&fields[nzyear], &fields[nzmsec] + 1, [](std::int32_t value) { return value < 0; }))
    return std::nullopt;
  std::tm date{.tm_sec = fields[nzsec],
               .tm_min = fields[nzmin],
               .tm_hour = fields[nzhour],
               .tm_mday = fields[nzjday],
               .tm_year = fields[nzyear] - 1900};
  return static_cast<double>(timegm(&date)) + fields[nzmsec] / 1000.0;
}

}  // namespace
}  // namespace sac

std::string format_sac(const Seismogram& seismogram, const Case& simulation, double distance) {
  sac::Header header;
  sac::describe_samples(header, seismogram);
  sac::describe_origin(header, simulation.origin_time.value_or(0));
  sac::describe_station(header, seismogram, simulation);
  header.set(sac::dist, distance / 1000);

  const std::vector<float> samples(seismogram.samples.begin(), seismogram.samples.end());
  return std::string(reinterpret_cast<const char*>(&header), sizeof header)
      .append(reinterpret_cast<const char*>(samples.data()), samples.size() * sizeof(float));
}

SacFile read_sac(const std::filesystem::path& path) {
  const auto fail = [&](std::string_view problem) {
    throw std::runtime_error(fmt::format("{}: {}", path.string(), problem));
  };
  std::string bytes = read_bytes(path);
  const std::optional<sac::Header> header = sac::take_header(bytes);
  if (!header) fail("this is not a binary SAC file of header version 6 or 7");
  const std::int64_t count = header->integers[sac::npts];
  if (header->integers[sac::iftype] != sac::time_series || header->integers[sac::leven] == 0 || count < 2 ||
      !(header->get(sac::delta) > 0) || !header->get(sac::b))
    fail("this is not an evenly spaced time series of two samples or more");
  const std::size_t held = (bytes.size() - sizeof *header) / sizeof(float);
  if (held < static_cast<std::size_t>(count))
    fail(fmt::format("it is cut short, after {} of its {} samples", held, count));

  SacFile file{.network = header->get(sac::knetwk),
               .station = header->get(sac::kstnm),
               .channel = header->get(sac::kcmpnm),
               .azimuth = header->get(sac::cmpaz),
               .inclination = header->get(sac::cmpinc),
               .reference_time = sac::reference_time_of(*header),
               .origin = header->get(sac::o),
               .trace = {.start = *header->get(sac::b), .interval = *header->get(sac::delta)}};
  double unit = 1;
  if (const int code = header->integers[sac::idep];
      code >= sac::first_motion && code < sac::first_motion + 3) {
    file.quantity = all_quantities[code - sac::first_motion];
    const double scale = header->get(sac::scale).value_or(0);
    unit = (scale != 0 ? scale : 1) / sac::nanometres;
  }
  std::vector<float> samples(count);
  std::memcpy(samples.data(), &bytes[sizeof *header], count * sizeof(float));
  for (const float sample : samples) {
    if (!std::isfinite(sample)) fail(fmt::format("sample {} is {}", file.trace.samples.size() + 1, sample));
    file.trace.samples.push_back(unit * sample);
  }
  return file;
}

}  // namespace sennit::sem
