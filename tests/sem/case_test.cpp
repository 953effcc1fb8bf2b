#include <fmt/core.h>

#include <cmath>
#include <set>

#include "example.hpp"
#include "sem/case/par_keys.hpp"
#include "sem/mesh/projection.hpp"
#include "sem/output/checkpoint.hpp"

using namespace sennit::sem;
using namespace sennit::test;
using doctest::Approx;

namespace {

std::string force(int type, const std::string& more = "", double shift = 0) {
  return fmt::format(
      "FORCE 001\ntime shift: {}\nf0: 0.9\nlat: 3000\nlon: 2000\ndepth: 1.5\nstf: {}\nfactor: 1.d13\nE: "
      "3\nN: 0\nZ_UP: -4\n{}",
      shift, type, more);
}

/// The words in backquotes under a heading of the input manual, leaving out values and paths.
std::set<std::string> documented_keys(const std::string& heading) {
  const std::string page = read_file(SENNIT_SOURCE_DIR "/docs/sem-input.md");
  const std::size_t first = page.find(heading);
  REQUIRE(first != page.npos);
  const std::string section = page.substr(first, page.find("\n#", first) - first);
  std::set<std::string> keys;
  for (auto open = section.find('`'); open != section.npos;) {
    const auto close = section.find('`', open + 1);
    const std::string word = section.substr(open + 1, close - open - 1);
    if (find_par_key(word)) keys.insert(word);
    open = section.find('`', close + 1);
  }
  return keys;
}

}  // namespace

TEST_CASE_FIXTURE(Example, "the example loads without a warning") {
  const Case example = load();
  CHECK(warnings == "");
  CHECK(example.settings.steps == 600);
  CHECK(example.settings.dt == 0.015);
  CHECK(example.settings.quantities == std::vector{Quantity::displacement, Quantity::velocity});
  CHECK(example.origin_time == 946684800.0);
  REQUIRE(example.stations.size() == 8);
  CHECK(example.stations[1].position.x == 4400);
  CHECK(example.stations[1].position.y == 4050);

  const Source& source = example.sources.at(0);
  CHECK(source.position.vertical == Approx(2300));
  const std::array<Point, 3> expected{{{-0.4, 1.0, 0.5}, {1.0, -0.2, -0.3}, {0.5, -0.3, 0.6}}};
  for (int i = 0; i < 9; ++i) CHECK(source.moment[i / 3][i % 3] == Approx(1e15 * expected[i / 3][i % 3]));
}

TEST_CASE_FIXTURE(Example, "files as people save them give the same case") {
  const auto clean = fingerprint_of(load(), 4, false);
  edit("Par_file", "0.015", "+1.5D-2# seconds");
  edit("Par_file", ".true.", ".TRUE.");
  edit("Par_file", ".false.", "False ! off");
  edit("Par_file", "NSTEP", "nstep");
  edit("CMTSOLUTION", "e22", "d+22");
  edit("STATIONS", " ", ",");
  for (const std::string name : {"Par_file", "CMTSOLUTION", "STATIONS", "meshfem3D_files/Mesh_Par_file",
                                 "meshfem3D_files/interfaces.dat", "meshfem3D_files/surface.dat"}) {
    edit(name, "\n", " \r\n\r\n");
    edit(name, " ", "\t");
    write("DATA/" + name, "\xEF\xBB\xBF" + read_file(path() / "DATA" / name));
  }
  CHECK(fingerprint_of(load(), 4, false) == clean);
  CHECK(warnings == "");
}

TEST_CASE_FIXTURE(Example, "a Par_file of another release loads, and what was assumed is said") {
  write("DATA/Par_file",
        "NSTEP = 10\nDT = 1.d-2\nABSORBING_CONDITIONS = .true.\nNEW_KEY = 3\nDT = 5\nsubsamp_seismos = 2\n");
  const Settings settings = load().settings;
  CHECK(settings.stacey);
  CHECK(settings.dt == 0.01);
  CHECK(settings.sample_stride == 2);
  CHECK(holds(warnings, "Par_file:4: ignored the unknown key NEW_KEY"));
  CHECK(holds(warnings, "Par_file:5: DT is set again"));
  CHECK(holds(warnings, "ATTENUATION = .false."));
  CHECK_FALSE(load({"stacey_absorbing_conditions=F"}).settings.stacey);
  check_refused({"Par_file", "ATTENUATION_f0_REFERENCE is missing"}, {"ATTENUATION=.true."});
}

TEST_CASE("errors give the file and the line") {
  struct Mistake {
    const char *file, *from, *to, *place, *cause;
  };
  for (const auto& [file, from, to, place, cause] : std::initializer_list<Mistake>{
           {"Par_file", "0.015", "0,015", "Par_file:6:", "decimals with a point"},
           {"Par_file", "0.015", "nan", "Par_file:6:", "DT must be a number"},
           {"Par_file", "0.015", "-1", "Par_file:6:", "DT must be positive"},
           {"Par_file", "= 600", "= 600.5", "Par_file:5:", "whole number"},
           {"Par_file", "= 600", "= 6 000", "Par_file:5:", "unexpected '000'"},
           {"Par_file", "= 600", "600", "Par_file", "NSTEP is missing"},
           {"Par_file", "ATTENUATION                     =", "ATTENUATION", "Par_file:17:", "expected '='"},
           {"Par_file", "= .true.", "= yes", "Par_file:22:", ".true. or .false."},
           {"CMTSOLUTION", "Mtp:           -1.0e22\n", "", "CMTSOLUTION:12:", "ends before Mtp"},
           {"CMTSOLUTION", "2400.0\n", "-1\n", "CMTSOLUTION:5:", "source 1 is outside the mesh"},
           {"STATIONS", "4050.0", "4050,0", "STATIONS:2:", "the latitude must be a number"},
           {"STATIONS", "S3 EX", "S3", "STATIONS:3:", "found 5 columns"},
           {"STATIONS", "S3", "S1", "STATIONS:3:", "also at"},
           {"STATIONS", "S3", "a/b", "STATIONS:3:", "no '/'"},
           {"meshfem3D_files/Mesh_Par_file", "3000  1600", "1600  3000",
            "Mesh_Par_file:20:", "vp comes before vs"},
           {"meshfem3D_files/Mesh_Par_file", "40   0           2", "40 0 3",
            "Mesh_Par_file:20:", "poroelasticity"},
           {"meshfem3D_files/Mesh_Par_file", "5 5  3", "5 5  4",
            "Mesh_Par_file:26:", "material 4 is not defined"},
           {"meshfem3D_files/Mesh_Par_file", "1 4  1", "1 3  1",
            "Mesh_Par_file:22:", "no region covers cell 1 1 4"},
           {"meshfem3D_files/Mesh_Par_file", "= 12\n", "= 9999999\n",
            "Mesh_Par_file:11:", "more than the limit"},
           {"meshfem3D_files/Mesh_Par_file", "= 5.0", "= 0.5", "bedrock.dat:", "not above the bottom"},
           {"meshfem3D_files/interfaces.dat", "7 5", "7 6", "bedrock.dat:35:", "7 x 6 heights"}}) {
    Example example;
    example.edit(file, from, to);
    example.check_refused({place, cause});
  }
}

TEST_CASE_FIXTURE(Example, "physics that is not supported is refused by name") {
  for (const ParKey& key : par_keys()) {
    if (key.role != KeyRole::refused || key.value.empty()) continue;
    check_refused({key.name, "not supported"},
                  {fmt::format("{}={}", key.name, key.value == ".false." ? "T" : "3")});
    CHECK_NOTHROW(load({fmt::format("{}={}", key.name, key.value)}));
  }
  check_refused({"needs SIMULATION_TYPE = 1"}, {"SIMULATION_TYPE=2", "NOISE_TOMOGRAPHY=1"});
  check_refused({"needs SIMULATION_TYPE = 3"}, {"NOISE_TOMOGRAPHY=3"});
  check_refused({"MODEL = 1d_prem"}, {"MODEL=1d_prem"});
  check_refused({"USE_OLSEN_ATTENUATION"}, {"ATTENUATION=T", "USE_OLSEN_ATTENUATION=T"});
  check_refused({"--set NSTPE=3", "not a Par_file key"}, {"NSTPE=3"});

  load({"ANISOTROPY=T", "APPROXIMATE_OCEAN_LOAD=T", "ASDF_FORMAT=T"});
  for (const char* part : {"ANISOTROPY has no effect", "OCEAN_LOAD has no effect", "ASDF_FORMAT is on"})
    CHECK(holds(warnings, part));
  edit("meshfem3D_files/Mesh_Par_file", "40   0", "40   1");
  check_refused({"Mesh_Par_file:20:", "anisotropy flag 1 is not supported"}, {"ANISOTROPY=T"});
  edit("meshfem3D_files/surface.dat", "\n0\n", "\n-50\n");
  check_refused({"APPROXIMATE_OCEAN_LOAD is not supported", "z = -"}, {"APPROXIMATE_OCEAN_LOAD=T"});
  write("DATA/gravity_stations", "1\n");
  check_refused({"gravity_stations", "not computed"});
  write("DATA/Par_file_faults", "1\n");
  check_refused({"fault rupture"});
}

TEST_CASE("a misspelt key does not leave the right one to its default") {
  for (const char* slip : {"ATENUATION", "ATTENNUATION", "ATTENUATOIN", "attenuasion"}) {
    Example example;
    example.write("DATA/Par_file", fmt::format("NSTEP = 10\nDT = 0.01\n{} = .true.\n", slip));
    example.check_refused({"Par_file:3:", slip, "ATTENUATION is missing"});
  }
}

TEST_CASE("the manual lists every key in its class") {
  std::set<std::string> supported, without_effect, refused;
  for (const ParKey& key : par_keys()) {
    auto& keys = key.role == KeyRole::supported ? supported
                 : key.role == KeyRole::refused ? refused
                                                : without_effect;
    keys.emplace(key.name);
    if (!key.older_name.empty()) keys.emplace(key.older_name);
  }
  CHECK(documented_keys("### Supported") == supported);
  CHECK(documented_keys("### Without effect") == without_effect);
  CHECK(documented_keys("### Refused") == refused);
}

TEST_CASE_FIXTURE(Example, "each dropped station is named, with a hint if its coordinates are swapped") {
  append("STATIONS", "FAR EX 1e6 1e6 0 0\nSWAP EX 11000 500 0 0\nEDGE EX 8000 12000 0 25\n");
  const Case example = load();
  CHECK(example.stations.size() == 9);
  CHECK(example.stations.back().position.vertical == 25);
  CHECK(
      holds(warnings, "STATIONS:9: dropped station EX.FAR, which is outside the mesh: it is at x = 1000000"));
  CHECK(holds(warnings,
              "STATIONS:10: dropped station EX.SWAP, which is outside the mesh, but would be inside"));
}

TEST_CASE_FIXTURE(Example, "forces and their time functions") {
  write("DATA/FORCESOLUTION", force(0) + force(1) + force(2));
  const auto sources = load({"USE_FORCE_POINT_SOURCE=T", "USE_SOURCES_RECEIVERS_Z=T"}).sources;
  REQUIRE(sources.size() == 3);
  CHECK(sources[0].time_function == TimeFunction::gaussian);
  CHECK(sources[1].frequency == 0.9);
  CHECK(sources[2].time_function == TimeFunction::step);
  CHECK(sources[2].force == 1e13);
  CHECK(sources[2].direction == Point{0.6, 0, -0.8});
  CHECK(sources[2].position.vertical == 1.5);
  CHECK_FALSE(sources[2].position.is_depth);

  write("DATA/FORCESOLUTION", force(5));
  check_refused({"FORCESOLUTION:7:", "function 5 is not supported"}, {"USE_FORCE_POINT_SOURCE=T"});
}

TEST_CASE_FIXTURE(Example, "time functions from files") {
  write("DATA/stf.txt", "# values\n1\n2.d0\n3\n4\n");
  const std::array<float, 3> values{5, 6, 7};
  const std::string marker("\x0c\0\0\0", 4);
  write("DATA/stf.bin", marker + std::string(reinterpret_cast<const char*>(values.data()), 12) + marker);
  write("DATA/FORCESOLUTION",
        force(0, "DATA/stf.txt\n") + force(0, "Reuse\n", 0.015) + force(0, "DATA/stf.bin\n"));
  const auto sources = load({"USE_FORCE_POINT_SOURCE=T", "USE_EXTERNAL_SOURCE_FILE=T", "NSTEP=3"}).sources;
  CHECK(sources.at(0).samples == std::vector<double>{1, 2, 3});
  CHECK(sources.at(1).samples == std::vector<double>{0, 1, 2});
  CHECK(sources.at(2).samples == std::vector<double>{5, 6, 7});
  check_refused({"FORCESOLUTION:12:", "4 values, but NSTEP is 600"},
                {"USE_FORCE_POINT_SOURCE=T", "USE_EXTERNAL_SOURCE_FILE=T"});
}

TEST_CASE_FIXTURE(Example,
                  "a time function may start with DT, but not with what may be DT, nor be of doubles") {
  write("DATA/FORCESOLUTION", force(0, "DATA/stf.txt\n"));
  const std::vector<std::string> options{"USE_FORCE_POINT_SOURCE=T", "USE_EXTERNAL_SOURCE_FILE=T", "NSTEP=4"};
  write("DATA/stf.txt", "0.015\n0\n1\n2\n1\n");
  CHECK(load(options).sources[0].samples == std::vector<double>{0, 1, 2, 1});
  CHECK(holds(warnings, "passed over the first row"));
  for (const char* rows : {"0.015\n0\n1e-6\n1\n2\n1\n", "0.02\n0\n0\n1\n0\n"}) {
    write("DATA/stf.txt", rows);
    check_refused({"FORCESOLUTION:12:", "rows for NSTEP = 4", "leading DT"}, options);
  }
  for (const char* rows : {"0.015\n0.03\n0.045\n0.06\n", "1\n0\n0\n0\n", "0\n1\n2\n1\n0\n"}) {
    write("DATA/stf.txt", rows);
    CHECK(load(options).sources[0].samples.size() == 4);
  }

  const std::array doubles{0.1, 0.3, 0.7, 0.9};
  const std::string marker("\x20\0\0\0", 4);
  write("DATA/stf.bin", marker + std::string(reinterpret_cast<const char*>(doubles.data()), 32) + marker);
  write("DATA/FORCESOLUTION", force(0, "DATA/stf.bin\n"));
  check_refused({"stf.bin", "doubles"}, options);
}

TEST_CASE_FIXTURE(Example, "HDUR_MOVIE widens the sources of a run with frames") {
  CHECK(load({"HDUR_MOVIE=0.75"}).sources[0].half_duration == 1);
  CHECK(load({"HDUR_MOVIE=0.75", "MOVIE_SURFACE=T"}).sources[0].half_duration == Approx(1.25));
}

TEST_CASE_FIXTURE(Example, "the free-surface options choose the absorbing faces") {
  constexpr std::size_t sides = 2 * (12 + 8) * 5, lid = 12 * 8;
  CHECK(load().absorbing_faces().size() == sides + lid);
  CHECK(load({"BOTTOM_FREE_SURFACE=T"}).absorbing_faces().size() == sides);
  CHECK(load({"BOTTOM_FREE_SURFACE=T"}).free_faces().size() == 2 * lid);
  CHECK(load({"STACEY_INSTEAD_OF_FREE_SURFACE=T"}).absorbing_faces().size() == sides + 2 * lid);
  const Case closed = load({"STACEY_INSTEAD_OF_FREE_SURFACE=T", "STACEY_ABSORBING_CONDITIONS=F"});
  CHECK(closed.absorbing_faces().empty());
  CHECK(closed.free_faces().size() == lid);
}

TEST_CASE("UTM has its false origin and its scale, in both hemispheres") {
  constexpr double arc_to_45_degrees = 4'984'944.378;  // Along a meridian of WGS84.
  for (const int sign : {1, -1}) {
    const Projection utm(sign * 11);
    const auto [x, y] = utm.to_metres(-117, sign * 45);
    CHECK(std::abs(x - 5e5) < 0.01);
    CHECK(std::abs(y - (sign < 0 ? 1e7 : 0) - sign * 0.9996 * arc_to_45_degrees) < 0.01);
    CHECK(utm.from_metres(x, y)[1] == Approx(sign * 45));
  }
}

TEST_CASE("the reference cases have no unknown key, and land where SPECFEM3D put them" *
          needs_reference_data()) {
  const auto folder = reference_data("specfem/socal_attenuation");
  std::string warnings;
  const Case socal = load_case(folder, {.warn = [&](const std::string& line) { warnings += line; }});
  CHECK_FALSE(holds(warnings, "unknown"));
  CHECK_FALSE(holds(warnings, "missing"));
  const std::string positions = read_file(folder / "positions.txt");
  double x = 0, y = 0;
  REQUIRE(std::sscanf(positions.c_str() + positions.find("source1"), "source1 %lf %lf", &x, &y) == 2);
  CHECK(std::hypot(socal.sources[0].position.x - x, socal.sources[0].position.y - y) < 0.05);
}
