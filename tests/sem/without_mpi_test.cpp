// The commands, linked as they are in a build without MPI.

#include <doctest/doctest.h>

#include <cstdlib>

#include "sem/commands/commands.hpp"
#include "sem/output/trace.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

using namespace sennit::sem;

TEST_CASE("a build without MPI runs on one device, and refuses to be one of several ranks") {
  const sennit::test::Scratch folder;
  init_case(folder.path());
  const RunOptions options{.input = {.folder = folder.path(), .overrides = {"NSTEP=60"}, .device = "serial"}};
  run_case(options);
  const auto trace = read_text_seismogram(folder.path() / "OUTPUT_FILES/EX.S1.BXZ.semd");
  REQUIRE(trace.samples.size() == 60);
  CHECK(trace.samples.back() != 0);

  for (const auto& [variable, said] : {std::pair{"OMPI_COMM_WORLD_SIZE", "started as one of 3 ranks"},
                                       {"PMIX_RANK", "started as rank 3"},
                                       {"PALS_RANKID", "started as rank 3"}}) {
    setenv(variable, "3", 1);
    sennit::test::check_error([&] { run_case(options); }, {said, "has no MPI"});
    unsetenv(variable);
  }
}
