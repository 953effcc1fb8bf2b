#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <memory>
#include <utility>

#include "common/output_file.hpp"
#include "sem/commands/prepared_case.hpp"
#include "sem/inversion/inversion_files.hpp"
#include "sem/process/folder_lock.hpp"
#include "sem/process/memory.hpp"
#include "sem/process/report.hpp"

namespace sennit::sem {
namespace {

void check_invert_options(const InvertOptions& options) {
  const auto require = [](bool holds, const char* message) {
    if (!holds) throw std::runtime_error(message);
  };
  const auto is_length = [](double value) { return value > 0 && std::isfinite(value); };
  require(std::ranges::all_of(options.smoothing, is_length), "--smooth needs lengths above zero, in metres");
  require(options.source_mask == 0 || is_length(options.source_mask),
          "--source-mask needs a distance in metres");
  for (const std::vector<double>* range : {&options.vp_range, &options.vs_range})
    require(range->empty() || (0 <= range->at(0) && range->at(0) < range->at(1)),
            "--vp-range and --vs-range need two rising speeds, in m/s");
  const std::vector<double>& cells = options.checkerboard;
  require(cells.empty() || (is_length(cells.at(0)) && std::abs(cells.at(1)) < 100),
          "--checkerboard needs the width of a cell in metres, and a strength below 100 percent");
}

/// The stages and their iterations, with all that is printed, written and saved on the way.
class Inversion {
public:
  Inversion(const InvertOptions& options, Team& team)
      : options_(options),
        team_(team),
        output_(output_folder_of(options.run)),
        experiment_(options, team),
        state_(output_, experiment_, options) {
    const MisfitKind kind = misfit_kind_named(options.misfit);
    for (const auto& [lowest, highest] : options.bands)
      measures_.push_back({kind, checked_band(lowest, highest, experiment_.simulation().settings.dt,
                                              experiment_.survey().shortest_period, print_warning)});
    if (measures_.empty()) measures_.push_back({kind});
    check_start_is_kept();
    print_summary();
    if (team.is_root()) {
      app::make_folder(output_);
      lock_ = std::make_unique<FolderLock>(output_);
    }
    if (experiment_.groups().across().is_root())
      files_ = std::make_unique<InversionFiles>(output_, experiment_);
    team.meet();
    print_fact("set-up", fmt::format("{:.3f} s", clock_.seconds()));
  }

  void complete() {
    team_.any(team_.is_root() && exists(state_.path())) ? resume() : start();
    while (options_.iterations > 0) {
      if (history_.stage_iterations < options_.iterations && !history_.stage_has_ended) {
        iterate();
      } else if (history_.stage + 1 < std::ssize(measures_)) {
        begin_stage(history_.stage + 1, std::move(history_.search.current.x));
      } else {
        break;
      }
    }
    finish_writing();
    print_recovery();
    const std::string last = InversionFiles::folder_of(history_.records.size() - 1);
    print_fact("model", (output_ / last).lexically_normal().string());
  }

private:
  using Update = InversionState::Update;

  void check_start_is_kept() const {
    const ImagingSettings& imaging = experiment_.simulation().imaging;
    const std::filesystem::path start =
        weakly_canonical(options_.run.input.folder / imaging.local_path / "file").parent_path();
    std::error_code no_output_yet;
    if (imaging.model_by_point && start.filename().string().starts_with("iteration_") &&
        equivalent(start.parent_path(), output_, no_output_yet))
      throw std::runtime_error(
          "the iterations would overwrite the starting model; choose another folder with --out");
  }

  void print_summary() const {
    const Case& simulation = experiment_.simulation();
    const Device& device = experiment_.device();
    print_fact("device", fmt::format("{} ({})", device.name(), device.model()));
    print_fact("mesh", simulation.mesh.origin);
    print_fact("elements",
               fmt::format("{}, order {}", simulation.mesh.whole_count(), experiment_.survey().order));
    print_fact("steps", fmt::format("{} of {:g} s", simulation.settings.steps, simulation.settings.dt));
    const int each = experiment_.groups().own().size();
    print_fact("events", fmt::format("{}, with {}, on {}{}", experiment_.event_count(),
                                     counted(experiment_.seismogram_count(), "seismogram"),
                                     counted(team_.size(), "rank"),
                                     each > 1 ? fmt::format(" in groups of {}", each) : ""));
    if (std::cmp_greater(team_.size() / each, experiment_.event_count()))
      print_warning("there are more groups of ranks than events, so some have nothing to run");
  }

  void start() {
    if (files_) {
      files_->check_holds_no_models();
      files_->tidy(0);
    }
    team_.meet();
    if (options_.run.resume)
      print_warning(fmt::format("there is no '{}' to resume from, so the inversion starts anew",
                                state_.path().string()));
    if (files_ && !experiment_.truth().empty()) files_->write_model("checkerboard", experiment_.truth());
    begin_stage(0, Field(experiment_.space().size()));
    record({.trials = 1});
  }

  void resume() {
    auto [history, scaling] = state_.load();
    history_ = std::move(history);
    print_fact("resumed", fmt::format("after iteration {}", history_.records.size() - 1));
    make_stage();
    stage_->resume(std::move(scaling));
    if (files_) files_->tidy(history_.records.size());
    team_.meet();  // Every rank has read the files before they are replaced.
    in_background([this](const Update& update) { write_model(update.history); });
  }

  void make_stage() {
    finish_writing();
    const MisfitOptions& measure = measures_.at(history_.stage);
    stage_ = std::make_unique<Stage>(experiment_, options_, measure);
    const std::string band =
        measure.band ? fmt::format("from {:g} to {:g} Hz", measure.band->lowest, measure.band->highest)
                     : "unfiltered";
    print_fact(fmt::format("stage {}", history_.stage + 1),
               fmt::format("{} misfit, {}; smoothing over {:.6g} m across and {:.6g} m in depth",
                           options_.misfit, band, stage_->smoothing()[0], stage_->smoothing()[2]));
  }

  void begin_stage(std::int64_t stage, Field x) {
    history_ = {.records = std::move(history_.records), .stage = stage};
    make_stage();
    history_.search.current = stage_->begin(std::move(x));
    if (stage > 0) save();
  }

  void iterate() {
    const Lbfgs::Outcome outcome = history_.search.step(*stage_);
    if (outcome.moved) {
      ++history_.stage_iterations;
      return record(outcome);
    }
    history_.stage_has_ended = true;
    save();
    print_fact("stage ended", "no step lowers its misfit");
  }

  void finish_writing() {
    if (writing_.valid()) writing_.get();
  }

  /// A rank that has the whole mesh writes while the next iteration runs. A group cannot, as only one thread
  /// may call MPI.
  template <class Write>
  void in_background(Write write) {
    finish_writing();
    if (!files_) return;
    Update update = state_.update_for(history_, stage_->scaling());
    if (experiment_.groups().own().size() > 1) return write(std::move(update));
    writing_ = std::async(std::launch::async,
                          [write, own = std::move(update)]() mutable { write(std::exchange(own, {})); });
  }

  /// A run that resumes from this iteration writes these files again.
  void write_model(const InversionHistory& history) const {
    files_->write_model(InversionFiles::folder_of(history.records.size() - 1), history.search.current.x);
    files_->write_records(history.records);
  }

  void record(const Lbfgs::Outcome& outcome) {
    const Iterate& current = history_.search.current;
    const double misfit = current.value * stage_->scaling().misfit;
    const std::size_t iteration = history_.records.size();
    history_.records.push_back(
        {history_.stage, misfit, current.value, outcome.largest_change, outcome.trials});
    experiment_.draw_fits(output_ / "fit", stage_->measure());
    const std::string report = fmt::format(
        "misfit {:.6e}, or {:.4f} of the stage's first; {}; {:.1f} s so far, {:.1f} s on events", misfit,
        current.value, counted(outcome.trials, "trial"), clock_.seconds(), experiment_.seconds_on_events());
    team_.meet();  // Every rank has drawn its fits.
    in_background([this, iteration, report](const Update& update) {
      state_.save(update);
      print_fact(fmt::format("iteration {}", iteration), report);  // Only now is it safe from a kill.
      write_model(update.history);
    });
  }

  void save() {
    finish_writing();
    if (files_) state_.save(state_.update_for(history_, stage_->scaling()));
  }

  void print_recovery() const {
    const Field& truth = experiment_.truth();
    if (truth.empty()) return;
    const Field& x = history_.search.current.x;
    const double sizes = std::sqrt(stage_->inner_product(x, x) * stage_->inner_product(truth, truth));
    if (sizes > 0)
      print_fact("recovery", fmt::format("a correlation of {:.3f} with the checkerboard",
                                         stage_->inner_product(x, truth) / sizes));
  }

  const Stopwatch clock_{};
  const InvertOptions& options_;
  Team& team_;
  std::filesystem::path output_;
  Experiment experiment_;
  InversionState state_;
  std::vector<MisfitOptions> measures_;  ///< For each stage.
  std::unique_ptr<FolderLock> lock_;
  std::unique_ptr<InversionFiles> files_;  ///< Only in the first group.
  std::unique_ptr<Stage> stage_;
  InversionHistory history_;
  std::future<void> writing_;
};

}  // namespace

void run_inversion(const InvertOptions& options) {
  check_invert_options(options);
  keep_freed_memory();
  work_as_team([&](Team& team) { Inversion(options, team).complete(); });
}

}  // namespace sennit::sem
