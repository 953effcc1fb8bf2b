#include <fmt/core.h>

#include "sem/team/partition.hpp"
#include "sem/team/team.hpp"

namespace sennit::sem {

std::vector<std::int32_t> partition_mesh(const Mesh&, int parts, Lossy) {
  throw std::runtime_error(
      fmt::format("this build has no METIS, which it needs to take up the work of {} ranks", parts));
}

void work_on_mpi(const Launch& launch, const std::function<void(Team&)>& work) {
  if (!launch.has_others()) return work_alone(work);
  throw std::runtime_error(
      fmt::format("started as {}, but this build has no MPI; run one process, or install MPI and METIS "
                  "and build again",
                  launch.describe()));
}

}  // namespace sennit::sem
