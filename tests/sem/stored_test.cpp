// Files that an earlier build wrote must still open. If this fails, undo the change or raise the version.

#include <doctest/doctest.h>

#include "command.hpp"
#include "sem/imaging/noise.hpp"
#include "sem/output/checkpoint.hpp"
#include "sem/solver/packed_state.hpp"
#include "sem/solver/solver.hpp"
#include "sennit/device.hpp"

using namespace sennit::sem;

namespace {

const std::filesystem::path version_1 = SENNIT_SOURCE_DIR "/tests/sem/version1";

/// Water over attenuating rock, or without `flooded` two elements of the rock.
Case stored_case(bool flooded) {
  const Material rock{Medium::solid, {.density = 2500, .vp = 5000, .vs = 3000, .q_kappa = 80, .q_mu = 40}};
  Case simulation{.settings = {.steps = 9,
                               .dt = 0.02,
                               .attenuation = {.enabled = true},
                               .stacey = true,
                               .quantities = {Quantity::velocity, Quantity::pressure}},
                  .mesh = box_mesh({1, 1, 2}, {{}, {1000, 1000, 2000}}, rock),
                  .sources = {{.position = {300, 400, 700},
                               .kind = SourceKind::force,
                               .force = 1e12,
                               .direction = {0, 0, 1},
                               .time_function = TimeFunction::sampled,
                               .samples = {1, 2, -1}}},
                  .stations = {{"XX", "TOP", {600, 500, 1250}}}};
  simulation.mesh.materials.push_back({Medium::fluid, {.density = 1000, .vp = 1500}});
  simulation.mesh.element_material[1] = flooded ? 1 : 0;
  return simulation;
}

}  // namespace

TEST_CASE("a checkpoint of version 1 resumes") {
  const Case simulation = stored_case(true);
  const sennit::Device device = sennit::Device::open("serial");
  Solver whole(device, simulation, {.order = 2});
  whole.advance(9);
  Solver resumed(device, simulation, {.order = 2, .memory = Memory::in_every_solid});
  const auto packed =
      read_state(checkpoint_state, version_1 / "checkpoint.bin", fingerprint_of(simulation, 2, false));
  resumed.restore(unpack_state(simulation, resumed.survey(), {}, packed, 1, {}), 1);
  CHECK(resumed.steps_done() == 5);
  resumed.advance(9);
  const std::vector<double> pressure = resumed.seismograms().back().samples;
  REQUIRE(pressure.size() == 9);
  for (const int step : {4, 8})
    CHECK(pressure[step] / whole.seismograms().back().samples[step] == doctest::Approx(1).epsilon(1e-4));
}

TEST_CASE(
    "an implosion in a fluid is the opposite of an explosion, except by the rules that version 1 resumes "
    "with") {
  Case simulation = stored_case(true);
  const sennit::Device device = sennit::Device::open("serial");
  const auto pressure_from = [&](double moment, Locate locate) {
    Source& source = simulation.sources[0];
    source.position.vertical = 1400;
    source.kind = SourceKind::moment;
    source.moment = {{{moment, 0, 0}, {0, moment, 0}, {0, 0, moment}}};
    Solver solver(device, simulation, {.order = 2, .locate = locate});
    solver.advance(9);
    return solver.seismograms().back().samples.back();
  };
  const double explosion = pressure_from(1e12, Locate::exact);
  REQUIRE(explosion != 0);
  CHECK(pressure_from(-1e12, Locate::exact) == -explosion);
  CHECK(pressure_from(-1e12, Locate::specfem) == pressure_from(1e12, Locate::specfem));
}

TEST_CASE("a run on a slope resumes from each version with the positions that it was made with") {
  using namespace sennit::test;
  const std::filesystem::path slope = SENNIT_SOURCE_DIR "/tests/sem/slope";
  const Scratch scratch;
  const auto run_to = [&](const std::string& name, const Words& more) {
    return sem_command({"run", slope, "--device", "serial", "--order", "2", "--out", scratch.path() / name},
                       more);
  };
  const auto comparison = [&](const std::string& name, const std::string& reference) {
    return sem_command({"compare", scratch.path() / name, scratch.path() / reference, "--tolerance", "1e-4"});
  };
  for (const std::string rules : {"exact", "specfem"}) succeed(run_to(rules, {"--locate", rules}));
  check_failure(comparison("exact", "specfem"), {"above the tolerance"});
  for (const std::string version : {"1", "2", "3", "4"}) {
    scratch.write(version + "/checkpoint.bin", read_file(slope / ("checkpoint_version" + version + ".bin")));
    const std::string rules = version == "1" ? "specfem" : "exact";
    check_failure(run_to(version, {"--resume", "--locate", version == "1" ? "exact" : "specfem"}),
                  {"--locate " + rules});
    CHECK(holds(succeed(run_to(version, {"--resume", "--stop-after", "45"})).output, "after step 35"));
    CHECK(holds(succeed(run_to(version, {"--resume"})).output, "after step 45"));
    succeed(comparison(version, rules));
  }
}

TEST_CASE("a checkpoint of version 1 in which a Q of 9999 had memory variables resumes with them") {
  using namespace sennit::test;
  const Scratch scratch;
  const std::filesystem::path slope = scratch.path() / "slope";
  copy(SENNIT_SOURCE_DIR "/tests/sem/slope", slope, std::filesystem::copy_options::recursive);
  const auto run_to = [&](const std::string& name, const Words& more) {
    return succeed(sem_command({"run", slope, "--device", "serial", "--order", "2", "--locate", "specfem",
                                "--set", "ATTENUATION=T", "--set", "ATTENUATION_f0_REFERENCE=1", "--out",
                                scratch.path() / name, "--resume"},
                               more))
        .output;
  };
  scratch.write("old/checkpoint.bin", read_file(slope / "checkpoint_version1_attenuating.bin"));
  CHECK(holds(run_to("old", {"--stop-after", "45"}), "after step 35"));
  run_to("new", {"--stop-after", "45"});
  CHECK(file_size(scratch.path() / "new/checkpoint.bin") < file_size(scratch.path() / "old/checkpoint.bin"));
  for (const char* name : {"old", "new"}) CHECK(holds(run_to(name, {}), "after step 45"));

  std::string mesh = read_file(slope / "DATA/meshfem3D_files/Mesh_Par_file");
  mesh.replace(mesh.find("9999 0 2"), 1, "8");
  scratch.write("slope/DATA/meshfem3D_files/Mesh_Par_file", mesh);
  run_to("lossy", {});
  succeed(
      sem_command({"compare", scratch.path() / "old", scratch.path() / "lossy", "--tolerance", same_method}));
}

TEST_CASE("a noise surface of each version drives step 2") {
  // In those files the first point of the top rises by a metre in each step.
  for (const std::filesystem::path& folder : {version_1, version_1.parent_path() / "version2"}) {
    Case simulation = stored_case(false);
    simulation.imaging.noise_step = 2;
    const NoiseStep step(simulation, 2, {}, folder);
    CHECK(step.main_station() == Point{600, 500, 1250});
    REQUIRE(simulation.sources.size() == 9);
    CHECK(simulation.sources[0].position.x == 0);
    CHECK(simulation.sources[0].samples == std::vector<double>{8, 7, 6, 5, 4, 3, 2, 1, 0});
    CHECK(simulation.sources[1].samples == std::vector<double>(9));
  }
}
