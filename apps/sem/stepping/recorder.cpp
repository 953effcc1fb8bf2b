#include "sem/stepping/recorder.hpp"

#include <algorithm>
#include <utility>

#include "common/parallel.hpp"

namespace sennit::sem {

double sample(const Settings& settings, Medium medium, Quantity quantity, int component,
              const Readings& before, const Readings& after) {
  const int i = quantity == Quantity::pressure ? 3 : component;
  // A fluid's pressure is minus the second derivative of its potential.
  const double sign = quantity == Quantity::pressure && medium == Medium::fluid ? -1 : 1;
  if (!needs_increment(settings, medium, quantity)) return sign * before.field[i];
  if (quantity == Quantity::velocity) return (after.increment[i] + before.increment[i]) / (2 * settings.dt);
  return sign * (after.increment[i] - before.increment[i]) / (settings.dt * settings.dt);
}

Recorder::Recorder(const Settings& settings, double start_time, Medium medium,
                   std::vector<std::size_t> stations, bool differenced)
    : settings_(settings), medium_(medium), differenced_(differenced), stations_(std::move(stations)) {
  for (const std::size_t station : stations_) {
    for (const Quantity quantity : settings.quantities) {
      for (int component = 0; component < components_of(quantity); ++component) {
        seismograms_.push_back({.station = station,
                                .quantity = quantity,
                                .component = component,
                                .start = start_time,
                                .interval = settings.dt * static_cast<double>(settings.sample_stride)});
      }
    }
  }
  latest_.resize(stations_.size());
}

void Recorder::add(std::int64_t first_step, std::span<const Readings> readings, double gain) {
  constexpr std::size_t worth_a_thread = 64;
  const std::size_t count = stations_.size();
  app::parallel_for((count + worth_a_thread - 1) / worth_a_thread, [&](std::size_t share) {
    for (std::size_t i = share * worth_a_thread; i < std::min(count, (share + 1) * worth_a_thread); ++i) {
      add_station(i, first_step, readings, gain);
    }
  });
}

void Recorder::add_station(std::size_t station, std::int64_t first_step, std::span<const Readings> readings,
                           double gain) {
  const std::size_t each = seismograms_.size() / stations_.size();
  const std::span traces = std::span(seismograms_).subspan(station * each, each);
  for (Seismogram& trace : traces) trace.samples.reserve(samples_in(settings_, settings_.steps));
  std::int64_t step = first_step;
  for (std::size_t i = station; i < readings.size(); i += stations_.size(), ++step) {
    Readings& after = latest_[station];
    const Readings before = std::exchange(after, readings[i]);
    for (std::size_t c = 0; differenced_ && c < after.field.size(); ++c) {
      after.field[c] += before.field[c];
      after.increment[c] += before.increment[c];
    }
    if (step % settings_.sample_stride != 0 || step >= settings_.steps) continue;
    for (Seismogram& trace : traces) {
      trace.samples.push_back(sample(settings_, medium_, trace.quantity, trace.component, before, after) /
                              gain);
    }
  }
}

void Recorder::append_seismograms(std::vector<Seismogram>& seismograms) const {
  seismograms.insert(seismograms.end(), seismograms_.begin(), seismograms_.end());
}

void Recorder::move_state(RecordMover& stations, std::int64_t steps_done) {
  for (std::size_t i = 0; i < stations_.size(); ++i) stations.move(stations_[i], std::span(&latest_[i], 1));
  for (Seismogram& trace : seismograms_) {
    trace.samples.resize(samples_in(settings_, steps_done));
    stations.move(trace.station, std::span(trace.samples));
  }
}

}  // namespace sennit::sem
