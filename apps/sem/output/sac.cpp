#include "sem/output/sac.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <numeric>

#include "sem/output/trace.hpp"

namespace sennit::sem {
namespace sac {
namespace {

// The positions of SAC's header fields, under SAC's names, within the three parts of the header.
enum Real : std::uint8_t {
  delta = 0,
  depmin = 1,
  depmax = 2,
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
enum Text : std::uint8_t { kstnm = 0, kevnm_second_half = 2, kcmpnm = 20, knetwk = 21 };

constexpr int undefined = -12345;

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
};
static_assert(sizeof(Header) == 632);

void describe_samples(Header& header, const Seismogram& seismogram) {
  constexpr int time_series = 1;
  constexpr int unknown_unit = 5;  // SAC's own codes for ground motion mean nanometres.
  const std::vector<double>& samples = seismogram.samples;
  header.set(nvhdr, 6);
  header.set(iftype, time_series);
  header.set(idep, unknown_unit);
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

}  // namespace sennit::sem
