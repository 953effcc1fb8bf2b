#include <algorithm>
#include <cmath>
#include <csignal>
#include <numbers>
#include <random>
#include <thread>

#include "checkerboard.hpp"
#include "sem/adjoint/frame_rate.hpp"
#include "sem/inversion/stage.hpp"
#include "sem/text/fortran_record.hpp"

using namespace sennit::sem;
using namespace sennit::test;
using doctest::Approx;

namespace {

/// Half the weighted sum of stiffness (x - centre)^2, for x up to a ceiling, and without a value past a
/// cliff.
struct Bowl final : Objective {
  std::span<const float> weights() const override { return shares; }
  Field precondition(Field gradient) const override {
    for (std::size_t i = 0; i < gradient.size() && knows_hessian; ++i) gradient[i] /= stiffness[i];
    return gradient;
  }
  void project(Field& x) const override {
    for (float& value : x) value = std::min(value, ceiling);
  }
  std::optional<Iterate> evaluate(Field x) override {
    if (std::ranges::max(x) > cliff) return std::nullopt;
    Iterate result{std::move(x), 0, Field(centre.size())};
    for (std::size_t i = 0; i < centre.size(); ++i) {
      const double offset = static_cast<double>(result.x[i]) - centre[i];
      result.value += offset * offset * shares[i] * stiffness[i] / 2;
      result.gradient[i] = static_cast<float>(stiffness[i] * offset);
    }
    return result;
  }

  /// The largest distance from the true minimum after so many steps.
  double error_after(int steps) {
    Lbfgs search{evaluate(Field(centre.size())).value_or(Iterate{})};
    for (int step = 0; step < steps; ++step) {
      const double before = search.current.value;
      if (!search.step(*this).moved) break;
      CHECK(search.current.value < before);
    }
    double error = 0;
    for (std::size_t i = 0; i < centre.size(); ++i)
      error = std::max<double>(error, std::abs(search.current.x[i] - std::min(centre[i], ceiling)));
    return error;
  }

  Field shares{1, 0.1F, 3, 0.5F, 2};
  Field stiffness{1, 3, 10, 30, 100};
  Field centre{0.08F, -0.05F, 0.02F, 0.06F, -0.01F};
  float ceiling = 1;
  float cliff = 1;
  bool knows_hessian = false;
};

std::vector<float> model_file_of(const Scratch& folder, const std::string& iteration,
                                 const std::string& name) {
  return read_fortran_record(folder.path() / iteration / ("proc000000_" + name + ".bin"));
}

}  // namespace

TEST_CASE("L-BFGS finds the minimum of a quadratic, within bounds") {
  // A float's rounding of x, times the condition number. Steepest descent would take some 600 steps.
  const double rounding = 0.1 * 0x1p-23 * 100;
  Bowl bowl;
  CHECK(bowl.error_after(40) < rounding);
  bowl.ceiling = 0.04F;
  CHECK(bowl.error_after(40) < rounding);
  bowl.ceiling = 1;
  bowl.cliff = 0.0801F;
  CHECK(bowl.error_after(40) < rounding);
  // One step then gives the scale, and the next is Newton's.
  bowl.knows_hessian = true;
  CHECK(bowl.error_after(2) < rounding);
}

TEST_CASE("the smoother is a Gaussian of the given widths, and symmetric on an uneven mesh") {
  const Bounds bounds{{0, 0, 0}, {12000, 12000, 6000}};
  const Mesh mesh = box_mesh({12, 12, 12}, bounds, {Medium::solid, {2700, 5500, 3200}});
  const ModelSpace space(mesh, {.parameters = {"vp"}});
  CHECK(space.volume() == Approx(12e3 * 12e3 * 6e3));
  const Point widths{600, 600, 300};
  const Smoother smoother(space, widths);

  // A wave of number k is weakened by exp(-(k width)^2 / 2). Interpolation on the lattice, whose cell h is
  // two thirds of a width, misses it by up to (k h)^2 / 8.
  for (const int axis : {0, 2}) {
    const double phase_in_width = 0.5;
    const Field wave = Field::of(space.points(), [&](std::size_t i) {
      return std::cos(phase_in_width * space.positions()[i][axis] / widths[axis]);
    });
    Field smooth = wave;
    smoother.smooth(smooth);
    double error = 0;
    for (std::size_t i = 0; i < wave.size(); ++i) {
      if (length(space.positions()[i] - 0.5 * bounds.high) > 1500) continue;
      error = std::max(error, std::abs(smooth[i] - wave[i] * std::exp(-phase_in_width * phase_in_width / 2)));
    }
    CHECK(error < std::pow(phase_in_width / 1.5, 2) / 8);
  }

  std::mt19937 random(1);
  std::array<Field, 2> noise{Field(space.size()), Field(space.size())};
  for (Field& field : noise)
    std::ranges::generate(field, [&] { return std::generate_canonical<float, 24>(random); });
  std::array<Field, 2> smooth = noise;
  for (Field& field : smooth) smoother.smooth(field);
  const auto product = [&](const Field& a, const Field& b) {
    return space.mean_of([&](std::size_t i) { return double{a[i]} * b[i]; });
  };
  CHECK(product(noise[0], smooth[1]) / product(smooth[0], noise[1]) == Approx(1).epsilon(0x1p-22));
  check_error([&] { Smoother(space, {2, 2, 2}); }, {"--smooth", "in metres"});
}

TEST_CASE("a model is kept within its ranges, its Courant number, and a positive bulk modulus") {
  Mesh mesh = box_mesh({1, 1, 2}, {{0, 0, 0}, {1000, 1000, 2000}}, {Medium::solid, {2700, 5000, 3000}});
  mesh.materials.push_back({Medium::fluid, {1000, 1500, 0}});
  mesh.element_material[1] = 1;
  const auto speeds_after = [&](const InvertOptions& options, float vp, float vs) {
    ModelSpace space(mesh, options);
    space.limit_courant_number(mesh, 1.1);
    Field x = Field::of(space.size(), [&](std::size_t i) { return i < space.points() ? vp : vs; });
    space.project(x);
    const std::vector<ModelColumn> model = space.model_at(x);
    return std::vector<long>{std::lround(model[0].values.front()), std::lround(model[1].values.front()),
                             std::lround(model[0].values.back()), std::lround(model[1].values.back())};
  };
  using Speeds = std::vector<long>;
  CHECK(speeds_after({}, 2, 0) == Speeds{5500, 3000, 1500, 0});
  CHECK(speeds_after({.update_fluid = true}, 2, 2) == Speeds{5500, 4583, 5500, 0});
  CHECK(speeds_after({.vp_range = {4000, 5200}, .vs_range = {2900, 3300}}, 2, -2) ==
        Speeds{5200, 2900, 1500, 0});
  CHECK(speeds_after({.vs_range = {2500, 3300}}, -2, 0) == Speeds{3000, 2500, 1500, 0});
  check_error(
      [&] {
        ModelSpace(mesh, {.vs_range = {3100, 4000}});
      },
      {"vs of 3000 m/s", "--vs-range 3100 4000"});
}

TEST_CASE_FIXTURE(SmallCheckerboard, "the gradient of an inversion is the derivative of its misfit") {
  // Kernels leave out the absorbing faces. The second event is of another kind, and has its own stations.
  std::filesystem::remove(path() / "EVENTS/event5/FORCESOLUTION");
  write("EVENTS/event5/CMTSOLUTION", replaced(read_file(SENNIT_SOURCE_DIR "/examples/basin/DATA/CMTSOLUTION"),
                                              "duration:  1.0", "duration: 1.6"));
  write("EVENTS/event5/STATIONS", "D CB 8000 7000 0 0\n");
  write("EVENTS/event5/WINDOWS", "CB.D 0 4 3\n");
  const InvertOptions options{.run = {.input = {.folder = path(),
                                                .overrides = {"STACEY_ABSORBING_CONDITIONS=F"},
                                                .device = "serial"}},
                              .events = path() / "EVENTS",
                              .parameters = {"vp", "vs", "rho"},
                              .checkerboard = {6000, 4}};
  work_alone([&](Team& team) {
    Experiment experiment(options, team);
    CHECK(experiment.seismogram_count() == 12);
    for (const MisfitKind kind : {MisfitKind::waveform, MisfitKind::envelope}) {
      Stage stage(experiment, options, {kind, FrequencyBand{0.05, 0.5}});
      const Field shape = experiment.space().checkerboard({{-900, -500, 0}, {0, 0, 700}}, 7000, 0.01);
      const auto at = [&](float amount) {
        Field x = shape;
        for (float& value : x) value *= amount;
        return x;
      };
      stage.begin(at(0));
      const auto evaluated = [&](float amount) { return stage.evaluate(at(amount)).value_or(Iterate{}); };
      // A step of a tenth of a percent leaves less than that share of a third derivative.
      const double difference = (evaluated(1.1F).value - evaluated(0.9F).value) / 0.2;
      CHECK(stage.inner_product(evaluated(1).gradient, shape) / difference ==
            Approx(1).epsilon(FrameRate::negligible_share).scale(0));
    }
  });
}

TEST_CASE_FIXTURE(SmallCheckerboard, "an inversion fits recorded data in stages, and its model runs again") {
  edit(mesh_file, "3200", "3100");
  for (const std::string event : {"event1", "event5"}) {
    write("DATA/FORCESOLUTION", read_file(path() / "EVENTS" / event / "FORCESOLUTION"));
    succeed(sem_command({"run", path(), "--device", "serial", "--out", path() / event}));
    // One event has text and the other SAC, and both lack a trace.
    const std::filesystem::path made = event == "event1" ? path() / event : path() / event / "sac";
    for (const auto& file : std::filesystem::directory_iterator(made)) {
      if (holds(file.path().filename().string(), ".sem") &&
          !holds(file.path().filename().string(), "CB.A.BXZ"))
        copy(file.path(), path() / "EVENTS" / event);
    }
  }
  edit(mesh_file, "3100", "3200");
  const Outcome outcome = succeed(invert("out", 2,
                                         {"--band", "0.05", "0.3", "--band", "0.05", "0.8", "--vs-range",
                                          "3150", "3300", "--source-mask", "1500"}));
  CHECK(holds(outcome.output, "2, with 16 seismograms"));
  const std::vector<double> values = misfits("out");
  REQUIRE(values.size() == 5);
  CHECK(values[1] < values[0]);
  CHECK(values[2] < values[1]);
  CHECK(values[4] < values[3]);
  const std::vector<float> vs = model_file_of(*this, "out/iteration_004", "vs");
  CHECK(std::ranges::min(vs) == 3150);
  CHECK(vs[31] == 3200);  // A point of the first element that is 1.2 km from a source.
  for (const char* name :
       {"misfit.svg", "models.pvd", "fit/event5.svg", "iteration_004/model.vtu", "iteration_004/slices.svg"})
    CHECK_MESSAGE(exists(path() / "out" / name), name);

  double sum = 0;
  const Words last_model{"--set",  "MODEL=gll", "--set", "LOCAL_PATH=out/iteration_004",
                         "--band", "0.05",      "0.8"};
  for (const std::string event : {"event1", "event5"}) {
    write("DATA/FORCESOLUTION", read_file(path() / "EVENTS" / event / "FORCESOLUTION"));
    sum += printed_misfit(succeed(sem_command(
        {"gradient", path(), "--device", "serial", "--observed", path() / "EVENTS" / event}, last_model)));
  }
  CHECK(sum / values[4] == Approx(1).epsilon(1e-9));  // The same steps, and ten digits of each.
  check_failure(invert("out", 1, last_model), {"overwrite the starting model"});
}

TEST_CASE_FIXTURE(SmallCheckerboard, "an inversion that is killed goes on to the same model") {
  succeed(invert("whole", 4, cells));
  {
    Program program(invert("parts", 4, cells));
    for (int wait = 0; wait < 30000 && !exists(path() / "parts/iteration_002"); ++wait)
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    program.signal(SIGKILL);
    program.wait();
  }
  write("parts/misfit.csv.123.partial", "");
  write("parts/mine.partial", "");
  CHECK(holds(succeed(invert("parts", 4, cells)).output, "after iteration"));
  for (const auto& file : std::filesystem::recursive_directory_iterator(path() / "parts"))
    CHECK_MESSAGE((file.path().extension() != ".partial" || file.path().stem() == "mine"), file.path());
  CHECK(exists(path() / "parts/mine.partial"));
  CHECK(misfits("parts") == misfits("whole"));
  CHECK(model_file_of(*this, "parts/iteration_004", "vs") ==
        model_file_of(*this, "whole/iteration_004", "vs"));
  check_failure(invert("parts", 5, {"--checkerboard", "6000", "3"}),
                {"cannot resume", "--checkerboard has changed"});
  edit("EVENTS/event5/FORCESOLUTION", "0.4", "0.41");
  check_failure(invert("parts", 5, cells), {"a source, ", "of event event5 has changed"});
  std::filesystem::remove(path() / "parts/inversion.bin");
  check_failure(invert("parts", 1, cells), {"models of an earlier inversion"});
}

TEST_CASE_FIXTURE(SmallCheckerboard,
                  "a finished inversion takes a further band, and keeps its earlier ones") {
  Words bands{"--order", "2", "--checkerboard", "6000", "4", "--band", "0.05", "0.2"};
  succeed(invert("parts", 1, bands));
  bands.insert(bands.end(), {"--band", "0.05", "0.3"});
  succeed(invert("parts", 1, bands));
  succeed(invert("whole", 1, bands));
  CHECK(misfits("parts").size() == 3);
  CHECK(misfits("parts") == misfits("whole"));
  bands.resize(8);
  check_failure(invert("parts", 1, bands), {"--band has changed"});
}

TEST_CASE_FIXTURE(SmallCheckerboard, "an inversion names what is wrong with its events and options") {
  check_failure(invert("out", 1), {"event event1", "none of the seismograms"});
  check_failure(invert("out", 1, {"--checkerboard", "6000", "60"}), {"DT is stable"});
  check_failure(invert("out", 1, {"--smooth", "0"}), {"--smooth needs"});
  check_failure(invert("EVENTS", 1), {"taken for events"});
  check_failure(invert("out", 1, {"--ranks-per-event", "2"}), {"does not divide the 1 rank"});
  for (const std::string name : {"WINDOWS.txt", "stations", "DATA/STATIONS"}) {
    const std::filesystem::path file = write("EVENTS/event5/" + name, "");
    check_failure(invert("out", 1, cells), {name, "would not be read"});
    remove(file);
  }
  for (const std::string name : {"EVENTS/event5/WINDOWS", "EVENTS/event5/STATIONS", "EVENTS/event6"}) {
    create_symlink(path() / "purged", path() / name);
    check_failure(invert("out", 1, cells), {name});
    remove(path() / name);
  }
  for (const std::string event : {"event1", "event5"}) {
    write("EVENTS/" + event + "/CB.A.BXZ.semd", "0 0\n1 0\n2 0\n");
    write("EVENTS/" + event + "/CB.B.BXZ.semd", "0 0\n1 0.01\n2 0\n");
  }
  const Outcome doubtful = succeed(invert("doubts", 0, {"--misfit", "envelope", "--band", "1", "5"}));
  CHECK(holds(doubtful.errors, "event5/CB.A.BXZ.semd' never moves"));
  CHECK(holds(doubtful.errors, "all of --band 1 5 is above"));
  write("EVENTS/notes/list", "");
  check_failure(invert("out", 1, cells), {"notes", "no CMTSOLUTION or FORCESOLUTION"});
}
