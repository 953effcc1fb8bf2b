#include "sem/solver/recorder.hpp"

#include "sem/solver/state.hpp"

namespace sennit::sem {

bool needs_increment(const Settings& settings, Medium medium, Quantity quantity) {
  if (quantity == Quantity::pressure) return medium == Medium::fluid && !settings.pressure_trick;
  return quantity != Quantity::displacement;
}

double sample(const Settings& settings, Medium medium, Quantity quantity, int component,
              const Readings& before, const Readings& after) {
  const int i = quantity == Quantity::pressure ? 3 : component;
  // A fluid's pressure is minus the second derivative of its potential.
  const double sign = quantity == Quantity::pressure && medium == Medium::fluid ? -1 : 1;
  if (!needs_increment(settings, medium, quantity)) return sign * before.field[i];
  if (quantity == Quantity::velocity) return (after.increment[i] + before.increment[i]) / (2 * settings.dt);
  return sign * (after.increment[i] - before.increment[i]) / (settings.dt * settings.dt);
}

Recorder::Recorder(const Settings& settings, const Survey& survey, Medium medium)
    : settings_(settings), medium_(medium) {
  for (std::size_t station = 0; station < survey.stations.size(); ++station) {
    if (survey.stations[station].medium != medium) continue;
    stations_.push_back(station);
    for (const Quantity quantity : settings.quantities) {
      for (int component = 0; component < components_of(quantity); ++component) {
        seismograms_.push_back({.station = station,
                                .quantity = quantity,
                                .component = component,
                                .start = survey.start_time,
                                .interval = settings.dt * static_cast<double>(settings.sample_stride)});
      }
    }
  }
  latest_.resize(stations_.size());
}

void Recorder::add(std::int64_t first_step, std::span<const Readings> readings) {
  const std::size_t count = stations_.size();
  for (std::size_t station = 0; station < count; ++station) {
    const std::size_t each = seismograms_.size() / count;
    std::int64_t step = first_step;
    for (std::size_t i = station; i < readings.size(); i += count, ++step) {
      if (step % settings_.sample_stride == 0) {
        for (Seismogram& trace : std::span(seismograms_).subspan(station * each, each)) {
          trace.samples.push_back(
              sample(settings_, medium_, trace.quantity, trace.component, latest_[station], readings[i]));
        }
      }
      latest_[station] = readings[i];
    }
  }
}

void Recorder::append_seismograms(std::vector<Seismogram>& seismograms) const {
  seismograms.insert(seismograms.end(), seismograms_.begin(), seismograms_.end());
}

void Recorder::save(std::vector<std::byte>& state) const {
  append_state(state, latest_);
  for (const Seismogram& trace : seismograms_) append_state(state, trace.samples);
}

void Recorder::restore(std::span<const std::byte>& state, std::int64_t steps_done) {
  latest_ = take_state<Readings>(state, latest_.size());
  const std::int64_t samples = (steps_done + settings_.sample_stride - 1) / settings_.sample_stride;
  for (Seismogram& trace : seismograms_) trace.samples = take_state<double>(state, samples);
}

}  // namespace sennit::sem
