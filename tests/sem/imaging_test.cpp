#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <sstream>

#include "command.hpp"
#include "sem/imaging/point_files.hpp"
#include "sem/text/fortran_record.hpp"
#include "sem/text/text_file.hpp"

using namespace sennit::sem;
using namespace sennit::test;
using doctest::Approx;

namespace {

/// The rows of a table of kernel integrals, by position.
std::vector<std::array<double, 10>> read_integrals(const std::filesystem::path& path) {
  const std::string text = read_file(path);
  std::istringstream numbers(text.substr(text.find('\n')));
  std::vector<std::array<double, 10>> rows;
  for (std::array<double, 10> row{}; numbers >> row[0]; rows.push_back(row)) {
    for (int i = 1; i < 10; ++i) numbers >> row[i];
    for (int i = 0; i < 3; ++i)
      row[i] = std::round(row[i] / 7);  // Centres are round numbers, so none is a tie.
  }
  std::sort(rows.begin(), rows.end());
  return rows;
}

}  // namespace

TEST_CASE_FIXTURE(ExampleRun, "one step down the gradient lowers the misfit") {
  edit("meshfem3D_files/Mesh_Par_file", "3200", "3100");
  succeed(run("observed", {"--set", "SAVE_SEISMOGRAMS_DISPLACEMENT=F"}));
  edit("meshfem3D_files/Mesh_Par_file", "3100", "3200");
  for (const std::string kind : {"waveform", "traveltime"}) {
    INFO(kind);
    auto misfit_of = [&](const std::string& model) {
      return printed_misfit(succeed(
          sem_command({"gradient", path(), "--device", "serial", "--out", out(kind), "--observed",
                       out("observed"), "--misfit", kind, "--set", "NSTEP=300", "--set", "MODEL=" + model})));
    };
    const double before = misfit_of("default");
    const std::filesystem::path local = out(kind + "/DATABASES_MPI");
    const std::vector<float> kernel = read_fortran_record(local / "proc000000_beta_kernel.bin");
    std::vector<float> vs = read_fortran_record(local / "proc000000_vs.bin");
    REQUIRE(kernel.size() == 480 * 125);
    CHECK_FALSE(exists(local / "proc000000_mu_kernel.bin"));
    CHECK(holds(read_file(out(kind + "/kernels.vtu")), "NumberOfCells='480'"));
    CHECK(std::filesystem::exists(out(kind + "/mesh.vtu")));
    // Only the sign is used, for the kernel is singular at the source.
    for (std::size_t i = 0; i < vs.size(); ++i) vs[i] *= 1 - std::copysign(0.002F, kernel[i]);
    std::filesystem::create_directory(path() / "OUTPUT_FILES");
    std::filesystem::copy(
        local, path() / "OUTPUT_FILES/DATABASES_MPI",
        std::filesystem::copy_options::recursive | std::filesystem::copy_options::overwrite_existing);
    write_point_file(path() / "OUTPUT_FILES/DATABASES_MPI", "vs", vs);
    const double after = misfit_of("gll");
    CHECK(after < 0.95 * before);
    CHECK(after > 0);
  }
  check_failure(sem_command({"gradient", path(), "--device", "serial", "--observed", out("observed"), "--out",
                             out("observed")}),
                {"overwrite"});
  check_failure(run("waveform", {"--set", "MODEL=gll", "--order", "3"}),
                {"64 values for each of 480 elements"});
}

TEST_CASE_FIXTURE(
    NoiseRun, "a station's noise correlation with itself is even in the lag, and foreign state is refused") {
  constexpr int middle = 899;
  constexpr int steps = 2 * middle + 1;
  write_noise(middle + 1);
  check_failure(noise_step(2, "noise"), {"run NOISE_TOMOGRAPHY = 1 first"});
  const Outcome info =
      succeed(sem_command({"info", path(), "--device", "serial", "--set", "NOISE_TOMOGRAPHY=2"}));
  CHECK(holds(info.output, "noise on 1617 points of the top"));
  CHECK_FALSE(holds(info.output, "source 1"));
  CHECK(holds(succeed(noise_step(1, "noise")).output, "48 seismograms"));
  check_failure(noise_step(2, "noise", {"--set", "DT=0.014"}), {"time axis", "changed"});
  succeed(noise_step(2, "noise"));

  const std::vector<double> correlation = read_second_column(out("noise/EX.S2.BXZ.semd"), steps, "");
  CHECK(std::max_element(correlation.begin(), correlation.end()) - correlation.begin() == middle);
  // A lag shifts that many steps of the coda past the end of the run, on one side only. By Cauchy and
  // Schwarz, they hold no more of the correlation than of the surface's energy.
  constexpr int longest_lag = 99;
  const std::string stored = read_file(out("noise/noise_surface.bin"));
  std::vector<float> motion(std::size_t{1617} * steps);
  const std::size_t bytes = motion.size() * sizeof(float);
  std::memcpy(motion.data(), &stored[stored.size() - bytes], bytes);
  double energy = 0, cut_off = 0;
  for (std::size_t i = 0; i < motion.size(); ++i) {
    energy += std::pow(motion[i], 2);
    if (i % steps >= steps - longest_lag) cut_off += std::pow(motion[i], 2);
  }
  for (int lag = 1; lag <= longest_lag; ++lag)
    CHECK(std::abs(correlation[middle + lag] - correlation[middle - lag]) / correlation[middle] <
          cut_off / energy);

  write("damaged/noise_surface.bin", std::string(stored).replace(stored.size() / 2, 4, "oops"));
  check_failure(noise_step(2, "damaged"), {"checksum is wrong"});

  const auto sac_distance = [&](const std::string& station) {
    float kilometres = 0;
    std::memcpy(&kilometres, &read_file(out("noise/sac/EX." + station + ".BXZ.semd.sac"))[50 * sizeof(float)],
                sizeof(float));
    return kilometres;
  };
  CHECK(sac_distance("S2") == Approx(0));
  CHECK(sac_distance("S1") == Approx(std::hypot(0.05, 1.1)));
}

TEST_CASE_FIXTURE(NoiseRun, "a faint noise correlation is in float what it is in double") {
  write_noise(100);
  write("DATA/STATIONS", "S1 EX 4000 3300 0 0\nS2 EX 4050 4400 0 0\n");
  write("NOISE_TOMOGRAPHY/nu_main", "0\n0\n1e-7\n");
  edit("Par_file", "SAVE_SEISMOGRAMS_ACCELERATION   = .false.", "SAVE_SEISMOGRAMS_ACCELERATION = T");
  for (const int step : {1, 2}) {
    succeed(noise_step(step, "float", {"--order", "2"}));
    succeed(noise_step(step, "double", {"--order", "2", "--double"}));
  }
  succeed(compare("float", "double", "1e-4"));
}

TEST_CASE_FIXTURE(ExampleRun, "an adjoint run takes --resume, and refuses kernels that floats cannot hold") {
  write("DATA/STATIONS_ADJOINT", "S1 EX 4000 3300 0 0\n");
  const auto adjoint_run = [&](const std::string& size) {
    std::string rows;
    for (int i = 0; i < 100; ++i) rows += fmt::format("{} {}\n", i, size);
    for (const std::string component : {"X", "Y", "Z"}) write("SEM/EX.S1.BX" + component + ".adj", rows);
    return run("out", {"--set", "NSTEP=100", "--set", "SIMULATION_TYPE=3", "--order", "2", "--resume"});
  };
  succeed(adjoint_run("1"));
  check_failure(adjoint_run("1e-40"), {"too faint for the floats"});
  check_failure(adjoint_run("1e60"), {"too strong for the floats"});
}

TEST_CASE("the adjoint reference case" * needs_reference_data()) {
  const auto folder = reference_data("specfem/adjoint_kernels");
  const Scratch output;
  succeed(sem_command({"run", folder, "--device", "serial", "--out", output.path(), "--locate", "specfem",
                       "--set", "SIMULATION_TYPE=3"}));
  CHECK(exists(output.path() / "DATABASES_MPI/proc000000_mu_kernel.bin"));
  const auto ours = read_integrals(output.path() / "kernel_integrals.txt");
  const auto theirs = read_integrals(folder / "REF_KERNELS/element_integrals.txt");
  REQUIRE(ours.size() == theirs.size());
  for (int column = 0; column < 10; ++column) {
    double difference = 0, size = 0;
    for (std::size_t row = 0; row < ours.size(); ++row) {
      difference = std::hypot(difference, ours[row][column] - theirs[row][column]);
      size = std::hypot(size, theirs[row][column]);
    }
    CHECK_MESSAGE(difference / size < std::stod(same_method), "column ", column);
  }
}

TEST_CASE("the noise reference case" * needs_reference_data()) {
  const auto folder = reference_data("specfem/noise_correlation");
  const Scratch output;
  for (const std::string step : {"1", "2"}) {
    succeed(sem_command({"run", folder, "--device", "serial", "--out", output.path(), "--locate", "specfem",
                         "--set", "NOISE_TOMOGRAPHY=" + step}));
    succeed(sem_command(
        {"compare", output.path(), folder / ("REF_SEIS/step" + step), "--tolerance", same_method}));
  }
}
