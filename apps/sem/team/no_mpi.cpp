#include <fmt/core.h>

#include "sem/team/team.hpp"

namespace sennit::sem {

void work_on_mpi(const std::function<void(Team&)>&) {
  throw std::runtime_error(
      fmt::format("started as {} ranks, but this build has no MPI; run one process, or install MPI and METIS "
                  "and build again",
                  launched_ranks()));
}

}  // namespace sennit::sem
