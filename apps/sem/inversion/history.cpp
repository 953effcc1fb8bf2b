// The steps that L-BFGS remembers are the differences of its last iterates. Each of those has a file of its
// own, so an iteration writes only one.

#include "sem/inversion/history.hpp"

#include <fmt/core.h>

#include <set>

#include "common/output_file.hpp"
#include "sem/device/state.hpp"
#include "sem/output/checkpoint.hpp"

namespace sennit::sem {
namespace {

std::filesystem::path iterate_file(const std::filesystem::path& state, const InversionHistory& history,
                                   std::int64_t steps_back) {
  return state.parent_path() / "iterates" /
         fmt::format("{}_{}.bin", history.stage + 1, history.stage_iterations - steps_back);
}

}  // namespace

void save_inversion(const std::filesystem::path& path, std::uint64_t fingerprint,
                    const InversionHistory& history, const Stage::Scaling& scaling) {
  const Lbfgs& search = history.search;
  const std::filesystem::path newest = iterate_file(path, history, 0);
  app::make_folder(newest.parent_path());
  std::vector<std::byte> state;
  state.reserve(2 * sizeof(float) * search.current.x.size());
  append_state(state, search.current.x);
  append_state(state, search.current.gradient);
  write_state(inversion_state, newest, fingerprint, state);

  state.clear();
  append_state(
      state, std::vector<std::int64_t>{std::ssize(history.records), std::ssize(search.secants), history.stage,
                                       history.stage_iterations, history.stage_has_ended ? 1 : 0});
  append_state(state, std::vector{scaling.misfit, search.current.value});
  append_state(state, history.records);
  append_state(state, scaling.weights);
  write_state(inversion_state, path, fingerprint, state);

  std::set<std::filesystem::path> stale(std::filesystem::directory_iterator(newest.parent_path()), {});
  for (std::int64_t back = 0; back <= std::ssize(search.secants); ++back)
    stale.erase(iterate_file(path, history, back));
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
  Stage::Scaling scaling{misfits[0], take_state<float>(state, space.points())};
  for (std::int64_t back = counts[1]; back >= 0; --back) {
    const std::vector<std::byte> fields =
        read_state(inversion_state, iterate_file(path, history, back), fingerprint);
    state = fields;
    Iterate next{take_state<float>(state, space.size()), misfits[1], take_state<float>(state, space.size())};
    if (back == counts[1]) {
      history.search.current = std::move(next);
    } else {
      history.search.move_to(std::move(next));
    }
  }
  return {std::move(history), std::move(scaling)};
}

}  // namespace sennit::sem
