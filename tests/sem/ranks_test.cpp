#include <algorithm>
#include <cmath>

#include "command.hpp"
#include "sem/mesh/import.hpp"
#include "sem/team/partition.hpp"
#include "sem/text/fortran_record.hpp"

using namespace sennit::sem;
using namespace sennit::test;

namespace {

Words on_ranks(int count, Words command) {
  // Open MPI's settings for a small machine, for a container, and for staying on this host.
  command.insert(command.begin(),
                 {"/usr/bin/env", "OMPI_MCA_rmaps_base_oversubscribe=1", "OMPI_MCA_mpi_yield_when_idle=1",
                  "OMPI_MCA_hwloc_base_binding_policy=none", "OMPI_ALLOW_RUN_AS_ROOT=1",
                  "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader",
                  SENNIT_MPIRUN, "-n", std::to_string(count)});
  return command;
}

/// The example with a lake in its basin, and attenuation.
struct Lake : ExampleRun {
  Lake() {
    edit("meshfem3D_files/Mesh_Par_file", "2100     3000  1600  9999    40   0           2",
         "1000 1500 0 9999 9999 0 1");
    edit("Par_file", "ATTENUATION                     = .false.", "ATTENUATION = T");
    edit("CMTSOLUTION", "2400.0", "5400.0");
    write("DATA/STATIONS", "ROCK EX 2100 4300 0 0\nLAKE EX 4100 6600 0 400\nDEEP EX 5700 6300 0 3300\n");
  }
};

}  // namespace

TEST_CASE_FIXTURE(Lake, "a partition is balanced by cost and keeps coupled elements together") {
  const Mesh mesh = load().mesh;
  const std::vector<std::int32_t> parts = partition_mesh(mesh, 4, 6);
  std::array<int, 4> costs{};
  for (std::size_t element = 0; element < parts.size(); ++element)
    costs.at(parts[element]) += mesh.material_of(element).medium == Medium::solid ? 6 : 1;
  CHECK(*std::max_element(costs.begin(), costs.end()) < 1.1 * (450 * 6 + 30) / 4);
  for (const auto& [a, b] : shared_faces(mesh))
    if (mesh.material_of(a.element).medium != mesh.material_of(b.element).medium)
      CHECK(parts[a.element] == parts[b.element]);
  CHECK(partition_mesh(box_mesh({2, 1, 1}, {{0, 0, 0}, {1, 1, 1}}, {}), 3, 2) == std::vector{0, 1});
}

TEST_CASE_FIXTURE(Lake, "1, 2, 3 and 4 ranks agree on a coupled, attenuating case") {
  const Words shorter{"--set", "NSTEP=220"};
  succeed(run("1", shorter));
  succeed(on_ranks(3, run("3", {"--set", "NSTEP=220", "--stop-after", "150"})));
  for (const int count : {2, 3, 4}) {
    const std::string name = std::to_string(count);
    const Outcome outcome = succeed(on_ranks(count, run(name, {"--set", "NSTEP=220", "--resume"})));
    CHECK(outcome.output.find("elements") == outcome.output.rfind("elements"));
    CHECK(holds(outcome.output, "resumed") == (count == 3));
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
  double difference = 0, size = 0;
  for (std::size_t i = 0; i < kernels[0].size(); ++i) {
    difference = std::hypot(difference, kernels[0][i] - kernels[1].at(i));
    size = std::hypot(size, kernels[0][i]);
  }
  CHECK(difference / size < 1e-3);
}

TEST_CASE_FIXTURE(ExampleRun, "an error on one rank or on all ends the run with one message") {
  for (const Words& command : {run("DATA/STATIONS"), run("out", {"--set", "GRAVITY=T"})}) {
    const Outcome outcome = run_program(on_ranks(3, command));
    CHECK(outcome.status == 1);
    CHECK(holds(outcome.errors, "sennit: "));
    CHECK(outcome.errors.find("sennit: ") == outcome.errors.rfind("sennit: "));
  }
}
