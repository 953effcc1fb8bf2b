#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands.hpp"
#include "sem/commands/commands.hpp"

namespace sennit::app {
namespace {

void add_case_options(CLI::App& command, sem::CaseOptions& options) {
  command.add_option("CASE", options.folder, "The folder that holds DATA/")->required();
  command.add_option("--device", options.device, "By default SENNIT_DEVICE, or else the fastest present");
  command.add_option("--set", options.overrides, "Override a Par_file key; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command.add_option("--mesh", options.mesh, "A mesh folder or Gmsh file to use in place of the case's own");
  command.add_option("--order", options.order, "The polynomial order of the elements (default 4)")
      ->check(CLI::Range(2, 8));
  command
      .add_option("--locate", options.locate,
                  "Place sources and stations exactly (the default), or as SPECFEM3D does")
      ->check(CLI::IsMember({"exact", "specfem"}));
  command.add_flag("--double", options.double_precision, "Compute in double precision");
  command.add_flag("--reproducible", options.reproducible,
                   "Give the same bits on every device and thread count");
}

void add_output_options(CLI::App& command, sem::RunOptions& options) {
  command.add_option("--out", options.output, "The output folder (default CASE/OUTPUT_FILES)");
  command
      .add_option(
          "--replay-memory", options.replay_memory,
          "Device memory, such as 2GB, in which an adjoint run keeps forward steps; the rest are replayed")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::PositiveNumber.description(""))
      ->type_name("SIZE");
}

CLI::Option* add_pair(CLI::App& command, const std::string& name, std::vector<double>& values,
                      const std::string& words, const std::string& description) {
  return command.add_option(name, values, description)
      ->option_text(words)
      ->expected(2)
      ->allow_extra_args(false);
}

void add_misfit_option(CLI::App& command, std::string& misfit) {
  command.add_option("--misfit", misfit, "By default waveform")
      ->check(CLI::IsMember({"waveform", "traveltime", "envelope"}));
}

CLI::Option* add_window_option(CLI::App& command, std::vector<double>& window) {
  return add_pair(command, "--window", window, "START END", "Measure only between two times, in seconds");
}

void add_run(CLI::App& parent) {
  const auto options = std::make_shared<sem::RunOptions>();
  const CLI::Range step_count(1, INT32_MAX);
  CLI::App& command =
      *parent.add_subcommand("run", "Run a SPECFEM3D Cartesian case and write its seismograms");
  add_case_options(command, options->input);
  add_output_options(command, *options);
  command
      .add_option("--checkpoint-every", options->checkpoint_every,
                  "Steps between checkpoints; SIGTERM, SIGUSR1 and SIGUSR2 always write one")
      ->check(step_count);
  command.add_option("--stop-after", options->stop_after, "Write a checkpoint after this step, and stop")
      ->check(step_count);
  command.add_flag("--resume", options->resume, "Go on from the checkpoint in the output folder");
  command.callback([options] { sem::run_case(*options); });
}

void add_gradient(CLI::App& parent) {
  const auto options = std::make_shared<sem::GradientOptions>();
  CLI::App& command =
      *parent.add_subcommand("gradient", "Give the misfit to observed seismograms, and its kernels");
  add_case_options(command, options->run.input);
  add_output_options(command, options->run);
  command
      .add_option("--observed", options->observed,
                  "A folder of SAC files, or of text seismograms named as a run names them")
      ->required();
  add_misfit_option(command, options->misfit);
  CLI::Option* band = add_pair(command, "--band", options->band, "LOW HIGH",
                               "Filter data and synthetics alike, between two frequencies in Hz");
  command
      .add_flag("--observed-filtered", options->observed_is_filtered,
                "The data have that band already; filter only the synthetics")
      ->needs(band);
  CLI::Option* window = add_window_option(command, options->window);
  command
      .add_option("--windows", options->windows,
                  "A file of rows 'name start end weight', for stations or seismograms")
      ->type_name("FILE")
      ->excludes(window);
  command.add_flag("--all-kernels", options->all_kernels,
                   "Also write the kernels for rho, kappa and mu, and kernels.vtu at every point");
  command.callback([options] { sem::run_gradient(*options); });
}

void add_invert(CLI::App& parent) {
  const auto options = std::make_shared<sem::InvertOptions>();
  CLI::App& command = *parent.add_subcommand("invert", "Fit the model to the seismograms of many events");
  add_case_options(command, options->run.input);
  add_output_options(command, options->run);
  command
      .add_option("--events", options->events,
                  "Holds a folder for each event, with its source and its seismograms")
      ->type_name("DIR")
      ->required();
  command.add_option("--iterations", options->iterations, "How many, in each band")
      ->check(CLI::Range(0, 10000))
      ->required();
  add_misfit_option(command, options->misfit);
  command
      .add_option("--band", options->bands, "Filter between two frequencies in Hz; repeat it for each stage")
      ->option_text("LOW HIGH")
      ->allow_extra_args(false);
  add_window_option(command, options->window);
  command.add_option("--parameters", options->parameters, "What may change (default vp,vs)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"vp", "vs", "rho"}));
  command
      .add_option("--smooth", options->smoothing,
                  "The Gaussian's standard deviation (default: a quarter of the shortest wavelength)")
      ->option_text("METRES [VERTICAL]")
      ->expected(1, 2);
  add_pair(command, "--vp-range", options->vp_range, "LOW HIGH", "Bounds on vp, in m/s");
  add_pair(command, "--vs-range", options->vs_range, "LOW HIGH", "Bounds on vs, in m/s");
  command
      .add_option("--source-mask", options->source_mask, "Hold the model within this distance of a source")
      ->option_text("METRES");
  command.add_flag("--update-fluid", options->update_fluid,
                   "Let water change too, in a mesh that has a solid");
  command.add_flag("--no-preconditioner", options->no_preconditioner, "Do not make up for weak illumination");
  command
      .add_option("--ranks-per-event", options->ranks_per_event,
                  "How many ranks divide the mesh for an event (default: the fewest that leave none idle)")
      ->check(CLI::Range(1, INT32_MAX).description(""))
      ->type_name("N");
  add_pair(command, "--checkerboard", options->checkerboard, "METRES PERCENT",
           "A resolution test: make the data from the starting model with such cells");
  command.add_flag("--resume", options->run.resume,
                   "Warn if the output folder has no inversion to go on with");
  command.callback([options] { sem::run_inversion(*options); });
}

void add_info(CLI::App& parent) {
  const auto options = std::make_shared<sem::CaseOptions>();
  CLI::App& command =
      *parent.add_subcommand("info", "Report the mesh, its limits, and where sources and stations land");
  add_case_options(command, *options);
  command.callback([options] { sem::describe_case(*options); });
}

void add_compare(CLI::App& parent) {
  const auto options = std::make_shared<sem::CompareOptions>();
  CLI::App& command =
      *parent.add_subcommand("compare", "Give the misfit by station and quantity, and draw overlays");
  command.add_option("DIR", options->run, "The seismograms to judge")->required();
  command.add_option("REFERENCE_DIR", options->reference, "The seismograms to judge them by")->required();
  command.add_option("--tolerance", options->tolerance, "Fail if a misfit is larger (default 0.01)");
  command.add_option("--svg", options->svg, "Where to draw the overlays (default DIR/comparison.svg)");
  command.callback([options] { sem::compare_runs(*options); });
}

void add_init(CLI::App& parent) {
  const auto folder = std::make_shared<std::filesystem::path>(".");
  CLI::App& command = *parent.add_subcommand("init", "Write a small working case to start from");
  command.add_option("CASE", *folder, "The folder to write it to (default: this one)");
  command.callback([folder] { sem::init_case(*folder); });
}

}  // namespace

void add_sem_command(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("sem", "Seismic waves by spectral elements");
  command.require_subcommand(1);
  add_run(command);
  add_gradient(command);
  add_invert(command);
  add_info(command);
  add_compare(command);
  add_init(command);
}

}  // namespace sennit::app
