#include "sem/inversion/inversion_files.hpp"

#include <fmt/core.h>

#include "common/output_file.hpp"

namespace sennit::sem {

InversionFiles::InversionFiles(std::filesystem::path output, const Experiment& experiment)
    : output_(std::move(output)),
      mesh_(experiment.simulation().mesh),
      space_(experiment.space()),
      picture_(PointPicture::volume(mesh_, space_.positions(), experiment.survey().order)),
      slices_(mesh_, space_, experiment.survey().order) {
  const Case& simulation = experiment.simulation();
  if (!simulation.settings.attenuation.enabled) return;
  for (const auto& [name, property] : {std::pair{"qmu", &Properties::q_mu}, {"qkappa", &Properties::q_kappa}})
    q_files_.emplace_back(
        name, in_input_order(mesh_, sample_model(mesh_, experiment.survey().order, property).values));
}

std::string InversionFiles::folder_of(std::size_t iteration) {
  return fmt::format("iteration_{:03}", iteration);
}

void InversionFiles::check_holds_no_models() const {
  for (const auto& entry : std::filesystem::directory_iterator(output_)) {
    if (!entry.is_directory() || !entry.path().filename().string().starts_with("iteration_")) continue;
    throw std::runtime_error(fmt::format(
        "'{}' holds the models of an earlier inversion, but no inversion.bin to go on from; choose "
        "another folder with --out, or remove its iteration_* folders",
        output_.string()));
  }
}

void InversionFiles::tidy(std::size_t iterations) const {
  if (!mesh_.ranks->is_root()) return;
  for (const char* folder : {".", "fit", "checkerboard"}) app::remove_partial_files(output_ / folder);
  if (iterations > 0) app::remove_partial_files(output_ / folder_of(iterations - 1));
}

void InversionFiles::write_model(const std::string& folder, const Field& x) const {
  const std::filesystem::path path = output_ / folder;
  const std::vector<ModelColumn> model = space_.model_at(x);
  std::vector<VtkField> fields;
  for (std::size_t i = 0; i < model.size(); ++i) {
    write_point_file(path, model_parameters[i].name, in_input_order(mesh_, model[i].values), *mesh_.ranks);
    fields.push_back({model_parameters[i].name, model[i].values});
  }
  for (const auto& [name, values] : q_files_) write_point_file(path, name, values, *mesh_.ranks);

  constexpr std::array change_names{"dlnvp", "dlnvs", "dlnrho"};
  for (std::size_t k = 0; k < space_.unknowns().size(); ++k)
    fields.push_back(
        {change_names[space_.unknowns()[k]], std::span(x).subspan(k * space_.points(), space_.points())});
  picture_.write(path / "model.vtu", fields);
  const std::string slices = slices_.draw(x, folder);
  if (mesh_.ranks->is_root()) app::write_file(path / "slices.svg", slices);
}

void InversionFiles::write_records(std::span<const IterationRecord> records) const {
  if (!mesh_.ranks->is_root()) return;
  std::string table = "iteration,misfit,stage,relative_misfit,largest_change,trials\n";
  std::vector<VtkFrame> frames;
  for (std::size_t i = 0; i < records.size(); ++i) {
    const IterationRecord& record = records[i];
    table += fmt::format("{},{:.9e},{},{:.6g},{:.4g},{}\n", i, record.misfit, record.stage + 1,
                         record.relative, record.largest_change, record.trials);
    frames.push_back({static_cast<double>(i), folder_of(i) + "/model.vtu"});
  }
  app::write_file(output_ / "misfit.csv", table);
  app::write_file(output_ / "misfit.svg", draw_misfits(records));
  write_pvd(output_ / "models.pvd", frames);
}

}  // namespace sennit::sem
