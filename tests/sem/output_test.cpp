#include <fmt/core.h>

#include <cmath>
#include <cstring>

#include "example.hpp"
#include "sem/output/checkpoint.hpp"
#include "sem/output/plots.hpp"
#include "sem/output/sac.hpp"
#include "sem/output/snapshots.hpp"
#include "sem/output/trace.hpp"
#include "sem/process/progress.hpp"

using namespace sennit::sem;
using namespace sennit::test;
using doctest::Approx;

namespace {

Seismogram sine(double amplitude, double start = -1, double interval = 0.02, int count = 200) {
  Seismogram trace{.start = start, .interval = interval};
  for (int i = 0; i < count; ++i) trace.samples.push_back(amplitude * std::sin(5 * trace.time_of(i)));
  return trace;
}

template <class T>
T value_at(const std::string& bytes, std::size_t offset) {
  T value{};
  REQUIRE(offset + sizeof value <= bytes.size());
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

/// An appended array of a .vtu file.
template <class T>
std::vector<T> vtu_array(const std::string& file, const std::string& name) {
  const std::size_t attribute = file.find("offset='", file.find("Name='" + name + "'"));
  const std::size_t start = file.find("\n_") + 2 + std::stoul(file.substr(attribute + 8, 20));
  std::vector<T> values(value_at<std::uint64_t>(file, start) / sizeof(T));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = value_at<T>(file, start + 8 + i * sizeof(T));
  return values;
}

struct Folders : Scratch {
  void add(const std::string& name, const Seismogram& run, const Seismogram& reference) const {
    write("run/" + name, format_text(run));
    write("reference/" + name, format_text(reference));
  }
  Comparison compare() const { return compare_folders(path() / "run", path() / "reference"); }
};

}  // namespace

TEST_CASE("seismograms have SPECFEM3D's names") {
  Case simulation{.stations = {{"DB", "X20"}}};
  for (const auto& [dt, band] :
       {std::pair{1.0, 'L'}, {0.11, 'M'}, {0.1, 'B'}, {0.0125, 'H'}, {0.004, 'C'}, {0.001, 'F'}}) {
    simulation.settings.dt = dt;
    CHECK(file_name_of({.component = 1}, simulation) == fmt::format("DB.X20.{}XY.semd", band));
  }
  simulation.settings.geographic = true;
  CHECK(file_name_of({.quantity = Quantity::acceleration}, simulation) == "DB.X20.FXE.sema");
  CHECK(file_name_of({.quantity = Quantity::pressure}, simulation) == "DB.X20.FXP.semp");
}

TEST_CASE("text seismograms read back exactly") {
  const Scratch folder;
  const Seismogram trace = sine(1e-7);
  const Seismogram read = read_text_seismogram(folder.write("a", format_text(trace)));
  CHECK(read.samples == trace.samples);
  CHECK(read.interval == Approx(trace.interval));
  CHECK(format_text({.start = -0.3, .interval = 0.1, .samples = {0, 0.1F, 2, 3}}) ==
        "-0.3 0\n-0.2 0.1\n-0.1 2\n0 3\n");
  check_error([&] { read_text_seismogram(folder.write("b", "0 1\n1 1\n3 1\n")); }, {"b:3:", "evenly"});
}

TEST_CASE("a SAC file has its fields at their published offsets") {
  const Case simulation{.settings = {.dt = 0.02, .geographic = true},
                        .stations = {{"NET", "STA", {}, 34.5, -118.25}},
                        .origin_time = 1000079957.78};  // 2001-09-09 23:59:17.78
  const std::string bytes = format_sac(sine(2), simulation, 2500);
  CHECK(bytes.size() == 632 + 4 * 200);
  for (const auto& [word, value] :
       {std::pair{0, 0.02F}, {5, -1.F}, {31, 34.5F}, {32, -118.25F}, {50, 2.5F}, {57, 90.F}})
    CHECK(value_at<float>(bytes, 4 * word) == value);
  for (const auto& [word, value] :
       {std::pair{70, 2001}, {71, 252}, {72, 23}, {73, 59}, {74, 17}, {75, 780}, {76, 6}, {79, 200}})
    CHECK(value_at<std::int32_t>(bytes, 4 * word) == value);
  CHECK(bytes.substr(440, 8) == "STA     ");
  CHECK(bytes.substr(600, 16) == "BXE     NET     ");
  CHECK(value_at<float>(bytes, 632) == Approx(2 * std::sin(-5.0)));

  // SAC's codes for ground motion stand for nanometres, after the scale.
  for (const auto& [quantity, code, scale, unit] : {std::tuple{Quantity::displacement, 6, 1e9F, "m       "},
                                                    {Quantity::velocity, 7, 1e9F, "m/s     "},
                                                    {Quantity::acceleration, 8, 1e9F, "m/s2    "},
                                                    {Quantity::pressure, 5, -12345.F, "Pa      "}}) {
    Seismogram trace = sine(2);
    trace.quantity = quantity;
    const std::string file = format_sac(trace, simulation, 0);
    CHECK(value_at<std::int32_t>(file, 4 * 86) == code);
    CHECK(value_at<float>(file, 4 * 3) == scale);
    CHECK(file.substr(576, 8) == unit);
  }
}

TEST_CASE_FIXTURE(Folders, "the misfit takes the components of a station together") {
  add("N.A.BXX.semd", sine(3), sine(3));
  add("N.A.BXZ.semd", sine(4.5), sine(4));
  add("N.A.BXP.semp", sine(0), sine(0));
  add("N.<B>.BXZ.semd", sine(1), sine(0));
  const Comparison comparison = compare();
  REQUIRE(comparison.misfits.size() == 3);
  CHECK(std::isinf(comparison.misfits[0].misfit));
  CHECK(comparison.misfits[1].misfit == Approx(0.5 / 5));
  CHECK(comparison.misfits[2].misfit == 0);
  CHECK(comparison.notes.empty());
  const std::string picture = draw_overlays(comparison);
  CHECK(holds(picture, "N.&lt;B&gt;"));
  CHECK_FALSE(holds(picture, "nan"));

  write("reference/N.C.BXZ.semd", format_text(sine(1)));
  check_error([&] { compare(); }, {"N.C.BXZ.semd' is missing"});
}

TEST_CASE_FIXTURE(Folders, "runs on other time axes are compared over what is common, with a note") {
  add("N.A.BXZ.semd", sine(1, -1, 0.02, 50), sine(1));
  CHECK(compare().misfits[0].misfit == 0);
  CHECK(holds(compare().notes.at(0), "50 common samples"));

  std::filesystem::remove(path() / "run/N.A.BXZ.semd");
  write("run/N.A.HXZ.semd", format_text(sine(1, -1.5, 0.011, 500)));
  CHECK(compare().misfits[0].misfit < 1e-8);
  CHECK(holds(compare().notes.at(0), "interpolated"));

  add("N.A.BXZ.semd", sine(1, 100), sine(1));
  check_error([&] { compare(); }, {"N.A.BXZ.semd", "N.A.HXZ.semd", "different DT"});
  std::filesystem::remove(path() / "run/N.A.HXZ.semd");
  check_error([&] { compare(); }, {"do not overlap"});
}

TEST_CASE("a record section of many long traces stays small") {
  Case simulation;
  std::vector<Seismogram> traces(200, sine(1, 0, 0.01, 3000));
  for (std::size_t i = 0; i < traces.size(); ++i) {
    traces[i].station = i;
    simulation.stations.push_back({"A&B", std::to_string(i)});
  }
  const std::string picture =
      draw_record_section(traces, simulation, std::vector<double>(traces.size(), 500));
  CHECK(picture.size() < 1'500'000);
  CHECK(holds(picture, "A&amp;B.0, 1 m"));
  CHECK_FALSE(holds(picture, "nan"));
}

TEST_CASE("VTK files hold the cells and their values") {
  const Scratch folder;
  const Mesh mesh = box_mesh({1, 1, 1}, {{0, 0, 0}, {2, 2, 2}}, {.constant = {.vp = 5}}, 3);
  write_mesh_vtu(folder.path() / "mesh.vtu", mesh);
  CHECK(vtu_array<float>(read_file(folder.path() / "mesh.vtu"), "vp") == std::vector{5.F});

  // At order 2 the points of the solver are the 27 nodes.
  std::vector<float> heights(27);
  for (int i = 0; i < 27; ++i) heights[i] = static_cast<float>(mesh.nodes[i][2]);
  const std::array fields{VtkField{"z", heights}};
  PointPicture::volume(mesh, mesh.nodes, 2).write(folder.path() / "volume.vtu", fields);
  auto cells = vtu_array<std::int32_t>(read_file(folder.path() / "volume.vtu"), "connectivity");
  REQUIRE(cells.size() == 8 * 8);
  CHECK(std::vector(cells.end() - 8, cells.end()) == std::vector{13, 14, 17, 16, 22, 23, 26, 25});

  PointPicture::surface(mesh, mesh.nodes, 2).write(folder.path() / "surface.vtu", fields);
  const std::string surface = read_file(folder.path() / "surface.vtu");
  CHECK(vtu_array<float>(surface, "z") == std::vector(9, 2.F));
  CHECK(vtu_array<std::int64_t>(surface, "offsets") == std::vector<std::int64_t>{4, 8, 12, 16});
}

TEST_CASE("a checkpoint reads back, and no damaged one does") {
  const Scratch folder;
  const auto path = folder.path() / "checkpoint.bin";
  const std::vector state(24, std::byte{7});
  write_state(checkpoint_state, path, 42, {std::string(10, 7), std::string(14, 7)});
  CHECK(read_state(checkpoint_state, path, 42) == state);
  check_error([&] { read_state(checkpoint_state, path, 43); }, {"have changed"});

  const std::string whole = read_file(path);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string flipped = whole;
    flipped[i] ^= 4;
    check_error([&] { read_state(checkpoint_state, folder.write("flipped", flipped), 42); },
                {i == 8 ? "version 0" : "cannot resume"});
    check_error([&] { read_state(checkpoint_state, folder.write("short", whole.substr(0, i)), 42); },
                {"cannot resume"});
  }
}

TEST_CASE_FIXTURE(Example, "the fingerprint changes with the physics and not with the pictures") {
  const auto original = fingerprint_of(load(), 4, false);
  CHECK(fingerprint_of(load({"MOVIE_SURFACE=T"}), 4, false) == original);
  CHECK(fingerprint_of(load(), 5, false) != original);
  for (const char* change :
       {"DT=0.01", "NSTEP=501", "ATTENUATION=T", "BOTTOM_FREE_SURFACE=T", "USE_RICKER_TIME_FUNCTION=T"})
    CHECK(fingerprint_of(load({change}), 4, false) != original);
  edit("meshfem3D_files/Mesh_Par_file", "1600", "1601");
  CHECK(fingerprint_of(load(), 4, false) != original);
}

TEST_CASE("the progress bar counts only the steps of this run toward the time left") {
  CHECK(Progress(400, 1000).describe(500, 37) ==
        "[###############...............]  50%  step 500 of 1000, 3 min 05 s left");
  CHECK(format_duration(7620) == "2 h 07 min");
}
