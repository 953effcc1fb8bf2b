#include "sem/team/gather.hpp"

#include <algorithm>

#include "sem/ranks/mail.hpp"

namespace sennit::sem {

std::vector<Seismogram> gather_seismograms(Ranks& team, std::vector<Seismogram> own, Receivers receivers) {
  struct Header {
    std::size_t station;
    Quantity quantity;
    int component;
    double start;
    double interval;
    std::ptrdiff_t count;
  };
  if (team.size() == 1) return own;
  Mail<Header> headers(team.size());
  Mail<double> samples(team.size());
  for (const Seismogram& trace : own) {
    headers[0].push_back({trace.station, trace.quantity, trace.component, trace.start, trace.interval,
                          std::ssize(trace.samples)});
    samples[0].insert(samples[0].end(), trace.samples.begin(), trace.samples.end());
  }
  for (int other = 1; other < team.size() && receivers == Receivers::all; ++other) {
    headers[other] = headers[0];
    samples[other] = samples[0];
  }
  const std::vector<double> values = joined(deliver(team, std::move(samples)));
  auto next = values.begin();
  std::vector<Seismogram> all;
  for (const Header& header : joined(deliver(team, std::move(headers)))) {
    all.push_back({header.station,
                   header.quantity,
                   header.component,
                   header.start,
                   header.interval,
                   {next, next + header.count}});
    next += header.count;
  }
  std::ranges::stable_sort(all, {}, &Seismogram::station);
  return all;
}

}  // namespace sennit::sem
