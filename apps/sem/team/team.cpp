#include "sem/team/team.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "sem/process/memory.hpp"
#include "sem/ranks/mail.hpp"

namespace sennit::sem {
namespace {

std::optional<int> number_in(const char* variable) {
  const char* value = variable != nullptr ? std::getenv(variable) : nullptr;
  return value != nullptr ? std::optional(std::atoi(value)) : std::nullopt;
}

/// A launcher that runs inside another passes that one's variables on, so the inner ones come first.
std::optional<Launch> find_launch() {
  struct Variables {
    const char* rank;
    const char* size;
  };
  for (const auto [rank, size] :
       std::initializer_list<Variables>{{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                        {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
                                        {"PMI_RANK", "PMI_SIZE"},
                                        {"PALS_RANKID", nullptr},
                                        {"ALPS_APP_PE", nullptr}}) {
    if (number_in(rank) || number_in(size)) return Launch{number_in(rank), number_in(size)};
  }
  // A batch script has SLURM_PROCID too, but no step.
  if (const auto tasks = number_in("SLURM_STEP_NUM_TASKS")) return Launch{number_in("SLURM_PROCID"), tasks};
  if (const auto rank = number_in("PMIX_RANK")) return Launch{rank};
  return std::nullopt;
}

}  // namespace

Mail<std::byte> Team::gather(std::span<const std::byte> bytes) {
  Mail<std::byte> mail(size());
  mail[0].assign(bytes.begin(), bytes.end());
  mail = deliver(*this, std::move(mail));
  return is_root() ? std::move(mail) : Mail<std::byte>();
}

std::string Launch::describe() const {
  if (!rank) return fmt::format("one of {} ranks", size.value_or(1));
  return size ? fmt::format("rank {} of {}", *rank, *size) : fmt::format("rank {}", *rank);
}

std::string describe_failure(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) == nullptr) return error.what();
  return fmt::format(
      "out of memory: this process can have at most {}, and the case needs more; use fewer elements, a lower "
      "order or fewer stations, or more memory",
      format_bytes(memory_limit()));
}

void work_alone(const std::function<void(Team&)>& work) {
  try {
    Team team;
    work(team);
  } catch (const std::bad_alloc& error) {
    throw std::runtime_error(describe_failure(error));
  }
}

void work_as_team(const std::function<void(Team&)>& work) {
  // Starting MPI takes a noticeable time, so a lone process does without.
  const std::optional<Launch> launch = find_launch();
  launch && launch->size != 1 ? work_on_mpi(*launch, work) : work_alone(work);
}

}  // namespace sennit::sem
