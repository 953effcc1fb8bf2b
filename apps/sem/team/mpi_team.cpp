#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <thread>

#include "sem/team/partition.hpp"
#include "sem/team/team.hpp"

namespace sennit::sem {
namespace {

/// MPI counts in ints, so long arrays go in pieces.
template <class T, class Send>
void in_pieces(std::span<T> values, Send send) {
  constexpr std::size_t most = 1 << 28;
  for (std::size_t first = 0; first < values.size(); first += most)
    send(values.data() + first, static_cast<int>(std::min(most, values.size() - first)));
}

class MpiTeam final : public Team {
public:
  MpiTeam() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank_);
    MPI_Comm_free(&machine);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  int local_rank() const override { return local_rank_; }

  void start(std::span<const Swap> swaps) override {
    for (const Swap& swap : swaps) {
      in_pieces(swap.incoming, [&](std::byte* bytes, int count) {
        MPI_Irecv(bytes, count, MPI_BYTE, swap.rank, halo_tag, MPI_COMM_WORLD, &requests_.emplace_back());
      });
      in_pieces(swap.outgoing, [&](const std::byte* bytes, int count) {
        MPI_Isend(bytes, count, MPI_BYTE, swap.rank, halo_tag, MPI_COMM_WORLD, &requests_.emplace_back());
      });
    }
  }

  void finish() override {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    requests_.clear();
  }

  void sum(std::span<double> values) override {
    in_pieces(values, [](double* piece, int count) {
      MPI_Allreduce(MPI_IN_PLACE, piece, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    });
  }

  void sum_to_root(std::span<float> values) override {
    in_pieces(values, [&](float* piece, int count) {
      MPI_Reduce(is_root() ? MPI_IN_PLACE : piece, is_root() ? piece : nullptr, count, MPI_FLOAT, MPI_SUM, 0,
                 MPI_COMM_WORLD);
    });
  }

  std::vector<std::vector<std::byte>> gather(std::span<const std::byte> bytes) override {
    const std::uint64_t own_size = bytes.size();
    std::vector<std::uint64_t> sizes(size_);
    MPI_Gather(&own_size, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    if (!is_root()) {
      in_pieces(bytes, [](const std::byte* piece, int count) {
        MPI_Send(piece, count, MPI_BYTE, 0, gather_tag, MPI_COMM_WORLD);
      });
      return {};
    }
    std::vector<std::vector<std::byte>> parts{{bytes.begin(), bytes.end()}};
    for (int from = 1; from < size_; ++from) {
      in_pieces(std::span(parts.emplace_back(sizes[from])), [&](std::byte* piece, int count) {
        MPI_Recv(piece, count, MPI_BYTE, from, gather_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      });
    }
    return parts;
  }

  std::vector<std::int32_t> divide(const Mesh& mesh, int solid_cost) const override {
    return partition_mesh(mesh, size_, solid_cost);
  }

private:
  static constexpr int halo_tag = 0;
  static constexpr int gather_tag = 1;

  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  std::vector<MPI_Request> requests_;
};

/// A failed rank cannot count on the others, which may be waiting for it, to take part in anything. So it
/// waits the longer the higher its number, and the first to wake speaks and ends them all.
[[noreturn]] void end_all_ranks(const Team& team, const char* message) {
  if (!team.is_root()) std::this_thread::sleep_for(std::chrono::seconds(4 + std::min(team.rank(), 20)));
  std::fflush(stdout);
  if (team.is_root()) {
    std::fprintf(stderr, "sennit: %s\n", message);
  } else {
    std::fprintf(stderr, "sennit: on rank %d: %s\n", team.rank(), message);
  }
  std::_Exit(1);  // The launcher ends the rest, and says less about it than after MPI_Abort.
}

}  // namespace

void work_on_mpi(const std::function<void(Team&)>& work) {
  MpiTeam team;
  try {
    work(team);
  } catch (const std::exception& error) {
    end_all_ranks(team, error.what());
  }
  MPI_Finalize();
}

}  // namespace sennit::sem
