#include <dlfcn.h>
#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>
#include <vector>

#include "sem/process/report.hpp"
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

/// Joins short pieces that follow each other.
void for_each_long_piece(std::span<const FilePiece> pieces,
                         const std::function<void(const FilePiece&)>& visit) {
  constexpr std::size_t long_enough = 4 << 20;
  std::string run;
  std::int64_t start = 0;
  for (const auto& [offset, bytes] : pieces) {
    if (offset != start + std::ssize(run) || run.size() + bytes.size() > long_enough) {
      visit({std::exchange(start, offset), run});
      run.clear();
    }
    if (bytes.size() > long_enough) {
      visit({offset, bytes});
    } else {
      run += bytes;
    }
  }
  visit({start, run});
}

class MpiTeam final : public Team {
public:
  /// `requests` are those under way, in this team and in any that is split from it.
  MpiTeam(MPI_Comm ranks, std::vector<MPI_Request>& requests) : ranks_(ranks), requests_(requests) {
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank_);
    MPI_Comm_size(machine, &local_size_);
    MPI_Comm_free(&machine);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  int local_rank() const override { return local_rank_; }
  int local_size() const override { return local_size_; }
  double seconds_waited() const override { return seconds_waited_; }

  /// A rank that is left alone makes no calls to MPI, and so may be used on any thread.
  std::unique_ptr<Ranks> split(int number) override {
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(ranks_, number, rank_, &part);
    auto team = std::make_unique<MpiTeam>(part, requests_);
    return team->size() > 1 ? std::move(team) : std::make_unique<Ranks>();
  }

  void start(std::span<const Swap> swaps) override {
    for (const Swap& swap : swaps) {
      in_pieces(swap.incoming, [&](std::byte* bytes, int count) {
        MPI_Irecv(bytes, count, MPI_BYTE, swap.rank, halo_tag, ranks_, &requests_.emplace_back());
      });
      in_pieces(swap.outgoing, [&](const std::byte* bytes, int count) {
        MPI_Isend(bytes, count, MPI_BYTE, swap.rank, halo_tag, ranks_, &requests_.emplace_back());
      });
    }
  }

  /// A long message moves only while both ends are inside MPI.
  void keep_moving() override {
    int done = 0;
    MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE);
  }

  void finish() override {
    const double start = MPI_Wtime();
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    seconds_waited_ += MPI_Wtime() - start;
    requests_.clear();
  }

  void sum(std::span<double> values) override { combine(values, MPI_SUM); }
  void maximum(std::span<double> values) override { combine(values, MPI_MAX); }

  /// Each rank writes long runs, so MPI has nothing to gain from a collective call.
  void write(const std::filesystem::path& path, std::span<const FilePiece> pieces,
             app::Durability durability) override {
    std::string failure;
    const auto note = [&](int code) {
      std::array<char, MPI_MAX_ERROR_STRING> text{};
      int length = 0;
      if (code != MPI_SUCCESS && failure.empty() &&
          MPI_Error_string(code, text.data(), &length) == MPI_SUCCESS)
        failure = text.data();
    };
    MPI_File file = MPI_FILE_NULL;
    note(MPI_File_open(ranks_, path.c_str(), MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
    if (!any(!failure.empty())) {
      for_each_long_piece(pieces, [&](const FilePiece& piece) {
        in_pieces(std::span(piece.bytes), [&](const char* bytes, int count) {
          MPI_Status status{};
          int written = 0;
          note(MPI_File_write_at(file, piece.offset + (bytes - piece.bytes.data()), bytes, count, MPI_BYTE,
                                 &status));
          MPI_Get_count(&status, MPI_BYTE, &written);
          if (written != count && failure.empty()) failure = "only a part was written; the disk may be full";
        });
      });
      if (durability == app::Durability::on_disk) note(MPI_File_sync(file));
      note(MPI_File_close(&file));
    }
    if (!failure.empty()) throw std::runtime_error(failure);
  }

  /// The standard has no such question, so it is looked up. Open MPI and MPICH give it the same name.
  bool takes_memory_of(std::string_view device) const override {
    const char* choice = std::getenv("SENNIT_MPI_DEVICE_MEMORY");
    device = device.substr(0, device.find(':'));
    if (device != "cuda" && device != "hip") return false;
    if (choice != nullptr && *choice != 0) return std::string_view(choice) != "0";
    const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
    return device == "cuda" && query != nullptr && query() != 0;
  }

  /// Whether this rank, which has failed, is the one to say so. It cannot count on the others, which may be
  /// waiting for it, to take part in anything. So unless it has already heard of a failure, it tells them
  /// all, and speaks if no lower rank has done the same a moment later.
  bool speaks_for_all() {
    if (!requests_.empty()) return true;  // Their memory is gone, so MPI must not touch them again.
    if (has_heard_from_below(size_)) return false;
    for (int other = 0; other < size_; ++other) {
      if (other != rank_)
        MPI_Isend(nullptr, 0, MPI_BYTE, other, failure_tag, ranks_, &requests_.emplace_back());
    }
    for (int moment = 0; moment < 50; ++moment) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      keep_moving();
      if (has_heard_from_below(rank_)) return false;
    }
    return true;
  }

private:
  static constexpr int halo_tag = 0;
  static constexpr int failure_tag = 1;

  void combine(std::span<double> values, MPI_Op operation) const {
    in_pieces(values, [&](double* piece, int count) {
      MPI_Allreduce(MPI_IN_PLACE, piece, count, MPI_DOUBLE, operation, ranks_);
    });
  }

  /// A probe that finds nothing only then takes in what has arrived, so one more is needed to see it.
  bool has_heard_from_below(int end) const {
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, failure_tag, ranks_, &found, MPI_STATUS_IGNORE);
    for (int other = 0; other < end; ++other) {
      MPI_Iprobe(other, failure_tag, ranks_, &found, MPI_STATUS_IGNORE);
      if (found != 0) return true;
    }
    return false;
  }

  MPI_Comm ranks_;
  std::vector<MPI_Request>& requests_;
  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int local_size_ = 1;
  double seconds_waited_ = 0;
};

[[noreturn]] void end_all_ranks(MpiTeam& team, const char* message) {
  // A silent rank waits to be ended, and speaks after all if the launcher does not do that.
  if (team.size() > 1 && !team.speaks_for_all()) std::this_thread::sleep_for(std::chrono::minutes(1));
  std::fflush(stdout);
  if (team.is_root()) {
    std::fprintf(stderr, "sennit: %s\n", message);
  } else {
    std::fprintf(stderr, "sennit: on rank %d: %s\n", team.rank(), message);
  }
  MPI_Abort(MPI_COMM_WORLD, 1);  // Not every launcher ends the other ranks when one exits.
  std::_Exit(1);
}

/// Under another MPI's launcher, each process takes itself for the only one.
void check_launch(const Launch& launch, const Team& team) {
  if (launch.rank.value_or(team.rank()) == team.rank() && launch.size.value_or(team.size()) == team.size())
    return;
  throw std::runtime_error(fmt::format(
      "started as {}, but MPI has it as rank {} of {}; use the mpirun of the MPI that this program was built "
      "with, or give srun the --mpi option that suits it",
      launch.describe(), team.rank(), team.size()));
}

}  // namespace

void work_on_mpi(const Launch& launch, const std::function<void(Team&)>& work) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  std::vector<MPI_Request> requests;
  MpiTeam team(MPI_COMM_WORLD, requests);
  try {
    check_launch(launch, team);
    if (!team.is_root()) silence_reports();
    work(team);
    team.meet();
  } catch (const std::exception& error) {
    end_all_ranks(team, describe_failure(error).c_str());
  }
  MPI_Finalize();
}

}  // namespace sennit::sem
