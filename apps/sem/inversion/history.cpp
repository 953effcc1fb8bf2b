// The steps that L-BFGS remembers are the differences of its last iterates. Each of those has a file of its
// own, with a record for each element, so an iteration writes only one. The small file that names them is
// replaced last.

#include "sem/inversion/history.hpp"

#include <fmt/core.h>

#include <set>

#include "common/output_file.hpp"
#include "sem/device/state.hpp"
#include "sem/ranks/joint_file.hpp"

namespace sennit::sem {
namespace {

template <class T>
std::uint64_t hash_of_list(const std::vector<T>& values) {
  Hasher hash;
  hash.add_all(values);
  return hash.value();
}

}  // namespace

InversionState::InversionState(const std::filesystem::path& output, const Experiment& experiment,
                               const InvertOptions& options)
    : path_(output / "inversion.bin"),
      experiment_(experiment),
      mesh_(experiment.simulation().mesh),
      options_(options) {}

std::vector<NamedHash> InversionState::conditions(std::int64_t stage) const {
  auto bands = options_.bands;
  bands.resize(stage + 1);
  std::vector<NamedHash> all{{"--misfit", static_cast<std::uint64_t>(misfit_kind_named(options_.misfit))},
                             {"--band", hash_of_list(bands)},
                             {"--window", hash_of_list(options_.window)},
                             {"--parameters", hash_of_list(experiment_.space().unknowns())},
                             {"--smooth", hash_of_list(options_.smoothing)},
                             {"--vp-range", hash_of_list(options_.vp_range)},
                             {"--vs-range", hash_of_list(options_.vs_range)},
                             {"--source-mask", hash_of_list(std::vector{options_.source_mask})},
                             {"--update-fluid", options_.update_fluid},
                             {"--no-preconditioner", options_.no_preconditioner},
                             {"--checkerboard", hash_of_list(options_.checkerboard)}};
  all.insert(all.end(), experiment_.hashes().begin(), experiment_.hashes().end());
  return all;
}

void InversionState::check_conditions(std::int64_t stage, std::span<const std::uint64_t> saved) const {
  const std::vector<NamedHash> now = conditions(stage);
  const auto changed = std::ranges::mismatch(now, saved, {}, &NamedHash::hash).in1;
  if (changed != now.end())
    refuse_state(inversion_state, path_, fmt::format("{} has changed since it was written", changed->name));
}

std::filesystem::path InversionState::iterate_file(const InversionHistory& history,
                                                   std::int64_t steps_back) const {
  return path_.parent_path() / "iterates" /
         fmt::format("{}_{}.bin", history.stage + 1, history.stage_iterations - steps_back);
}

std::filesystem::path InversionState::weights_file(const InversionHistory& history) const {
  return iterate_file(history, 0).replace_filename(fmt::format("{}_weights.bin", history.stage + 1));
}

RunState InversionState::records_of(std::initializer_list<const Field*> fields) const {
  const ModelSpace& space = experiment_.space();
  RunState state{.elements = std::vector<Record>(mesh_.element_count())};
  const std::size_t each = space.points_per_element();
  app::parallel_for(space.elements().size(), [&](std::size_t i) {
    for (const Field* field : fields) {
      for (std::size_t first = i * each; first < field->size(); first += space.points()) {
        const auto bytes = std::as_bytes(std::span(*field).subspan(first, each));
        Record& record = state.elements[space.elements()[i]];
        record.insert(record.end(), bytes.begin(), bytes.end());
      }
    }
  });
  return state;
}

void InversionState::read_fields(const std::filesystem::path& file, std::uint64_t fingerprint,
                                 std::initializer_list<Field*> fields) const {
  const ModelSpace& space = experiment_.space();
  const RunState state = read_run_state(inversion_state, file, mesh_, fingerprint, {});
  RecordMover records = RecordMover::out_of(state.elements);
  const std::size_t each = space.points_per_element();
  app::parallel_for(space.elements().size(), [&](std::size_t i) {
    for (Field* field : fields) {
      for (std::size_t first = i * each; first < field->size(); first += space.points())
        records.move(space.elements()[i], std::span(*field).subspan(first, each));
    }
  });
  records.finish();
}

InversionState::Update InversionState::update_for(const InversionHistory& history,
                                                  const Stage::Scaling& scaling) const {
  const Iterate& current = history.search.current;
  Update update{.history = {history.records,
                            history.stage,
                            history.stage_iterations,
                            history.stage_has_ended,
                            {{current.x, current.value}}},
                .secants = std::ssize(history.search.secants),
                .first_misfit = scaling.misfit,
                .iterate = records_of({&current.x, &current.gradient})};
  if (history.stage_iterations == 0) update.weights = records_of({&scaling.weights});
  return update;
}

void InversionState::save(const Update& update) const {
  const InversionHistory& history = update.history;
  std::vector<std::uint64_t> hashes;
  for (const NamedHash& condition : conditions(history.stage)) hashes.push_back(condition.hash);
  const std::uint64_t fingerprint = hash_of_list(hashes);
  const std::filesystem::path folder = weights_file(history).parent_path();
  if (mesh_.ranks->is_root()) app::make_folder(folder);
  if (update.weights)
    write_run_state(inversion_state, weights_file(history), mesh_, fingerprint, 0, *update.weights);
  write_run_state(inversion_state, iterate_file(history, 0), mesh_, fingerprint, 0, update.iterate);
  if (!mesh_.ranks->is_root()) return;

  const std::array<std::int64_t, 6> counts{
      std::ssize(history.records),     update.secants,    history.stage, history.stage_iterations,
      history.stage_has_ended ? 1 : 0, std::ssize(hashes)};
  write_state(inversion_state, path_, fingerprint,
              {bytes_in(counts), bytes_in(std::array{update.first_misfit, history.search.current.value}),
               bytes_in(history.records), bytes_in(hashes)});

  std::set<std::filesystem::path> stale(std::filesystem::directory_iterator(folder), {});
  stale.erase(weights_file(history));
  for (std::int64_t back = 0; back <= update.secants; ++back) stale.erase(iterate_file(history, back));
  for (const std::filesystem::path& file : stale) {
    if (file.extension() == ".bin" || file.extension() == ".partial") remove(file);
  }
}

std::pair<InversionHistory, Stage::Scaling> InversionState::load() const {
  const StateHeader header = read_state_header(inversion_state, path_);
  if (header.version == 1) refuse_state(inversion_state, path_, "it has version 1, which no release wrote");
  const std::vector<std::byte> bytes = read_state(inversion_state, path_, header.fingerprint);
  std::span<const std::byte> state = bytes;
  const auto counts = take_state<std::int64_t>(state, 6);
  const auto misfits = take_state<double>(state, 2);
  InversionHistory history{take_state<IterationRecord>(state, counts[0]), counts[2], counts[3],
                           counts[4] != 0};
  check_conditions(history.stage, take_state<std::uint64_t>(state, counts[5]));

  const ModelSpace& space = experiment_.space();
  Stage::Scaling scaling{misfits[0], Field(space.points())};
  read_fields(weights_file(history), header.fingerprint, {&scaling.weights});
  for (std::int64_t back = counts[1]; back >= 0; --back) {
    Iterate next{Field(space.size()), misfits[1], Field(space.size())};
    read_fields(iterate_file(history, back), header.fingerprint, {&next.x, &next.gradient});
    if (back == counts[1]) {
      history.search.current = std::move(next);
    } else {
      history.search.move_to(std::move(next));
    }
  }
  return {std::move(history), std::move(scaling)};
}

}  // namespace sennit::sem
