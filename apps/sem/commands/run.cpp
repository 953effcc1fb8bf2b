#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sem/commands/adjoint_run.hpp"
#include "sem/commands/checkpoint_file.hpp"
#include "sem/commands/output_claim.hpp"
#include "sem/commands/results.hpp"
#include "sem/process/progress.hpp"
#include "sem/process/report.hpp"
#include "sem/process/stop_signal.hpp"

namespace sennit::sem {
namespace {

std::int64_t next_multiple(std::int64_t step, std::int64_t period) { return (step / period + 1) * period; }

/// The time loop, with its checkpoints, frames and progress bar.
class ForwardRun {
public:
  ForwardRun(PreparedCase& prepared, const RunOptions& options)
      : options_(options),
        prepared_(prepared),
        team_(prepared.team),
        case_(prepared.simulation),
        solver_(prepared.solver),
        checkpoint_(case_, options.input, prepared.output),
        movies_(prepared) {}

  void resume_if_asked() {
    const bool exists = checkpoint_.exists();
    if (exists && options_.resume) {
      checkpoint_.restore(solver_);
      owns_checkpoint_ = true;
      print_fact("resumed", fmt::format("after step {}{}", solver_.steps_done(),
                                        prepared_.method.locate == Locate::specfem
                                            ? ", with the positions of --locate specfem"
                                            : ""));
    } else if (exists) {
      print_warning(fmt::format("starting again, although '{}' exists; --resume would go on from it",
                                checkpoint_.path().string()));
    } else if (options_.resume) {
      print_warning(fmt::format("there is no '{}' to resume from, so the run starts at its first step",
                                checkpoint_.path().string()));
    }
  }

  /// Steps to the end or to --stop-after, and writes what is due there.
  void complete() {
    const StopSignal stop;
    energy_.emplace(prepared_);
    const std::int64_t total = case_.settings.steps;
    step_to(options_.stop_after > 0 ? std::min(options_.stop_after, total) : total, stop);
    if (solver_.steps_done() == total) return finish();

    const bool is_signalled = team_.any(stop.received() != nullptr);
    save();
    if (!is_signalled) return print_fact("stopped", how_to_resume());
    if (team_.is_root()) {
      throw std::runtime_error(
          fmt::format("stopped by {} {}", stop.received() ? stop.received() : "a signal", how_to_resume()));
    }
  }

private:
  std::string how_to_resume() const {
    return fmt::format("after step {} of {}; repeat the command with --resume to go on from '{}'",
                       solver_.steps_done(), case_.settings.steps, checkpoint_.path().string());
  }

  void step_to(std::int64_t last, const StopSignal& stop) {
    const std::int64_t first = solver_.steps_done();
    const Stopwatch clock;
    const double waited_before = team_.seconds_waited();
    std::optional<Progress> progress;
    if (team_.is_root()) progress.emplace(first, case_.settings.steps);
    while (solver_.steps_done() < last && !team_.any(stop.received() != nullptr)) {
      take_batch(last);
      const std::int64_t done = solver_.steps_done();
      if (options_.checkpoint_every > 0 && done % options_.checkpoint_every == 0 && done < last) save();
      if (previews_ > 0 && done % previews_ == 0 && done < case_.settings.steps) preview(clock);
      if (progress) progress->update(done, clock.seconds());
    }
    progress.reset();
    if (solver_.steps_done() == first) return;
    const double updates =
        static_cast<double>(solver_.steps_done() - first) *
        static_cast<double>(solver_.survey().solid_elements + solver_.survey().fluid_elements);
    print_fact("stepping", fmt::format("{:.3f} s, or {:.2f} ns an element a step", clock.seconds(),
                                       1e9 * clock.seconds() / updates));
    if (team_.size() > 1) print_waiting(100 * (team_.seconds_waited() - waited_before) / clock.seconds());
  }

  void print_waiting(double percent) const {
    const double mean = team_.total(percent) / team_.size();
    print_fact("waiting",
               fmt::format("{:.1f}% (at least {:.1f}%) of that, for halos", mean, -team_.largest(-percent)));
  }

  /// Takes at least one step, and stops wherever a frame or a checkpoint is due.
  void take_batch(std::int64_t last) {
    const std::int64_t done = solver_.steps_done();
    std::int64_t end = std::min(last, done + batch_);
    if (options_.checkpoint_every > 0) end = std::min(end, next_multiple(done, options_.checkpoint_every));
    if (previews_ > 0) end = std::min(end, next_multiple(done, previews_));
    if (case_.snapshots.has_frames()) {
      const std::int64_t frame = next_multiple(done, case_.snapshots.stride);
      if (frame == done + 1) {
        const std::vector<std::vector<float>> values = movies_.step_with_frame(solver_);
        return write_or_save([&] { movies_.write_frames(values, frame); }, ", without this frame,");
      }
      end = std::min(end, frame - 1);
    }
    // Batches grow until the wait after each costs nothing, while a signal is still answered at once.
    constexpr double long_enough = 0.1;
    const Stopwatch clock;
    solver_.advance(end - done);
    if (end - done == batch_ && !team_.any(clock.seconds() > long_enough)) batch_ *= 2;
  }

  /// Previews become rarer until they take under a twentieth of the run.
  void preview(const Stopwatch& run) {
    const Stopwatch clock;
    std::vector<Seismogram> seismograms = gather_results(prepared_);
    write_or_save([&] {
      if (team_.is_root()) write_preview(prepared_, std::move(seismograms));
      write_energy();
    });
    const double now = run.seconds();
    if (team_.any(20 * clock.seconds() > now - std::exchange(last_preview_, now))) previews_ *= 2;
  }

  void write_energy() const {
    if (energy_) energy_->write();
  }

  void save() {
    checkpoint_.save(solver_, prepared_.method);
    owns_checkpoint_ = true;
    write_energy();
    team_.meet();
  }

  /// If `write` fails on any rank, the run ends with a checkpoint, and the message adds `loss`.
  void write_or_save(const std::function<void()>& write, std::string_view loss = {}) {
    std::optional<std::string> failure;
    try {
      write();
    } catch (const std::exception& error) {
      failure = describe_failure(error);
    }
    if (!team_.any(failure.has_value())) return;
    try {
      save();
    } catch (const std::exception& error) {
      if (!failure) throw;
      throw std::runtime_error(
          fmt::format("{}; nor could the run be saved: {}", *failure, describe_failure(error)));
    }
    if (failure)
      throw std::runtime_error(fmt::format("{}; the run is saved{} {}", *failure, loss, how_to_resume()));
  }

  void finish() {
    std::vector<Seismogram> seismograms = gather_results(prepared_);
    write_or_save([&] {
      if (case_.imaging.noise_step == 1)
        prepared_.noise->store_surface(solver_.seismograms(), solver_.survey().sources.front().position);
      if (team_.is_root()) write_seismograms(prepared_, std::move(seismograms));
      write_energy();
    });
    if (owns_checkpoint_ && team_.is_root()) checkpoint_.remove();
  }

  const RunOptions& options_;
  const PreparedCase& prepared_;
  Team& team_;
  const Case& case_;
  Solver& solver_;
  CheckpointFile checkpoint_;
  Movies movies_;
  std::optional<EnergyFile> energy_;
  bool owns_checkpoint_ =
      false;  ///< The checkpoint is this run's, and so is useless once the run is complete.
  std::int64_t batch_ = 1;
  std::int64_t previews_ = case_.outputs.preview_stride;  ///< The steps between them.
  double last_preview_ = 0;
};

}  // namespace

void run_case(const RunOptions& options) {
  work_as_team([&](Team& team) {
    const Stopwatch clock;
    PreparedCase prepared(options.input, team, output_folder_of(options), options.resume);
    prepared.begin_run();
    const OutputClaim claim(prepared);
    if (prepared.simulation.imaging.adjoint) return run_adjoint_case(prepared, options, clock);

    ForwardRun run(prepared, options);
    run.resume_if_asked();
    print_fact("set-up", fmt::format("{:.3f} s", clock.seconds()));
    run.complete();
  });
}

}  // namespace sennit::sem
