#include <fmt/core.h>

#include "sem/case/plane_wave.hpp"
#include "sem/case/sources.hpp"
#include "sem/case/stations.hpp"
#include "sem/division/division.hpp"
#include "sem/mesh_input/mesh_files.hpp"

namespace sennit::sem {
namespace {

namespace fs = std::filesystem;

void check_folder(const fs::path& folder) {
  if (!TextFile::exists(folder / "DATA/Par_file")) {
    throw std::runtime_error(
        fmt::format("'{}' has no DATA/Par_file; {}", folder.string(),
                    fs::exists(folder / "Par_file")
                        ? "give the folder that holds DATA, not DATA itself"
                        : "give the folder that holds DATA, or make one with 'sennit sem init'"));
  }
  if (const fs::path faults = folder / "DATA/Par_file_faults"; fs::exists(faults)) {
    throw std::runtime_error(
        faults.string() + ": fault rupture is not supported; move this file away to run with point sources");
  }
  if (const fs::path gravity = folder / "DATA/gravity_stations"; fs::exists(gravity)) {
    throw std::runtime_error(
        gravity.string() + ": changes of gravity are not computed; move this file away to run without them");
  }
}

fs::path find_mesh(const fs::path& folder) {
  for (const char* name : {"MESH", "MESH-default", "DATA/meshfem3D_files"})
    if (holds_mesh(folder / name)) return folder / name;
  throw std::runtime_error(
      fmt::format("'{}' has no mesh in MESH, MESH-default or DATA/meshfem3D_files; name one with --mesh",
                  folder.string()));
}

MeshContext mesh_context(const fs::path& folder, ParFile& par_file, const Warn& warn) {
  const Parameter& model = par_file["MODEL"];
  const std::string name = to_upper(model.word());
  if (name != "DEFAULT" && name != "TOMO" && name != "GLL")
    model.value.fail(fmt::format("MODEL = {} is not supported; use default, tomo or gll", model.word()));
  const bool has_layers = par_file.find_enabled("PML_CONDITIONS") != nullptr;
  return {.tomography_folder = folder / par_file["TOMOGRAPHY_PATH"].value.text(),
          .tomography_everywhere = name == "TOMO",
          .anisotropy = par_file.find_enabled("ANISOTROPY") != nullptr,
          .layers = {.sides = has_layers,
                     .bottom = has_layers && !par_file["BOTTOM_FREE_SURFACE"].logical(),
                     .top = has_layers && par_file["PML_INSTEAD_OF_FREE_SURFACE"].logical()},
          .warn = warn};
}

/// SPECFEM3D adds the mass of an ocean only where a solid's top lies more than 10 m below sea level.
void check_ocean_load(const Parameter& key, const Mesh& mesh, const Warn& warn) {
  constexpr double shallowest_ocean = 10;
  for (const Face face : mesh.top_faces) {
    if (mesh.material_of(face.element).medium == Medium::fluid) continue;
    for (const std::int32_t node : mesh.corners_of(face)) {
      if (mesh.nodes[node][2] >= -shallowest_ocean) continue;
      key.value.fail(
          fmt::format("{} is not supported, and would matter here, as the top reaches z = {:g}; "
                      "turn it off, or mesh the water as an acoustic layer",
                      key.key, mesh.nodes[node][2]));
    }
  }
  mesh.ranks->meet();
  warn(fmt::format("{}: {} has no effect, as no solid surface is below sea level", key.value.where(),
                   key.key));
}

void check_absorbing_faces(const Case& simulation, ParFile& par_file) {
  if (!simulation.settings.stacey) return;
  constexpr std::string_view way_out =
      "name the physical surfaces xmin, xmax, ymin, ymax, bottom and top of a Gmsh mesh, or list the faces "
      "of an "
      "external one in its absorbing_surface_file_*";
  const Parameter& stacey = par_file["STACEY_ABSORBING_CONDITIONS"];
  const Mesh& mesh = simulation.mesh;
  if (count_faces(mesh, simulation.absorbing_faces()) == 0)
    stacey.value.fail(fmt::format("{} is on, but no face of the mesh absorbs; {}", stacey.key, way_out));
  if (simulation.settings.absorbing_top && count_faces(mesh, mesh.top_faces) == 0) {
    par_file["STACEY_INSTEAD_OF_FREE_SURFACE"].value.fail(
        fmt::format("STACEY_INSTEAD_OF_FREE_SURFACE is on, but the mesh has no top faces; {}", way_out));
  }
}

void check_absorbing_layers(const Parameter& key, const LayerSides& wanted, const Mesh& mesh) {
  if (!mesh.interior) {
    key.value.fail(
        "PML_CONDITIONS is on, but the mesh has no absorbing layers; set THICKNESS_OF_X_PML, _Y_ and _Z_ in "
        "a "
        "Mesh_Par_file, list their elements in an external mesh's absorbing_cpml_file, or use --set "
        "PML_CONDITIONS=.false. --set STACEY_ABSORBING_CONDITIONS=.true.");
  }
  const auto [low, high] = mesh.interior.value_or(Bounds{});
  for (int axis = 0; axis < 3; ++axis) {
    if (high[axis] - low[axis] > 0.01 * (bounds_of(mesh).high - bounds_of(mesh).low)[axis]) continue;
    key.value.fail(fmt::format("the absorbing layers leave no room between them along {}; make them thinner",
                               "xyz"[axis]));
  }
  if (wanted.top && std::isinf(high[2]))
    key.value.fail("PML_INSTEAD_OF_FREE_SURFACE is on, but the mesh has no absorbing layer at its top");
}

void check_anisotropy(const Parameter& key, const Case& simulation, const Warn& warn) {
  if (!has_anisotropy(simulation.mesh)) {
    warn(fmt::format("{}: no material is anisotropic, so ANISOTROPY {}", key.value.where(),
                     simulation.settings.attenuation.enabled
                         ? "only makes the given speeds hold at infinite frequency, as in SPECFEM3D"
                         : "has no effect"));
  } else if (simulation.imaging.model_by_point) {
    key.value.fail("MODEL = gll has no elastic constants, and cannot stand for an anisotropic material");
  }
}

void check_injection_type(ParFile& par_file) {
  const Parameter& type = par_file["INJECTION_TECHNIQUE_TYPE"];
  if (type.integer() != 3)
    type.value.fail(
        "wavefields from DSM or AxiSEM are not supported; only type 3, a plane wave (FK), can be injected");
}

void check_injection(const Parameter& key, const Case& simulation) {
  if (!simulation.settings.stacey)
    key.value.fail("a plane wave comes in through Stacey's faces; turn STACEY_ABSORBING_CONDITIONS on");
  if (simulation.imaging.noise_step > 0 || simulation.imaging.adjoint_alone)
    key.value.fail("a plane wave cannot be the source of a noise run or of SIMULATION_TYPE = 2; turn " +
                   key.key + " off");
  for (const Face face : simulation.absorbing_faces()) {
    const Material& material = simulation.mesh.material_of(face.element);
    if (material.medium == Medium::fluid || material.stiffness)
      key.value.fail(
          "a plane wave can come in only through isotropic solids, but other elements have absorbing faces");
  }
}

void read_event(const fs::path& folder, const LoadOptions& options, ParFile& par_file, Case& simulation) {
  const Parameter& vertical_is_z = par_file["USE_SOURCES_RECEIVERS_Z"];
  if (!vertical_is_z.logical() && count_faces(simulation.mesh, simulation.mesh.top_faces) == 0)
    vertical_is_z.value.fail("the mesh has no top faces to measure depths from; add them, or turn on " +
                             vertical_is_z.key);
  const Geography geography{.projection = simulation.settings.geographic
                                              ? utm_projection(par_file["UTM_PROJECTION_ZONE"])
                                              : Projection(),
                            .bounds = bounds_of(simulation.mesh),
                            .vertical_is_z = vertical_is_z.logical()};
  simulation.sources.clear();
  simulation.origin_time.reset();
  read_sources(folder, options.event, par_file, geography, options.warn, simulation);
  const bool is_adjoint = simulation.imaging.adjoint || simulation.imaging.adjoint_alone;
  const char* stations = is_adjoint ? "DATA/STATIONS_ADJOINT" : "DATA/STATIONS";
  const fs::path own = options.event / "STATIONS";
  const bool has_own = !options.event.empty() && TextFile::exists(own);
  simulation.stations = read_stations(has_own ? own : folder / stations, geography, options.warn);
}

}  // namespace

Case load_case(const fs::path& folder, const LoadOptions& options) {
  check_folder(folder);
  ParFile par_file(folder / "DATA/Par_file", options);
  Case simulation{
      .settings = par_file.settings(), .snapshots = par_file.snapshots(), .imaging = par_file.imaging()};
  simulation.outputs = par_file.outputs(simulation.settings);
  const Parameter* injection = par_file.find_enabled("COUPLE_WITH_INJECTION_TECHNIQUE");
  if (injection != nullptr) check_injection_type(par_file);

  MeshContext context = mesh_context(folder, par_file, options.warn);
  if (!options.whole_mesh) context.ranks = options.ranks;
  const fs::path mesh_path = options.mesh.empty() ? find_mesh(folder) : options.mesh;
  simulation.mesh = read_mesh(mesh_path, context);
  divide_mesh(simulation.mesh, *options.ranks,
              simulation.settings.attenuation.enabled ? Lossy::by_q : Lossy::none);
  if (simulation.mesh.excerpt && holds_external_mesh(mesh_path))
    check_missing_files(mesh_path, simulation.mesh);
  if (const Parameter* key = par_file.find_enabled("ANISOTROPY"))
    check_anisotropy(*key, simulation, options.warn);
  if (const Parameter* key = par_file.find_enabled("PML_CONDITIONS"))
    check_absorbing_layers(*key, context.layers, simulation.mesh);
  if (const Parameter* key = par_file.find_enabled("APPROXIMATE_OCEAN_LOAD"))
    check_ocean_load(*key, simulation.mesh, options.warn);
  check_absorbing_faces(simulation, par_file);
  if (injection != nullptr) {
    check_injection(*injection, simulation);
    simulation.plane_wave =
        read_plane_wave(folder / par_file["FKMODEL_FILE"].value.text(), simulation, options.warn);
  }

  read_event(folder, options, par_file, simulation);
  par_file.report_defaults();
  return simulation;
}

void load_event(const fs::path& folder, const LoadOptions& options, Case& simulation) {
  ParFile par_file(folder / "DATA/Par_file", {.overrides = options.overrides});  // It has given its warnings.
  read_event(folder, options, par_file, simulation);
}

}  // namespace sennit::sem
