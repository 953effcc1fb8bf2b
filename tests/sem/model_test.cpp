// Models and noise that are given by point.

#include "command.hpp"
#include "sem/imaging/kernel_files.hpp"
#include "sem/imaging/noise.hpp"
#include "sem/imaging/point_files.hpp"
#include "sem/survey/survey.hpp"
#include "sem/text/fortran_record.hpp"

using namespace sennit::sem;
using namespace sennit::test;
using doctest::Approx;

namespace {

Mesh two_bricks(double vs, double size = 1000) {
  return box_mesh({2, 1, 1}, {{}, {2 * size, size, size}}, {Medium::solid, {2500, 6000, vs, 400, 200}});
}

}  // namespace

TEST_CASE("a model by point brings its own Q, if it has any") {
  const Scratch folder;
  write_start_model(folder.path(), two_bricks(3000), 2);
  std::vector<float> q(54);
  for (std::size_t i = 0; i < q.size(); ++i) q[i] = static_cast<float>(10 + i);
  const auto at_point_30 = [&](bool with_q) {
    Mesh mesh = two_bricks(2000);
    read_point_model(folder.path(), mesh, 2, with_q);
    return mesh.material_of(1).at(point_positions(mesh, 2)[30]);
  };
  write_point_file(folder.path(), "qmu", q);
  CHECK(at_point_30(true).vs == 3000);
  CHECK(at_point_30(true).q_mu == 40);
  CHECK(at_point_30(true).q_kappa == 400);
  q[30] = 77;
  write_point_file(folder.path(), "qkappa", q);
  CHECK(at_point_30(true).q_kappa == 77);
  q[3] = NAN;
  write_point_file(folder.path(), "qkappa", q);
  check_error([&] { at_point_30(true); }, {"qkappa.bin: value 4 is nan"});
  CHECK(at_point_30(false).q_mu == 200);
}

TEST_CASE("a start replaces an earlier start, but not a model that was changed") {
  const Scratch folder;
  const auto stored_vs = [&] { return read_fortran_record(folder.path() / "proc000000_vs.bin").front(); };
  CHECK(write_start_model(folder.path(), two_bricks(3000), 2));
  CHECK(write_start_model(folder.path(), two_bricks(3100), 2));
  CHECK(stored_vs() == 3100);
  CHECK(holds_start_model(folder.path()));
  write_point_file(folder.path(), "vs", std::vector<float>(54, 2900));
  CHECK_FALSE(holds_start_model(folder.path()));
  CHECK_FALSE(write_start_model(folder.path(), two_bricks(3100), 2));
  CHECK(stored_vs() == 2900);
}

TEST_CASE_FIXTURE(ExampleRun, "a model by point is read from one place, whatever the output folder holds") {
  const Mesh mesh = load().mesh;
  const std::filesystem::path local = path() / "OUTPUT_FILES/DATABASES_MPI";
  const std::filesystem::path in_output = out("event/DATABASES_MPI");
  const Words command = run("event", {"--set", "MODEL=gll"});
  const std::vector<float> slower(480 * 125, 1500);
  write_start_model(in_output, mesh, 4);
  check_failure(command, {"OUTPUT_FILES/DATABASES_MPI/proc000000_rho.bin', which is missing", "LOCAL_PATH"});

  write_start_model(local, mesh, 4);
  write_point_file(in_output, "vs", slower);
  check_failure(command, {"only the start that an earlier run left", "event/DATABASES_MPI"});

  write_point_file(local, "vs", slower);
  write_point_file(in_output, "vs", std::vector<float>(slower.size(), 1400));
  succeed(command);
  succeed(run("fresh", {"--set", "MODEL=gll"}));
  succeed(compare("event", "fresh", "0"));
  const std::string info =
      succeed(sem_command({"info", path(), "--device", "serial", "--set", "MODEL=gll"})).output;
  CHECK(holds(info, " 3000 to 5500 m/s\n"));
  CHECK(holds(info, " 1500 m/s\n"));
}

TEST_CASE("a noise distribution weighs and turns the forces of step 2") {
  const Scratch folder;
  folder.write("NOISE_TOMOGRAPHY/use_external_noise_distribution", "1\n");
  folder.write("NOISE_TOMOGRAPHY/irec_main_noise", "1\n");
  folder.write("NOISE_TOMOGRAPHY/nu_main", "0\n0\n1\n");
  folder.write("NOISE_TOMOGRAPHY/S_squared", "0 0\n1 1\n2 0\n");
  const auto write = [&](const char* name, float first_face, float second_face) {
    std::vector<float> values(9, first_face);
    values.resize(18, second_face);
    write_point_file(folder.path() / "MODEL", name, values);
  };
  const auto case_of_step = [](int step) {
    return Case{.settings = {.steps = 3, .dt = 1},
                .mesh = two_bricks(3000),
                .stations = {{"XX", "S", {500, 500, 1000}}},
                .imaging = {.noise_step = step, .local_path = "MODEL"}};
  };
  Case first = case_of_step(1);
  check_error([&] { NoiseStep(first, 2, folder.path(), folder.path()); }, {"mask_noise.bin", "missing"});
  write("mask_noise", 1, 1);
  write("normal_x_noise", 0, 2);
  write("normal_y_noise", 0, 0);
  write("normal_z_noise", 1, 0);

  // The whole surface moves by (1, 2, 3).
  const NoiseStep step(first, 2, folder.path(), folder.path());
  std::vector<Seismogram> motion;
  for (std::size_t station = 1; station < first.stations.size(); ++station) {
    for (int c = 0; c < 3; ++c)
      motion.push_back({.station = station, .component = c, .samples = std::vector(3, c + 1.0)});
  }
  step.store_surface(motion, {});

  write("mask_noise", 0.5, 0.25);
  Case second = case_of_step(2);
  const NoiseStep correlation(second, 2, folder.path(), folder.path());
  Point total{};
  for (const Source& source : second.sources)
    total = total + source.force * source.samples[0] * source.direction;
  CHECK(total[0] == Approx(1e6 * 0.25 * 2 * 2));
  CHECK(total[1] == 0);
  CHECK(total[2] == Approx(1e6 * 0.5 * 3));

  // The same from two of SPECFEM3D's processes, of which the first has the second face.
  for (const int process : {0, 1}) {
    const std::string name = "APART/proc00000" + std::to_string(process) + "_";
    std::string points =
        "# vtk DataFile Version 3.1\ntitle\nASCII\nDATASET UNSTRUCTURED_GRID\nPOINTS 9 float\n";
    for (int i = 0; i < 9; ++i)
      points += std::to_string(1000 * (1 - process) + 500 * (i / 3)) + " " + std::to_string(500 * (i % 3)) +
                " 1000\n";
    folder.write(name + "free_surface.vtk", points);
    for (const std::string file :
         {"mask_noise.bin", "normal_x_noise.bin", "normal_y_noise.bin", "normal_z_noise.bin"}) {
      const std::vector<float> both = read_fortran_record(folder.path() / ("MODEL/proc000000_" + file));
      write_fortran_record(folder.path() / (name + file), std::span(both).subspan(9 * (1 - process), 9));
    }
  }
  Case apart = case_of_step(2);
  apart.imaging.local_path = "APART";
  NoiseStep(apart, 2, folder.path(), folder.path()).main_station();
  CHECK(std::ranges::equal(apart.sources, second.sources, {}, &Source::force, &Source::force));

  write("normal_y_noise", 1, 0);
  check_error([&] { NoiseStep(second, 2, folder.path(), folder.path()); }, {"have changed"});
}

TEST_CASE("the integrals of a kernel tell the elements of a small sample apart") {
  const Scratch folder;
  Sensitivities kernels;
  for (const KernelName& kernel : kernel_names) (kernels.*kernel.values).assign(54, 1);
  write_kernels({folder.path(), folder.path()}, two_bricks(3000, 1e-4), 2, kernels, {});
  CHECK(holds(read_file(folder.path() / "kernel_integrals.txt"), "\n0.00015 5e-05 5e-05 1.000000e-12 "));
}
