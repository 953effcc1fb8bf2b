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

  setenv("OMPI_COMM_WORLD_SIZE", "3", 1);
  sennit::test::check_error([&] { run_case(options); }, {"started as 3 ranks", "has no MPI"});
  unsetenv("OMPI_COMM_WORLD_SIZE");
}
