#include "sem/case/par_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sem/case/par_keys.hpp"

namespace sennit::sem {
namespace {

constexpr std::int64_t step_limit = 100'000'000;

bool has_value(const Parameter& parameter, std::string_view value) {
  return value == ".false." ? !parameter.logical() : to_upper(parameter.word()) == value;
}

/// Whether two words differ by one letter that is added, dropped or changed, or by two that are swapped.
bool is_one_slip_apart(std::string_view a, std::string_view b) {
  const auto same = std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
  a.remove_prefix(same);
  b.remove_prefix(same);
  const auto same_end = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
  a.remove_suffix(same_end);
  b.remove_suffix(same_end);
  return std::max(a.size(), b.size()) == 1 || (a.size() == 2 && b == std::string{a[1], a[0]});
}

}  // namespace

ParFile::ParFile(const std::filesystem::path& path, const LoadOptions& options)
    : warn_(options.warn), parameters_(path, options.warn) {
  for (const Parameter& parameter : parameters_.all()) {
    // A key without its `=` would otherwise fall back to its default.
    for (Line row : parameter.rows) {
      if (const ParKey* key = find_par_key(row.word("a key")))
        row.fail(fmt::format("expected '=' after {}", key->name));
      warn_(row.where() + ": skipped a line that is not KEY = value");
    }
  }
  for (const std::string& assignment : options.overrides) apply_override(assignment);
  for (const Parameter& parameter : parameters_.all()) check(parameter);
}

void ParFile::apply_override(const std::string& assignment) {
  Parameter parameter = parameters_.parse("--set " + assignment, assignment);
  const ParKey* key = find_par_key(parameter.key);
  if (!key) parameter.value.fail(fmt::format("'{}' is not a Par_file key", parameter.key));
  const bool file_has_older_name = !key->older_name.empty() && parameters_.find(key->older_name);
  parameter.key = file_has_older_name && !parameters_.find(key->name) ? key->older_name : key->name;
  parameters_.set(parameter);
}

void ParFile::check(const Parameter& parameter) const {
  const ParKey* key = find_par_key(parameter.key);
  const std::string where = parameter.value.where();
  if (!key) {
    refuse_if_misspelt(parameter);
    warn_(fmt::format("{}: ignored the unknown key {}", where, parameter.key));
  } else if (key->role == KeyRole::unwritten_output && parameter.logical()) {
    warn_(fmt::format("{}: {} is on, but that output is not written", where, parameter.key));
  } else if (key->role == KeyRole::refused && !key->value.empty() && !has_value(parameter, key->value)) {
    parameter.value.fail(
        fmt::format("{0} = {1}: {2} are not supported; to run without them, use --set {0}={3}{4}",
                    parameter.key, parameter.value.text(), key->feature, key->value, key->and_also));
  }
}

/// Otherwise the key that was meant would take its default.
void ParFile::refuse_if_misspelt(const Parameter& unknown) const {
  for (const ParKey& key : par_keys()) {
    const bool matters = key.role == KeyRole::supported || key.role == KeyRole::refused;
    if (!matters || parameters_.find(key.name) ||
        !is_one_slip_apart(to_upper(unknown.key), to_upper(key.name)))
      continue;
    unknown.value.fail(
        fmt::format("{} is not a key, and {} is missing; correct the spelling", unknown.key, key.name));
  }
}

const Parameter& ParFile::operator[](std::string_view key) {
  const ParKey& known = *find_par_key(key);
  if (!parameters_.find(key)) {
    if (!known.older_name.empty() && parameters_.find(known.older_name)) return parameters_[known.older_name];
    if (!known.value.empty()) {
      const std::string assignment = fmt::format("{} = {}", key, known.value);
      parameters_.set(parameters_.parse(parameters_.file_name(), assignment));
      defaults_ += (defaults_.empty() ? "" : ", ") + assignment;
    }
  }
  return parameters_[key];
}

const Parameter* ParFile::find_enabled(std::string_view key) const {
  const ParKey& known = *find_par_key(key);
  const Parameter* parameter = parameters_.find(key);
  if (!parameter && !known.older_name.empty()) parameter = parameters_.find(known.older_name);
  return parameter && parameter->logical() ? parameter : nullptr;
}

AttenuationSettings ParFile::attenuation() {
  ParFile& file = *this;
  if (!file["ATTENUATION"].logical()) return {};
  if (const Parameter* olsen = find_enabled("USE_OLSEN_ATTENUATION"))
    olsen->value.fail("USE_OLSEN_ATTENUATION is not supported; turn it off and give Q in the materials");

  AttenuationSettings result{.enabled = true,
                             .reference_frequency = file["ATTENUATION_f0_REFERENCE"].positive(),
                             .automatic_band = file["COMPUTE_FREQ_BAND_AUTOMATIC"].logical(),
                             .speeds_are_unrelaxed = find_enabled("ANISOTROPY") != nullptr};
  if (result.automatic_band) return result;
  result.shortest_period = file["MIN_ATTENUATION_PERIOD"].positive();
  result.longest_period = file["MAX_ATTENUATION_PERIOD"].positive();
  if (result.longest_period <= result.shortest_period)
    file["MAX_ATTENUATION_PERIOD"].value.fail("MAX_ATTENUATION_PERIOD must be above MIN_ATTENUATION_PERIOD");
  return result;
}

void ParFile::read_scheme(Settings& settings) {
  for (const char* name : {"USE_LDDRK", "LTS_MODE"}) {
    const Parameter* key = find_enabled(name);
    if (key == nullptr) continue;
    settings.may_divide_steps = true;
    warn_(fmt::format(
        "{}: {} is on, but the run takes Newmark's steps of second order, of one length in the whole mesh",
        key->value.where(), name));
  }
  if (find_enabled("USE_LDDRK") && find_enabled("INCREASE_CFL_FOR_LDDRK"))
    settings.dt *= (*this)["RATIO_BY_WHICH_TO_INCREASE_IT"].positive();
}

Settings ParFile::settings() {
  ParFile& file = *this;
  Settings result{.steps = file["NSTEP"].integer(1, step_limit),
                  .dt = file["DT"].positive(),
                  .attenuation = attenuation(),
                  .stacey = file["STACEY_ABSORBING_CONDITIONS"].logical(),
                  .free_bottom = file["BOTTOM_FREE_SURFACE"].logical(),
                  .pressure_trick = file["USE_TRICK_FOR_BETTER_PRESSURE"].logical(),
                  .sample_stride = file["NTSTEP_BETWEEN_OUTPUT_SAMPLE"].integer(1, step_limit),
                  .quantities = {},
                  .geographic = !file["SUPPRESS_UTM_PROJECTION"].logical()};
  read_scheme(result);
  if (imaging().noise_step > 0) result.steps = 2 * result.steps - 1;
  result.absorbing_top = result.stacey && file["STACEY_INSTEAD_OF_FREE_SURFACE"].logical();
  if (const Parameter* layers = find_enabled("PML_CONDITIONS")) {
    if (result.stacey)
      layers->value.fail("PML_CONDITIONS and STACEY_ABSORBING_CONDITIONS are both on; turn one off");
    result.layer_frequency = file["f0_FOR_PML"].positive();
  }

  for (const Quantity quantity : all_quantities)
    if (file["SAVE_SEISMOGRAMS_" + to_upper(name_of(quantity))].logical())
      result.quantities.push_back(quantity);
  if (result.quantities.empty()) {
    file["SAVE_SEISMOGRAMS_DISPLACEMENT"].value.fail(
        "every SAVE_SEISMOGRAMS_ key is off, so nothing would be recorded; turn one on");
  }
  if (result.pressure_trick && result.quantities != std::vector{Quantity::pressure}) {
    file["USE_TRICK_FOR_BETTER_PRESSURE"].value.fail(
        "USE_TRICK_FOR_BETTER_PRESSURE gives pressure only; turn off either it or the other "
        "SAVE_SEISMOGRAMS_ keys");
  }
  return result;
}

SnapshotSettings ParFile::snapshots() {
  ParFile& file = *this;
  SnapshotSettings result{.mesh = file["SAVE_MESH_FILES"].logical(),
                          .surface = file["MOVIE_SURFACE"].logical(),
                          .volume = file["MOVIE_VOLUME"].logical()};
  if (!result.has_frames()) return result;
  result.stride = file["NTSTEP_BETWEEN_FRAMES"].integer(1, step_limit);
  result.quantity = file["SAVE_DISPLACEMENT"].logical() ? Quantity::displacement : Quantity::velocity;
  return result;
}

ImagingSettings ParFile::imaging() {
  ParFile& file = *this;
  const Parameter& type = file["SIMULATION_TYPE"];
  const Parameter& noise = file["NOISE_TOMOGRAPHY"];
  ImagingSettings result{.adjoint = type.integer(1, 3) == 3,
                         .adjoint_alone = type.integer() == 2,
                         .noise_step = static_cast<int>(noise.integer(0, 3)),
                         .model_by_point = to_upper(file["MODEL"].word()) == "GLL",
                         .local_path = file["LOCAL_PATH"].value.text()};
  if (result.noise_step > 0 && type.integer() != (result.noise_step == 3 ? 3 : 1)) {
    noise.value.fail(fmt::format("NOISE_TOMOGRAPHY = {} needs SIMULATION_TYPE = {}", result.noise_step,
                                 result.noise_step == 3 ? 3 : 1));
  }
  const Parameter& stride = file["NTSTEP_BETWEEN_OUTPUT_SAMPLE"];
  if ((result.adjoint || result.noise_step > 0) && stride.integer() != 1)
    stride.value.fail(stride.key + " must be 1 in adjoint and noise runs");
  return result;
}

OutputSettings ParFile::outputs(const Settings& settings) {
  const auto is_written = [&](std::string_view name, bool is_possible, std::string_view condition) {
    const Parameter* key = find_enabled(name);
    if (key && !is_possible)
      warn_(fmt::format("{}: {} is on, but that output is written only {}", key->value.where(), name,
                        condition));
    return key && is_possible;
  };
  const ImagingSettings kind = imaging();
  const bool has_displacement = settings.quantities.front() == Quantity::displacement;
  const Parameter* previews = parameters_.find("NTSTEP_BETWEEN_OUTPUT_SEISMOS");
  const bool has_energy = is_written("OUTPUT_ENERGY", !settings.pressure_trick && !kind.adjoint,
                                     "without USE_TRICK_FOR_BETTER_PRESSURE, and not in a run for kernels");
  return {.time_functions = is_written(
              "PRINT_SOURCE_TIME_FUNCTION",
              kind.noise_step < 2 && !find_enabled("COUPLE_WITH_INJECTION_TECHNIQUE"), "for point sources"),
          .seismic_unix = is_written("SU_FORMAT", settings.steps <= INT16_MAX * settings.sample_stride,
                                     "for up to 32767 samples"),
          .strain =
              is_written("SAVE_SEISMOGRAMS_STRAIN", has_displacement && !kind.adjoint && kind.noise_step == 0,
                         "with SAVE_SEISMOGRAMS_DISPLACEMENT, and not in a run for kernels or noise"),
          .preview_stride = previews ? std::max<std::int64_t>(previews->integer(), 0) : 0,
          .energy_stride = has_energy ? (*this)["NTSTEP_BETWEEN_OUTPUT_ENERGY"].integer(1, step_limit) : 0,
          .hessian = find_enabled("APPROXIMATE_HESS_KL") != nullptr};
}

void ParFile::report_defaults() const {
  if (!defaults_.empty())
    warn_(fmt::format("{}: took missing keys as {}", parameters_.file_name(), defaults_));
}

}  // namespace sennit::sem
