#include "sem/stepping/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "common/parallel.hpp"

namespace sennit::sem {
namespace {

constexpr std::int64_t steps_between_watches = 100;
/// Steps are launched in recordings of this many, which must be even.
constexpr int recorded_steps = 16;

/// Long enough to hide the wait at its end, and short enough for its tables to stay small. Ranks meet at the
/// ends of blocks, so they must agree on it, although each may have adjoint sources of its own.
int block_steps_for(const Setup& setup, std::size_t sources, std::size_t stations) {
  std::array bytes{static_cast<double>(recorded_steps * (8 * sources + 64 * stations + 1))};
  setup.ranks().maximum(bytes);
  return recorded_steps * std::clamp(static_cast<int>((8 << 20) / bytes[0]), 1, 8);
}

}  // namespace

Run::Run(const Setup& setup, Sources sources, Kind kind, const Run* like)
    : setup_(setup),
      sources_(std::move(sources)),
      differenced_(setup.options.differenced && kind == Kind::forward),
      block_steps_(
          block_steps_for(setup, sources_.count, kind != Kind::adjoint ? setup.survey.stations.size() : 0)) {
  std::vector<AnyKernel> kernels;
  for (const auto& grid : setup.grids) {
    std::vector<std::size_t> stations;
    std::vector<Placement> placements;
    for (std::size_t i = 0; kind != Kind::adjoint && i < setup.survey.stations.size(); ++i) {
      if (!grid->holds(setup.survey.stations[i].element)) continue;
      stations.push_back(i);
      placements.push_back(setup.survey.stations[i]);
    }
    const Medium medium = grid->medium();
    const Instruments instruments{sources_, placements, block_steps_, differenced_ && setup.options.summed};
    parts_.push_back(
        {*grid, Recorder(setup.simulation.settings, setup.survey.start_time, medium, stations, differenced_),
         like != nullptr ? like->domain_of(medium)->make_another(instruments)
                         : make_domain(setup.device, *grid, instruments, setup.options.double_precision)});
    const std::vector<AnyKernel> more = parts_.back().domain->kernels();
    kernels.insert(kernels.begin(), more.begin(), more.end());
  }
  if (!setup.sea_floor.contacts.empty()) {
    coupling_ = make_coupling(*parts_[0].domain, *parts_[1].domain, setup.sea_floor, setup.survey.layers,
                              setup.simulation.settings.dt, setup.options.double_precision);
    for (const AnyKernel& kernel : coupling_->kernels()) kernels.push_back(kernel);
  }
  app::parallel_for(kernels.size(), [&](std::size_t i) { setup.device.prepare(kernels[i]); });
}

std::vector<Seismogram> Run::seismograms() const {
  std::vector<Seismogram> all;
  for (const Part& part : parts_) part.recorder.append_seismograms(all);
  std::stable_sort(all.begin(), all.end(),
                   [](const Seismogram& a, const Seismogram& b) { return a.station < b.station; });
  return all;
}

std::size_t Run::device_bytes() const {
  std::size_t bytes = 0;
  for (const Part& part : parts_) bytes += part.domain->device_bytes();
  return bytes;
}

Domain* Run::domain_of(Medium medium) const {
  for (const Part& part : parts_) {
    if (part.grid.medium() == medium) return part.domain.get();
  }
  return nullptr;
}

Products Run::products(Medium medium) const {
  const Domain* domain = domain_of(medium);
  const Products own = domain != nullptr ? domain->products() : Products{};
  std::array sums{own.uu, own.uw, own.ww, own.dd};
  setup_.ranks().sum(sums);
  return {sums[0], sums[1], sums[2], sums[3]};
}

double Run::amplitude(std::size_t source, std::int64_t step) const {
  const double earlier = differenced_ && step > 0 ? sources_.amplitude(source, step - 1) : 0;
  return gain_ * (sources_.amplitude(source, step) - earlier);
}

void Run::set_gain(double gain) {
  gain_ = gain;
  amplitudes_.clear();
}

/// Makes `amplitudes_` hold every source in at least `steps` steps from `first` on.
void Run::tabulate(std::int64_t first, int steps) {
  constexpr std::size_t worth_a_thread = 256;
  const std::size_t count = sources_.count;
  if (first == first_tabulated_ && amplitudes_.size() >= steps * count) return;
  first_tabulated_ = first;
  amplitudes_.resize(steps * count);
  const std::size_t shares = (count + worth_a_thread - 1) / worth_a_thread;
  app::parallel_for(shares, [&](std::size_t share) {
    for (int step = 0; step < steps; ++step) {
      for (std::size_t source = count * share / shares; source < count * (share + 1) / shares; ++source) {
        amplitudes_[step * count + source] = amplitude(source, first + step);
      }
    }
  });
}

void Run::queue_step(const Stream& stream, int step_in_block, bool is_watched) {
  if (is_watched) {
    for (const Part& part : parts_) part.domain->queue_products(stream);
  }
  for (const Part& part : parts_) {
    if (coupling_ && part.grid.medium() == Medium::fluid) coupling_->queue_push_on_fluid(stream);
    if (coupling_ && part.grid.medium() == Medium::solid) coupling_->queue_push_on_solid(stream);
    part.domain->queue_step(stream, step_in_block);
  }
  odd_step_ = !odd_step_;
}

void Run::queue_block(int steps, const Hook& hook) {
  tabulate(steps_done_, steps);
  for (const Part& part : parts_) part.domain->begin_block(amplitudes_);
  const Stream& stream = setup_.device.stream();
  const int watched = is_watch_due(steps_done_ + steps) ? steps - 1 : -1;
  int step = 0;
  // An exchange with other ranks passes through the host, and so cannot be recorded.
  for (; !hook && setup_.ranks().size() == 1 && step + recorded_steps <= steps; step += recorded_steps) {
    const auto queue = [&](const Stream& recorded) {
      for (int i = 0; i < recorded_steps; ++i) queue_step(recorded, step + i, step + i == watched);
    };
    const std::tuple key{step, odd_step_, step + recorded_steps - 1 == watched};
    stream.replay(recordings_.try_emplace(key, setup_.device, queue).first->second);
  }
  for (; step < steps; ++step) {
    if (hook) hook(steps_done_ + step, Moment::before);
    queue_step(stream, step, step == watched);
    if (hook) hook(steps_done_ + step, Moment::after);
  }
  for (step = 0; step < steps; ++step)
    watch_.note_sources(std::span(amplitudes_).subspan(step * sources_.count, sources_.count));
}

void Run::record() {
  if (steps_recorded_ >= steps_done_) return;
  for (Part& part : parts_) part.recorder.add(steps_recorded_, part.domain->readings(), gain_);
  steps_recorded_ = steps_done_;
}

bool Run::is_watch_due(std::int64_t steps_done) const {
  return steps_done > steps_watched_ && (steps_done - steps_watched_ >= steps_between_watches ||
                                         steps_done >= setup_.simulation.settings.steps);
}

void Run::watch() {
  if (!is_watch_due(steps_done_)) return;
  steps_watched_ = steps_done_;
  const double dt = setup_.simulation.settings.dt;
  // At the highest frequencies, this weight makes the energy of a fluid comparable with that of a solid.
  Products all, solid;
  for (const Medium medium : setup_.media()) {
    const Products own = products(medium);
    all.add(own, medium == Medium::fluid ? 4 / (dt * dt) : 1);
    if (medium == Medium::solid) solid = own;
  }
  std::array drive{watch_.take_drive()};
  setup_.ranks().maximum(drive);
  if (setup_.survey.layers && watch_.sees_energy_from_nowhere(solid, all, drive[0])) {
    throw std::runtime_error(
        fmt::format("the wavefield blew up by step {}, as the absorbing layers amplify a guided wave; use "
                    "Stacey's condition in place of PML",
                    steps_done_));
  }
  if (!watch_.sees_blow_up(all, drive[0])) return;
  throw std::runtime_error(
      fmt::format("the wavefield blew up by step {}, with a DT of {} s; lower DT", steps_done_, dt));
}

/// While the device works on a block, the host digests the one before and prepares the one after.
void Run::advance_to(std::int64_t end, const Hook& hook) {
  const std::int64_t longest = std::min<std::int64_t>(block_steps_, end - steps_done_);
  while (steps_done_ < end) {
    const bool is_replay = steps_done_ < steps_recorded_;
    const int steps =
        static_cast<int>(std::min(longest, (is_replay ? std::min(end, steps_recorded_) : end) - steps_done_));
    queue_block(steps, hook);
    record();
    tabulate(steps_done_ + steps, static_cast<int>(longest));
    steps_done_ += steps;
    if (is_replay) continue;
    for (const Part& part : parts_) part.domain->end_block(steps);
    watch();
  }
  record();
  setup_.device.synchronize();
}

void Run::restart() {
  for (const Part& part : parts_) part.domain->erase_wavefield();
  if (coupling_ && !coupling_->state().empty()) coupling_->state().fill({});
  rewind(0);
}

void Run::resume(std::int64_t step) {
  steps_done_ = steps_recorded_ = steps_watched_ = step;
  watch_ = {};
}

}  // namespace sennit::sem
