#include "sem/team/team.hpp"

#include <cstdlib>

namespace sennit::sem {
namespace {

class Alone final : public Team {
public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  int local_rank() const override { return 0; }
  int local_size() const override { return 1; }
  double seconds_waited() const override { return 0; }
  void start(std::span<const Swap>) override {}
  void finish() override {}
  void sum(std::span<double>) override {}
  void maximum(std::span<double>) override {}
  std::vector<std::vector<std::byte>> gather(std::span<const std::byte> bytes) override {
    return {{bytes.begin(), bytes.end()}};
  }
  std::vector<std::int32_t> divide(const Mesh&, int) const override { return {}; }
};

}  // namespace

int launched_ranks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"})
    if (const char* value = std::getenv(name)) return std::atoi(value);
  return 1;
}

void work_as_team(const std::function<void(Team&)>& work) {
  // Starting MPI takes a noticeable time, so a lone process does without.
  if (launched_ranks() > 1) return work_on_mpi(work);
  Alone team;
  work(team);
}

}  // namespace sennit::sem
