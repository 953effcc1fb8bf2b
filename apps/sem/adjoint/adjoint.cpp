#include "sem/adjoint/adjoint.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <utility>

#include "common/parallel.hpp"
#include "sem/adjoint/frame_rate.hpp"
#include "sem/adjoint/imager.hpp"
#include "sem/adjoint/replay.hpp"
#include "sem/adjoint/sources.hpp"
#include "sem/stepping/gain.hpp"
#include "sem/survey/series.hpp"
#include "sem/survey/time_functions.hpp"

namespace sennit::sem {
namespace {

FrameRate frame_rate_for(const Setup& setup, const AdjointOptions& options) {
  // The filter would show in a record of the adjoint wavefield.
  if (options.record_adjoint) return FrameRate(1);
  if (options.stride > 0) return FrameRate(options.stride);
  const Settings& settings = setup.simulation.settings;
  const double highest = TimeFunctions(setup.simulation, setup.survey.sources).highest_frequency();
  return FrameRate::suited_to(highest * settings.dt, settings.steps);
}

/// The share of the kernels that frames at `rate` would miss, over all ranks. A source whose seismogram was
/// not recorded at every step stands in for it, and is judged apart, as its unit is another.
double share_missed(const Setup& setup, const FrameRate& rate, const std::vector<Seismogram>& sources,
                    const std::vector<Seismogram>& forward) {
  std::vector<std::array<double, 4>> shares(sources.size());
  app::parallel_for(sources.size(), [&](std::size_t i) {
    const Seismogram& source = sources[i];
    const auto holds = [&](const auto& grid) {
      return grid->holds(setup.survey.stations[source.station].element);
    };
    if (std::none_of(setup.grids.begin(), setup.grids.end(), holds)) return;
    const auto found = std::partition_point(
        forward.begin(), forward.end(), [&](const Seismogram& trace) { return trace.key() < source.key(); });
    const bool is_recorded = found != forward.end() && found->key() == source.key() &&
                             found->samples.size() == source.samples.size();
    const auto [whole, missed] = rate.overlap(source.samples, is_recorded ? found->samples : source.samples);
    shares[i] =
        is_recorded ? std::array<double, 4>{whole, missed, 0, 0} : std::array<double, 4>{0, 0, whole, missed};
  });
  std::array<double, 4> sums{};
  for (const auto& share : shares)
    std::transform(sums.begin(), sums.end(), share.begin(), sums.begin(), std::plus());
  setup.ranks().sum(sums);
  return std::max(sums[0] > 0 ? sums[1] / sums[0] : 0, sums[2] > 0 ? sums[3] / sums[2] : 0);
}

/// A CPU's memory has other uses too.
double default_budget(const Traits& traits, std::size_t wavefield_bytes, int ranks_on_device) {
  const double spare =
      static_cast<double>(traits.memory_bytes) / ranks_on_device - 2.5 * static_cast<double>(wavefield_bytes);
  return (traits.kind == Traits::Kind::gpu ? 0.6 : 0.3) * std::max(spare, 0.0);
}

/// The forward run, kept or replayed in segments from last to first, and the adjoint run that follows it
/// backwards.
class AdjointRun {
public:
  AdjointRun(const Setup& setup, Run& forward, const AdjointSources& make_sources,
             const AdjointOptions& options, const Imagers& imagers)
      : setup_(setup), forward_(forward), make_sources_(make_sources), options_(options), imagers_(imagers) {}

  void run() {
    plan(frame_rate_for(setup_, options_));
    play(true);
    if (!adjoint_) {
      forward_.restart();
      plan(FrameRate(needed_stride_));
      play(true);
    }
    forward_.rewind(setup_.simulation.settings.steps);
  }

  int stride() const { return rate_.stride(); }

  std::vector<Seismogram> adjoint_seismograms() const {
    std::vector<Seismogram> traces = adjoint_->seismograms();
    for (Seismogram& trace : traces) {
      if (setup_.options.differenced)
        std::adjacent_difference(trace.samples.begin(), trace.samples.end(), trace.samples.begin());
    }
    return traces;
  }

private:
  struct Checkpoint {
    std::int64_t step = 0;
    std::vector<Buffer<std::byte>> arrays;
  };

  void plan(const FrameRate& rate) {
    rate_ = rate;
    // The last sample of a velocity or an acceleration depends on the step after it.
    steps_ = setup_.simulation.settings.steps + (options_.record_adjoint ? 0 : 1 + rate_.reach());
    checkpoints_.clear();
    const ReplayShape shape = choose_shape();
    for (const auto& imager : imagers_) imager->limit_frames(shape.segment_frames);
    segment_steps_ = shape.segment_frames * rate_.stride();
    segments_ = (steps_ + segment_steps_ - 1) / segment_steps_;
    moves_ = plan_replay(segments_, shape.checkpoints);
    total_ = play(false);
  }

  std::vector<Buffer<std::byte>> forward_state() const {
    std::vector<Buffer<std::byte>> arrays;
    for (const Run::Part& part : forward_.parts()) {
      for (const Buffer<std::byte>& array : part.domain->state()) arrays.push_back(array);
    }
    if (forward_.coupling() != nullptr) arrays.push_back(forward_.coupling()->state());
    return arrays;
  }

  /// Ranks must replay in step, so they share one plan, made from the largest needs and the smallest budget.
  ReplayShape choose_shape() const {
    std::array<double, 3> bytes{};
    for (const auto& imager : imagers_) bytes[0] += static_cast<double>(imager->frame_bytes());
    for (const Buffer<std::byte>& array : forward_state()) bytes[1] += static_cast<double>(array.size());
    bytes[2] = options_.memory_budget > 0 ? -static_cast<double>(options_.memory_budget)
                                          : -default_budget(setup_.device.traits(), forward_.device_bytes(),
                                                            options_.ranks_on_device);
    setup_.ranks().maximum(bytes);
    return shape_replay((steps_ + rate_.stride() - 1) / rate_.stride(), bytes[0], bytes[1], -bytes[2]);
  }

  /// The first segment is the short one, because the last is never replayed.
  std::int64_t start_of(std::int64_t segment) const {
    return std::max<std::int64_t>(0, steps_ - (segments_ - segment) * segment_steps_);
  }

  /// Goes through the plan, and returns the number of steps that it takes. Unless `for_real`, it only counts.
  /// It stops after the forward run if the adjoint sources turn out to need closer frames.
  std::int64_t play(bool for_real) {
    std::int64_t taken = 0;
    std::int64_t step = 0;
    for (const ReplayMove& move : moves_) {
      if (move.kind == ReplayMove::Kind::advance) {
        const std::int64_t start = start_of(move.index);
        taken += start - std::exchange(step, start);
        if (for_real) forward_.advance_to(start);
      } else if (move.kind == ReplayMove::Kind::reverse) {
        const std::int64_t start = start_of(move.index);
        const std::int64_t end = start_of(move.index + 1);
        if (for_real && !reverse(start, end, taken)) break;
        taken += 2 * (end - start);
      } else {
        if (move.index >= std::ssize(checkpoints_)) checkpoints_.resize(move.index + 1);
        Checkpoint& checkpoint = checkpoints_[move.index];
        const bool is_store = move.kind == ReplayMove::Kind::store;
        step = checkpoint.step = is_store ? step : checkpoint.step;
        if (for_real) transfer(checkpoint, is_store);
      }
      if (for_real) options_.progress(taken, total_);
    }
    return taken;
  }

  void transfer(Checkpoint& checkpoint, bool is_store) {
    std::vector<Buffer<std::byte>> state = forward_state();
    checkpoint.arrays.resize(state.size());
    for (std::size_t i = 0; i < state.size(); ++i) {
      is_store ? copy_to(state[i], checkpoint.arrays[i]) : copy_to(checkpoint.arrays[i], state[i]);
    }
    forward_.rewind(checkpoint.step);
  }

  /// Adjoint step i belongs with forward step `steps_` - 1 - i.
  bool reverse(std::int64_t start, std::int64_t end, std::int64_t taken) {
    constexpr std::int64_t steps_between_reports = 64;
    const auto at_frames = [&](const Run& run, std::int64_t step, Run::Moment moment, auto action) {
      if (moment == Run::Moment::before && taken++ % steps_between_reports == 0)
        options_.progress(taken - 1, total_);
      if (step % rate_.stride() != 0) return;
      for (const auto& imager : imagers_) ((*imager).*action)(run, (step - start) / rate_.stride(), moment);
    };
    forward_.advance_to(end, [&](std::int64_t step, Run::Moment moment) {
      at_frames(forward_, step, moment, &Imager::keep);
    });
    if (needed_stride_ == 0) ask_for_sources();
    if (needed_stride_ < rate_.stride()) return false;
    if (!adjoint_) start_adjoint();
    adjoint_->advance_to(steps_ - start, [&](std::int64_t step, Run::Moment moment) {
      at_frames(*adjoint_, steps_ - 1 - step, moment, &Imager::correlate);
    });
    return true;
  }

  /// A misfit may be made of periods that the time functions hardly hold: that of unfiltered accelerations is
  /// mostly the ringing of the mesh, after the small jump with which a Gaussian starts.
  void ask_for_sources() {
    const std::vector<Seismogram> forward = forward_.seismograms();
    sources_ = make_sources_(forward);
    for (const Seismogram& source : sources_) check_adjoint_source(setup_, source);
    needed_stride_ = rate_.stride();
    while (options_.stride == 0 && needed_stride_ > 1 &&
           share_missed(setup_, FrameRate(needed_stride_), sources_, forward) > FrameRate::negligible_share)
      needed_stride_ -= needed_stride_ / 2;
  }

  void start_adjoint() {
    app::parallel_for(sources_.size(), [&](std::size_t i) {
      Seismogram& source = sources_[i];
      std::vector<double>& samples = source.samples;
      samples.resize(steps_);
      samples = rate_.filter(adjoint_amplitudes(setup_.simulation.settings,
                                                setup_.survey.stations[source.station].medium, source));
      // Summation by parts: the forward wavefield's changes pair with the adjoint one's running sum.
      if (setup_.options.differenced) std::partial_sum(samples.begin(), samples.end(), samples.begin());
    });
    const auto station = [this](std::size_t i) -> const Placement& {
      return setup_.survey.stations[sources_[i].station];
    };
    adjoint_.emplace(setup_,
                     Sources{.count = sources_.size(),
                             .element = [station](std::size_t i) { return station(i).element; },
                             .forces =
                                 [this, station](const Grid& grid, std::size_t i) {
                                   return adjoint_forces(grid, station(i), sources_[i]);
                                 },
                             .amplitude =
                                 [this](std::size_t i, std::int64_t step) {
                                   return step < steps_ ? sources_[i].samples[step] : 0;
                                 }},
                     options_.record_adjoint ? Run::Kind::recorded_adjoint : Run::Kind::adjoint, &forward_);
    const auto peak = [this](std::size_t i) { return largest_magnitude(sources_[i].samples); };
    adjoint_->set_gain(gain_for(setup_, adjoint_->sources(), peak, 1));
    // The gain of a run without sources says nothing of its kernels.
    const bool acts = setup_.ranks().any(std::ranges::any_of(
        sources_, [](const Seismogram& source) { return largest_magnitude(source.samples) != 0; }));
    for (const auto& imager : imagers_)
      imager->weigh(acts ? rate_.stride() / forward_.gain() / adjoint_->gain() : 0);
  }

  const Setup& setup_;
  Run& forward_;
  const AdjointSources& make_sources_;
  const AdjointOptions& options_;
  const Imagers& imagers_;
  FrameRate rate_{1};
  int needed_stride_ = 0;   ///< Known with the adjoint sources.
  std::int64_t steps_ = 0;  ///< Of each of the two runs.
  std::int64_t segment_steps_ = 1;
  std::int64_t segments_ = 1;
  std::int64_t total_ = 0;  ///< Of all steps, forward, replayed and adjoint.
  std::vector<ReplayMove> moves_;
  std::vector<Checkpoint> checkpoints_;
  std::vector<Seismogram> sources_;
  std::optional<Run> adjoint_;
};

void check_adjoint_run(const Setup& setup, const Run& forward, const AdjointOptions& options) {
  if (forward.steps_done() != 0 || setup.simulation.settings.steps < 1 || options.stride < 0) {
    throw std::invalid_argument(fmt::format(
        "an adjoint run starts at step 0 and needs NSTEP above zero and no negative stride, but they are "
        "{}, {} and {}",
        forward.steps_done(), setup.simulation.settings.steps, options.stride));
  }
  if (has_anisotropy(setup.simulation.mesh))
    throw std::runtime_error("the sensitivity kernels of anisotropic materials are not supported");
}

/// Writes one of the kernels that a `KernelReader` is given.
void store(std::span<const PointKernels> kernels, double PointKernels::*kernel, float* values) {
  for (const PointKernels& point : kernels) *values++ = static_cast<float>(point.*kernel);
}

}  // namespace

Sensitivities run_with_adjoint(const Setup& setup, Run& forward, const AdjointSources& adjoint_sources,
                               const AdjointOptions& options) {
  check_adjoint_run(setup, forward, options);
  Imagers imagers;
  add_imagers(forward, Image::kernels, setup.options.double_precision, imagers);
  if (options.with_hessian) add_imagers(forward, Image::hessian, setup.options.double_precision, imagers);
  AdjointRun run(setup, forward, adjoint_sources, options, imagers);
  run.run();

  Sensitivities result{.stride = run.stride(),
                       .elements = own_elements(setup.simulation.mesh),
                       .adjoint_seismograms = run.adjoint_seismograms()};
  const std::size_t n = setup.survey.order + 1;
  const std::array columns{
      std::pair{&result.rho, &PointKernels::rho},     std::pair{&result.kappa, &PointKernels::kappa},
      std::pair{&result.mu, &PointKernels::mu},       std::pair{&result.rho_prime, &PointKernels::rho_prime},
      std::pair{&result.alpha, &PointKernels::alpha}, std::pair{&result.beta, &PointKernels::beta}};
  // Touching new memory is slow enough to be worth sharing out.
  app::parallel_for(columns.size(),
                    [&](std::size_t i) { columns[i].first->resize(result.elements.size() * n * n * n); });
  if (options.with_hessian) result.hessian.resize(result.rho.size());
  for (std::size_t i = 0; i < imagers.size(); ++i) {
    imagers[i]->take([&](std::size_t first, std::span<const PointKernels> kernels) {
      if (i >= forward.parts().size()) return store(kernels, &PointKernels::hessian, &result.hessian[first]);
      for (const auto& [values, kernel] : columns) store(kernels, kernel, &(*values)[first]);
    });
  }
  return result;
}

void add_adjoint_run(const Setup& setup, Run& forward, const AdjointSources& adjoint_sources,
                     const AdjointOptions& options, Imagers& imagers) {
  check_adjoint_run(setup, forward, options);
  if (imagers.empty()) add_imagers(forward, Image::kernels, setup.options.double_precision, imagers);
  AdjointRun(setup, forward, adjoint_sources, options, imagers).run();
}

}  // namespace sennit::sem
