#include <fmt/core.h>

#include <algorithm>

#include "sem/commands/adjoint_run.hpp"
#include "sem/commands/prepared_case.hpp"
#include "sem/commands/report.hpp"
#include "sem/commands/results.hpp"
#include "sem/commands/stop_signal.hpp"
#include "sem/output/checkpoint.hpp"
#include "sem/output/progress.hpp"
#include "sem/team/gather.hpp"

namespace sennit::sem {
namespace {

namespace fs = std::filesystem;

std::int64_t next_multiple(std::int64_t step, std::int64_t period) { return (step / period + 1) * period; }

/// The time loop, with its checkpoints, frames and progress bar.
class Run {
public:
  Run(PreparedCase& prepared, const RunOptions& options)
      : options_(options),
        prepared_(prepared),
        team_(prepared.team),
        case_(prepared.simulation),
        solver_(prepared.solver),
        checkpoint_(prepared.output / "checkpoint.bin"),
        fingerprint_(fingerprint_of(case_, options.input.order, options.input.double_precision) +
                     2 * (team_.size() - 1) + (prepared.differenced ? 1 : 0)),
        movies_(prepared) {}

  void resume_if_asked() {
    const bool exists = fs::exists(checkpoint_);
    if (exists && options_.resume) {
      solver_.restore(own_state(team_, read_state(checkpoint_state, checkpoint_, fingerprint_)));
      owns_checkpoint_ = true;
      print_fact("resumed", fmt::format("after step {}", solver_.steps_done()));
    } else if (exists) {
      print_warning(fmt::format("starting again, although '{}' exists; --resume would go on from it",
                                checkpoint_.string()));
    } else if (options_.resume) {
      print_warning(fmt::format("there is no '{}' to resume from, so the run starts at its first step",
                                checkpoint_.string()));
    }
  }

  /// Steps to the end or to --stop-after, and writes what is due there.
  void complete() {
    const StopSignal stop;
    const std::int64_t total = case_.settings.steps;
    step_to(options_.stop_after > 0 ? std::min(options_.stop_after, total) : total, stop);
    if (solver_.steps_done() == total) return finish();

    save();
    const std::string state =
        fmt::format("after step {} of {}; repeat the command with --resume to go on from '{}'",
                    solver_.steps_done(), total, checkpoint_.string());
    if (team_.any(stop.received() != nullptr))
      throw std::runtime_error(
          fmt::format("stopped by {} {}", stop.received() ? stop.received() : "a signal", state));
    print_fact("stopped", state);
  }

private:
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
    if (case_.snapshots.has_frames()) {
      const std::int64_t frame = next_multiple(done, case_.snapshots.stride);
      if (frame == done + 1) return movies_.step_with_frame(solver_);
      end = std::min(end, frame - 1);
    }
    // Batches grow until the wait after each costs nothing, while a signal is still answered at once.
    constexpr double long_enough = 0.1;
    const Stopwatch clock;
    solver_.advance(end - done);
    if (end - done == batch_ && !team_.any(clock.seconds() > long_enough)) batch_ *= 2;
  }

  void save() {
    const std::vector<std::byte> state = join_states(team_, solver_.save());
    if (team_.is_root()) write_state(checkpoint_state, checkpoint_, fingerprint_, state);
    owns_checkpoint_ = true;
  }

  /// A kill during a write leaves a temporary file of the same size, which goes too.
  void remove_checkpoint() const {
    fs::remove(checkpoint_);
    for (const auto& entry : fs::directory_iterator(prepared_.output)) {
      const std::string path = entry.path().string();
      if (path.starts_with(checkpoint_.string() + ".") && path.ends_with(".partial")) fs::remove(path);
    }
  }

  void finish() const {
    write_seismograms(prepared_);
    if (owns_checkpoint_ && team_.is_root()) remove_checkpoint();
  }

  const RunOptions& options_;
  const PreparedCase& prepared_;
  Team& team_;
  const Case& case_;
  Solver& solver_;
  fs::path checkpoint_;
  std::uint64_t fingerprint_;
  Movies movies_;
  bool owns_checkpoint_ =
      false;  ///< The checkpoint is this run's, and so is useless once the run is complete.
  std::int64_t batch_ = 1;
};

}  // namespace

void run_case(const RunOptions& options) {
  work_as_team([&](Team& team) {
    const Stopwatch clock;
    PreparedCase prepared(options.input, team, output_folder_of(options));
    prepared.begin_run();
    if (prepared.simulation.imaging.adjoint) return run_adjoint_case(prepared, options, clock);

    Run run(prepared, options);
    run.resume_if_asked();
    prepared.keep_own_part(false);
    print_fact("set-up", fmt::format("{:.3f} s", clock.seconds()));
    run.complete();
  });
}

}  // namespace sennit::sem
