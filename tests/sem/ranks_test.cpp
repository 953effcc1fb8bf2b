#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstring>

#include "checkerboard.hpp"
#include "sem/text/fortran_record.hpp"
#include "support/ranks.hpp"

using namespace sennit::sem;
using namespace sennit::test;

namespace {

/// The example with a lake in its basin, and attenuation.
struct Lake : ExampleRun {
  Lake() {
    edit("meshfem3D_files/Mesh_Par_file", "2100     3000  1600  9999    40   0           2",
         "1000 1500 0 9999 9999 0 1");
    edit("Par_file", "ATTENUATION                     = .false.", "ATTENUATION = T");
    edit("Par_file", "SAVE_SEISMOGRAMS_PRESSURE       = .false.", "SAVE_SEISMOGRAMS_PRESSURE = T");
    edit("CMTSOLUTION", "2400.0", "5400.0");
    write("DATA/STATIONS", "ROCK EX 2100 4300 0 0\nLAKE EX 4100 6600 0 400\nDEEP EX 5700 6300 0 3300\n");
  }
};

double distance_between(const std::vector<float>& values, const std::vector<float>& truth) {
  REQUIRE(values.size() == truth.size());
  double difference = 0, size = 0;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    difference = std::hypot(difference, values[i] - truth[i]);
    size = std::hypot(size, truth[i]);
  }
  return difference / size;
}

/// The last array of a .vtu file, if it has that many floats.
std::vector<float> last_array(const std::string& path, std::size_t count) {
  const std::string bytes = read_file(path);
  std::vector<float> values(count);
  std::memcpy(values.data(), &bytes.at(bytes.rfind("\n</AppendedData>") - count * sizeof(float)),
              count * sizeof(float));
  return values;
}

}  // namespace

TEST_CASE_FIXTURE(Scratch, "a checkpoint of version 2 from three ranks resumes on two") {
  const std::filesystem::path slope = SENNIT_SOURCE_DIR "/tests/sem/slope";
  const auto run_to = [&](const std::string& name) {
    return sem_command(
        {"run", slope, "--device", "serial", "--order", "2", "--resume", "--out", path() / name});
  };
  write("resumed/checkpoint.bin", read_file(slope / "checkpoint_version2_three_ranks.bin"));
  CHECK(holds(succeed(on_ranks(2, run_to("resumed"))).output, "after step 35"));
  succeed(run_to("whole"));
  succeed(sem_command({"compare", path() / "resumed", path() / "whole", "--tolerance", "1e-4"}));
}

TEST_CASE_FIXTURE(Lake, "1, 2, 3 and 4 ranks agree on a coupled, attenuating case") {
  const Words shorter{"--set", "NSTEP=220"};
  const std::string alone = succeed(run("1", shorter)).output;
  const std::string points = alone.substr(alone.find("precision, "), 24);
  succeed(on_ranks(3, run("3", {"--set", "NSTEP=220", "--stop-after", "150"})));
  for (const std::string name : {"2", "alone"})
    write(name + "/checkpoint.bin", read_file(out("3/checkpoint.bin")));
  CHECK(holds(succeed(run("alone", {"--set", "NSTEP=220", "--resume"})).output, "after step 150"));
  succeed(compare("alone", "1", "1e-4"));
  for (const int count : {2, 3, 4}) {
    const std::string name = std::to_string(count);
    const Outcome outcome = succeed(on_ranks(count, run(name, {"--set", "NSTEP=220", "--resume"})));
    CHECK(outcome.output.find("elements") == outcome.output.rfind("elements"));
    CHECK(holds(outcome.output, points));
    CHECK(holds(outcome.output, "halo a rank"));
    CHECK(holds(outcome.output, "resumed") == (count < 4));
    succeed(compare(name, "1", "1e-4"));
  }

  edit("CMTSOLUTION", "e22", "e23");
  std::vector<std::vector<float>> kernels;
  for (const int count : {1, 2}) {
    succeed(on_ranks(count, sem_command({"gradient", path(), "--device", "serial", "--observed", out("1"),
                                         "--out", out("gradient")},
                                        shorter)));
    kernels.push_back(read_fortran_record(out("gradient/DATABASES_MPI/proc000000_alpha_kernel.bin")));
  }
  CHECK(distance_between(kernels[1], kernels[0]) < std::stod(same_method));
}

TEST_CASE_FIXTURE(NoiseRun, "three ranks give the noise correlations, kernels and frames of one") {
  write_noise(120);
  write("DATA/STATIONS_ADJOINT", "S3 EX 4100 5500 0 0\n");
  for (const std::string component : {"X", "Y", "Z"})
    write("SEM/EX.S3.BX" + component + ".adj", wavelet(120));
  write("DATA/STATIONS", "S1 EX 4000 3300 0 0\nS2 EX 4050 4400 0 0\nS3 EX 4100 5500 0 0\n");
  const std::array<Words, 3> settings{{{},
                                       {"--set", "MOVIE_VOLUME=T", "--set", "NTSTEP_BETWEEN_FRAMES=200"},
                                       {"--set", "SIMULATION_TYPE=3"}}};
  for (const int step : {1, 2, 3}) {
    succeed(noise_step(step, "1", settings[step - 1]));
    if (step < 3) succeed(on_ranks(2, noise_step(step, "3", {"--stop-after", "150"})));
    Words resuming = settings[step - 1];
    resuming.emplace_back("--resume");
    CHECK(holds(succeed(on_ranks(3, noise_step(step, "3", resuming))).output, "resumed") == (step < 3));
    succeed(compare("3", "1", "1e-4"));
  }
  for (const std::string name : {"beta", "rho", "sigma"}) {
    const std::string file = "/DATABASES_MPI/proc000000_" + name + "_kernel.bin";
    CHECK_MESSAGE(
        distance_between(read_fortran_record(out("3" + file)), read_fortran_record(out("1" + file))) < 1e-4,
        name);
  }
  constexpr std::size_t values = std::size_t{480} * 125 * 3;
  CHECK(distance_between(last_array(out("3/volume_000200.vtu"), values),
                         last_array(out("1/volume_000200.vtu"), values)) < 1e-4);
}

TEST_CASE_FIXTURE(ExampleRun, "ranks share the rows of a tomography file, and find in it what one does") {
  edit("meshfem3D_files/Mesh_Par_file", "1     2700     5500  3200  9999    300  0",
       "-1 tomography elastic rock.xyz 0");
  edit("meshfem3D_files/Mesh_Par_file", "1 4  1", "1 4 -1");
  // From east to west. Without a `slope` the model is level, but for its very last row.
  const auto write_model = [&](int width, int slope, int last_vp) {
    std::string text = fmt::format("{0} 0 -8000 0 {0} 0\n{1} {2} 1000\n11 11 9\n0 9000 0 9000 0 9000\n",
                                   width, -width / 10, width / 10);
    for (int i = 0; i < 11 * 11 * 9; ++i) {
      const int x = 10 - i % 11, y = i / 11 % 11, z = i / 121;
      text += fmt::format("{} {} {} {} {} 2700\n", x * width / 10, y * width / 10, 1000 * z - 8000,
                          i + 1 < 11 * 11 * 9 ? 5000 : last_vp, 3000 - slope * (x * x + 3 * y) - 20 * z);
    }
    write("DATA/tomo_files/rock.xyz", text);
  };
  write_model(10000, 4, 5000);
  const Words options{"--order", "2", "--resume"};
  succeed(run("1", options));
  succeed(run("3", {"--order", "2", "--stop-after", "5"}));
  CHECK(holds(succeed(on_ranks(3, run("3", options))).output, "after step 5"));
  succeed(compare("3", "1", "1e-4"));

  write_model(100, 0, 5000);
  succeed(on_ranks(3, run("level", {"--order", "2", "--stop-after", "1"})));
  write_model(100, 0, 5001);
  check_failure(on_ranks(3, run("level")), {"rock.xyz: the grid misses"});
  write_model(100, 0, 0);
  check_failure(on_ranks(3, run("level")), {"rock.xyz:1093: vp and the density must be positive"});
}

TEST_CASE_FIXTURE(SmallCheckerboard, "ranks share the events of an inversion, and any number resumes it") {
  Words exactly = cells;
  exactly.emplace_back("--reproducible");
  succeed(invert("1", 2, exactly));
  succeed(on_ranks(2, invert("many", 1, exactly)));
  exactly.insert(exactly.end(), {"--ranks-per-event", "1"});
  succeed(on_ranks(3, invert("many", 2, exactly)));
  // The sum of two events has the same bits in either order.
  CHECK(misfits("many") == misfits("1"));
  CHECK(read_file(path() / "many/fit/event5.svg") == read_file(path() / "1/fit/event5.svg"));
}

TEST_CASE_FIXTURE(SmallCheckerboard,
                  "groups of ranks divide the mesh of an inversion, and find the same model") {
  // In doubles, the ranks change only the rounding of the search's own floats.
  const Words options{"--double", "--order",       "3",    "--checkerboard", "6000",
                      "4",        "--source-mask", "1500", "--smooth",       "500"};
  succeed(invert("1", 3, options));
  CHECK(holds(succeed(on_ranks(4, invert("many", 1, options))).output, "4 ranks in groups of 2"));
  succeed(invert("many", 2, options));
  CHECK(holds(succeed(on_ranks(3, invert("many", 3, options))).output, "3 ranks in groups of 3"));
  // A speed is a float, whose change in the end is a hundredth or more of that in the checkerboard.
  constexpr double tolerance = 0x1p-23 / 1e-2 / 0.04;
  const std::vector<double> ours = misfits("many"), alone = misfits("1");
  REQUIRE(ours.size() == 4);
  for (std::size_t i = 0; i < ours.size(); ++i)
    CHECK(ours[i] / alone[i] == doctest::Approx(1).epsilon(tolerance));
  const auto change_in = [&](const std::string& folder) {
    std::vector<float> values = read_fortran_record(path() / folder / "iteration_003/proc000000_vs.bin");
    for (float& value : values) value -= 3200;
    return values;
  };
  CHECK(distance_between(change_in("many"), change_in("1")) < tolerance);
  for (const char* name : {"iteration_001/slices.svg", "iteration_003/model.vtu", "fit/event5.svg"})
    CHECK(static_cast<double>(file_size(path() / "many" / name)) /
              static_cast<double>(file_size(path() / "1" / name)) ==
          doctest::Approx(1).epsilon(0.01));
}

TEST_CASE_FIXTURE(ExampleRun, "an error on one rank or on all ends the run with one message") {
  // After a colon, the launcher takes other arguments for further ranks.
  Words all_but_the_first = run("out");
  all_but_the_first.insert(all_but_the_first.end(), {":", "-n", "3"});
  for (const std::string& word : run("out", {"--set", "GRAVITY=T"})) all_but_the_first.push_back(word);
  for (const Words& command :
       {on_ranks(3, run("DATA/STATIONS")), on_ranks(3, run("out", {"--set", "GRAVITY=T"})),
        on_ranks(1, all_but_the_first)}) {
    const Outcome outcome = run_program(command);
    CHECK(outcome.status == 1);
    CHECK(holds(outcome.errors, "sennit: "));
    CHECK(outcome.errors.find("sennit: ") == outcome.errors.rfind("sennit: "));
  }
}

TEST_CASE_FIXTURE(ExampleRun, "ranks find each other under a launcher that gives no size, or refuse") {
  const auto on_two_with = [&](Words environment) {
    environment.insert(environment.begin(), "/usr/bin/env");
    for (const std::string& word : run("out", {"--order", "2"})) environment.push_back(word);
    return on_ranks(2, environment);
  };
  const Outcome outcome = succeed(on_two_with({"-u", "OMPI_COMM_WORLD_SIZE", "-u", "OMPI_COMM_WORLD_RANK"}));
  CHECK(holds(outcome.output, "halo a rank"));
  check_failure(on_two_with({"OMPI_COMM_WORLD_SIZE=3"}), {" of 3, but MPI has it as rank "});
}

TEST_CASE_FIXTURE(ExampleRun,
                  "ranks leave a checkpoint on a signal to their launcher, and after a failed write") {
  for (const auto& [signal, name] : {std::pair{SIGUSR1, "SIGUSR1"}, {SIGUSR2, "SIGUSR2"}}) {
    Program launcher(
        on_ranks(2, run(name, {"--order", "2", "--set", "NSTEP=3000", "--checkpoint-every", "1"})));
    REQUIRE(launcher.wait_for_error_text(" left"));
    launcher.signal(signal);
    const Outcome outcome = launcher.wait();
    CHECK(outcome.status == 1);
    CHECK(holds(outcome.errors, "sennit: stopped by"));
  }

  write("late/surface_000100.vtu/mine", "");
  const Words command = on_ranks(2, run("late", {"--order", "2", "--set", "MOVIE_SURFACE=T", "--resume"}));
  check_failure(command, {"surface_000100.vtu", "without this frame, after step 100 of 300"});
  CHECK(holds(succeed(command).output, "after step 100"));
}
