#include "sem/solver/adjoint.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <utility>

#include "sem/solver/imager.hpp"
#include "sem/solver/replay.hpp"

namespace sennit::sem {
namespace {

/// The derivative of a series that starts from zero, or for a negative `order` its integral.
std::vector<double> time_derivative(const std::vector<double>& series, int order, double dt) {
  const auto at = [&](std::int64_t i) { return i >= 0 && i < std::ssize(series) ? series[i] : 0; };
  std::vector<double> result = series;
  double sum = 0;
  double sum_of_sums = 0;
  for (std::int64_t i = 0; i < std::ssize(series); ++i) {
    if (order == 2) result[i] = (at(i + 1) - 2 * at(i) + at(i - 1)) / (dt * dt);
    if (order == 1) result[i] = (at(i + 1) - at(i - 1)) / (2 * dt);
    if (order == -1) result[i] = (sum + at(i) / 2) * dt;
    if (order == -2) result[i] = sum_of_sums * dt * dt;
    sum += at(i);
    sum_of_sums += sum;
  }
  return result;
}

/// Turns an adjoint source into the amplitudes of `adjoint_forces` in each adjoint step.
///
/// The coupled equations are symmetric, and so their own adjoint, once the fluid's is differentiated twice
/// and negated. A source in a fluid is therefore negated and integrated twice.
std::vector<double> adjoint_amplitudes(const Settings& settings, Medium medium, const Seismogram& source) {
  const bool is_fluid = medium == Medium::fluid;
  const bool is_pressure = source.quantity == Quantity::pressure;
  const int recorded_order = !is_pressure                           ? static_cast<int>(source.quantity)
                             : is_fluid && !settings.pressure_trick ? 2
                                                                    : 0;
  std::vector<double> amplitudes = time_derivative({source.samples.rbegin(), source.samples.rend()},
                                                   recorded_order - (is_fluid ? 2 : 0), settings.dt);
  for (double& amplitude : amplitudes) amplitude *= is_fluid && !is_pressure ? -1 : 1;
  return amplitudes;
}

/// The transpose of what the station records.
std::vector<Point> adjoint_forces(const Grid& grid, const Placement& station, const Seismogram& source) {
  const bool is_pressure = source.quantity == Quantity::pressure;
  std::vector<Point> forces;
  for (const Weight& weight : station_weights(grid, station)) {
    Point& force = forces.emplace_back();
    if (station.medium == Medium::fluid) {
      force[0] = is_pressure ? weight.value : weight.gradient[source.component];
    } else if (is_pressure) {
      force = weight.gradient;
    } else {
      force[source.component] = weight.value;
    }
  }
  return forces;
}

void check_adjoint_source(const Setup& setup, const Seismogram& source) {
  const Case& simulation = setup.simulation;
  if (source.station >= simulation.stations.size() || source.component < 0 ||
      source.component >= components_of(source.quantity)) {
    throw std::invalid_argument(
        fmt::format("an adjoint source is for component {} of station {}, which does not exist",
                    source.component + 1, source.station + 1));
  }
  if (std::ssize(source.samples) != simulation.settings.steps) {
    const Station& station = simulation.stations[source.station];
    throw std::invalid_argument(fmt::format("the adjoint source at {}.{} has {} samples, but NSTEP is {}",
                                            station.network, station.name, source.samples.size(),
                                            simulation.settings.steps));
  }
}

/// The forward run, replayed in segments from last to first, and the adjoint run that follows it backwards.
class AdjointRun {
public:
  AdjointRun(const Setup& setup, Run& forward, const AdjointSources& make_sources,
             const AdjointOptions& options)
      : setup_(setup),
        forward_(forward),
        make_sources_(make_sources),
        options_(options),
        steps_(setup.simulation.settings.steps) {
    for (std::size_t i = 0; i < forward.parts().size(); ++i) {
      const auto adjoint = [this, i]() -> const Domain& { return *adjoint_->parts()[i].domain; };
      imagers_.push_back(make_imager(forward.parts()[i], adjoint, setup.options.double_precision));
    }
    const ReplayShape shape = choose_shape();
    segment_steps_ = shape.segment_frames * options.stride;
    moves_ = plan_replay((steps_ + segment_steps_ - 1) / segment_steps_, shape.checkpoints);
  }

  Sensitivities run() {
    const std::int64_t total = play(false, 0);
    play(true, total);
    forward_.rewind(steps_);
    return collect();
  }

private:
  struct Checkpoint {
    std::int64_t step = 0;
    std::vector<Buffer<std::byte>> arrays;
  };

  std::vector<Buffer<std::byte>> forward_state() const {
    std::vector<Buffer<std::byte>> arrays;
    for (const Run::Part& part : forward_.parts()) {
      for (const Buffer<std::byte>& array : part.domain->state()) arrays.push_back(array);
    }
    return arrays;
  }

  /// Ranks must replay in step, so they share one plan, made from the sums of their needs.
  ReplayShape choose_shape() const {
    std::array<double, 3> bytes{};
    for (const auto& imager : imagers_) bytes[0] += static_cast<double>(imager->frame_bytes());
    for (const Buffer<std::byte>& array : forward_state()) bytes[1] += static_cast<double>(array.size());
    const double spare = static_cast<double>(setup_.device.traits().memory_bytes) -
                         2.5 * static_cast<double>(forward_.device_bytes());
    bytes[2] =
        options_.memory_budget > 0 ? static_cast<double>(options_.memory_budget) : 0.6 * std::max(spare, 0.0);
    setup_.sum_over_ranks(bytes);
    return shape_replay((steps_ + options_.stride - 1) / options_.stride, bytes[0], bytes[1], bytes[2]);
  }

  /// Goes through the plan, and returns the number of steps that it takes. Unless `for_real`, it only counts.
  std::int64_t play(bool for_real, std::int64_t total) {
    std::int64_t taken = 0;
    std::int64_t step = 0;
    for (const ReplayMove& move : moves_) {
      const std::int64_t start = move.index * segment_steps_;
      if (move.kind == ReplayMove::Kind::advance) {
        taken += start - std::exchange(step, start);
        if (for_real) forward_.advance_to(start);
      } else if (move.kind == ReplayMove::Kind::reverse) {
        const std::int64_t end = std::min(steps_, start + segment_steps_);
        taken += 2 * (end - start);
        if (for_real) reverse(start, end);
      } else {
        if (move.index >= std::ssize(checkpoints_)) checkpoints_.resize(move.index + 1);
        Checkpoint& checkpoint = checkpoints_[move.index];
        const bool is_store = move.kind == ReplayMove::Kind::store;
        step = checkpoint.step = is_store ? step : checkpoint.step;
        if (for_real) transfer(checkpoint, is_store);
      }
      if (for_real) options_.progress(taken, total);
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

  /// Adjoint step i belongs with forward step NSTEP - 1 - i.
  void reverse(std::int64_t start, std::int64_t end) {
    const auto at_frames = [&](std::int64_t step, Run::Moment moment, auto action) {
      if (step % options_.stride != 0) return;
      for (const auto& imager : imagers_) ((*imager).*action)((step - start) / options_.stride, moment);
    };
    forward_.advance_to(
        end, [&](std::int64_t step, Run::Moment moment) { at_frames(step, moment, &Imager::keep); });
    if (!adjoint_) start_adjoint();
    adjoint_->advance_to(steps_ - start, [&](std::int64_t step, Run::Moment moment) {
      at_frames(steps_ - 1 - step, moment, &Imager::correlate);
    });
  }

  /// About how far a source moves its points in one step at its strongest; zero if it is another rank's.
  double kick_of(const Seismogram& source) const {
    const Mesh& mesh = setup_.simulation.mesh;
    const Placement& station = setup_.survey.stations[source.station];
    double kick = 0;
    for (const auto& grid : setup_.grids) {
      if (!grid->holds(station.element)) continue;
      double force = 0;
      for (const Point& part : adjoint_forces(*grid, station, source)) force += length(part);
      const double mass = grid->constitution.inertia(mesh.material_of(station.element).at(station.position)) *
                          std::pow(longest_edge(mesh, station.element) / grid->basis.order(), 3);
      for (const double amplitude : source.samples) kick = std::max(kick, std::abs(amplitude) * force / mass);
    }
    return kick * std::pow(setup_.simulation.settings.dt, 2);
  }

  /// A misfit has any size, so the sources are scaled to keep the adjoint field well inside a float's range.
  void start_adjoint() {
    sources_ = make_sources_(forward_.seismograms());
    std::array<double, 1> kicks{};
    for (Seismogram& source : sources_) {
      check_adjoint_source(setup_, source);
      source.samples = adjoint_amplitudes(setup_.simulation.settings,
                                          setup_.survey.stations[source.station].medium, source);
      kicks[0] += kick_of(source);
    }
    setup_.sum_over_ranks(kicks);
    scale_ = std::isnormal(kicks[0]) ? std::ldexp(1.0, -std::ilogb(kicks[0])) : 1;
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
                                   return step < steps_ ? scale_ * sources_[i].samples[step] : 0;
                                 }},
                     options_.record_adjoint);
  }

  Sensitivities collect() const {
    Sensitivities result{.adjoint_seismograms = adjoint_->seismograms()};
    for (Seismogram& trace : result.adjoint_seismograms) {
      for (double& value : trace.samples) value /= scale_;
    }
    for (std::size_t element = 0; element < setup_.simulation.mesh.element_count(); ++element) {
      if (setup_.options.partition.owns(element))
        result.elements.push_back(static_cast<std::int32_t>(element));
    }
    const std::size_t n = setup_.survey.order + 1;
    for (auto* kernel :
         {&result.rho, &result.kappa, &result.mu, &result.rho_prime, &result.alpha, &result.beta}) {
      kernel->resize(result.elements.size() * n * n * n);
    }
    for (const auto& imager : imagers_) imager->write(options_.stride / scale_, result);
    return result;
  }

  const Setup& setup_;
  Run& forward_;
  const AdjointSources& make_sources_;
  const AdjointOptions& options_;
  std::int64_t steps_;
  std::int64_t segment_steps_ = 1;
  std::vector<ReplayMove> moves_;
  std::vector<Checkpoint> checkpoints_;
  std::vector<std::unique_ptr<Imager>> imagers_;
  std::vector<Seismogram> sources_;
  double scale_ = 1;
  std::optional<Run> adjoint_;
};

}  // namespace

Sensitivities run_with_adjoint(const Setup& setup, Run& forward, const AdjointSources& adjoint_sources,
                               const AdjointOptions& options) {
  if (forward.steps_done() != 0 || setup.simulation.settings.steps < 1 || options.stride < 1) {
    throw std::invalid_argument(
        fmt::format("an adjoint run starts at step 0 and needs NSTEP and its stride above zero, but they are "
                    "{}, {} and {}",
                    forward.steps_done(), setup.simulation.settings.steps, options.stride));
  }
  return AdjointRun(setup, forward, adjoint_sources, options).run();
}

}  // namespace sennit::sem
