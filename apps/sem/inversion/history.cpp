// The steps that L-BFGS remembers are the differences of its last iterates. Each of those has a file of its
// own, so an iteration writes only one.

#include "sem/inversion/history.hpp"

#include <fmt/core.h>

#include <set>

#include "common/output_file.hpp"
#include "sem/device/state.hpp"
#include "sem/output/checkpoint.hpp"
#include "sem/ranks/joint_file.hpp"

namespace sennit::sem {
namespace {

std::filesystem::path iterate_file(const std::filesystem::path& state, const InversionHistory& history,
                                   std::int64_t steps_back) {
  return state.parent_path() / "iterates" /
         fmt::format("{}_{}.bin", history.stage + 1, history.stage_iterations - steps_back);
}

}  // namespace

InversionSnapshot::InversionSnapshot(const InversionHistory& history, const Stage::Scaling& scaling)
    : history_{history.records,
               history.stage,
               history.stage_iterations,
               history.stage_has_ended,
               {history.search.current}},
      secants_(std::ssize(history.search.secants)),
      scaling_(scaling) {}

void InversionSnapshot::save(const std::filesystem::path& path, std::uint64_t fingerprint) const {
  const Iterate& current = history_.search.current;
  const std::filesystem::path newest = iterate_file(path, history_, 0);
  app::make_folder(newest.parent_path());
  write_state(inversion_state, newest, fingerprint, {bytes_in(current.x), bytes_in(current.gradient)});

  const std::array<std::int64_t, 5> counts{std::ssize(history_.records), secants_, history_.stage,
                                           history_.stage_iterations, history_.stage_has_ended ? 1 : 0};
  write_state(inversion_state, path, fingerprint,
              {bytes_in(counts), bytes_in(std::array{scaling_.misfit, current.value}),
               bytes_in(history_.records), bytes_in(scaling_.weights)});

  std::set<std::filesystem::path> stale(std::filesystem::directory_iterator(newest.parent_path()), {});
  for (std::int64_t back = 0; back <= secants_; ++back) stale.erase(iterate_file(path, history_, back));
  for (const std::filesystem::path& file : stale) {
    if (file.extension() == ".bin" || file.extension() == ".partial") remove(file);
  }
}

std::pair<InversionHistory, Stage::Scaling> load_inversion(const std::filesystem::path& path,
                                                           std::uint64_t fingerprint,
                                                           const ModelSpace& space) {
  const std::vector<std::byte> bytes = read_state(inversion_state, path, fingerprint);
  std::span<const std::byte> state = bytes;
  const auto counts = take_state<std::int64_t>(state, 5);
  const auto misfits = take_state<double>(state, 2);
  InversionHistory history{take_state<IterationRecord>(state, counts[0]), counts[2], counts[3],
                           counts[4] != 0};
  Stage::Scaling scaling{misfits[0], Field(take_state<float>(state, space.points()))};
  for (std::int64_t back = counts[1]; back >= 0; --back) {
    const std::vector<std::byte> fields =
        read_state(inversion_state, iterate_file(path, history, back), fingerprint);
    state = fields;
    Iterate next{Field(take_state<float>(state, space.size())), misfits[1],
                 Field(take_state<float>(state, space.size()))};
    if (back == counts[1]) {
      history.search.current = std::move(next);
    } else {
      history.search.move_to(std::move(next));
    }
  }
  return {std::move(history), std::move(scaling)};
}

}  // namespace sennit::sem
