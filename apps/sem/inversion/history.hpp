#pragma once

#include <cstdint>
#include <filesystem>

#include "sem/inversion/stage.hpp"
#include "sem/output/run_state.hpp"

namespace sennit::sem {

/// A row of misfit.csv.
struct IterationRecord {
  std::int64_t stage = 0;
  double misfit = 0;
  double relative = 1;  ///< Over the misfit with which the stage began.
  double largest_change = 0;
  std::int64_t trials = 0;
};

/// All that an inversion needs to go on, besides the scaling of its stage.
struct InversionHistory {
  std::vector<IterationRecord> records{};  ///< By iteration, from the starting model on.
  std::int64_t stage = 0;
  std::int64_t stage_iterations = 0;
  bool stage_has_ended = false;  ///< No step lowers its misfit.
  Lbfgs search{};
};

/// The saved state of an inversion, which depends on neither the device nor the ranks. All ranks of the mesh
/// save or load it together.
class InversionState {
public:
  /// What an iteration adds to it. This is a copy, so that it can be saved while the search goes on.
  struct Update {
    InversionHistory history;  ///< Of its search, this has only the current x and value.
    std::int64_t secants = 0;
    double first_misfit = 1;
    RunState iterate;
    std::optional<RunState> weights{};  ///< At the start of a stage.
  };

  InversionState(const std::filesystem::path& output, const Experiment& experiment,
                 const InvertOptions& options);

  const std::filesystem::path& path() const { return path_; }

  Update update_for(const InversionHistory& history, const Stage::Scaling& scaling) const;
  void save(const Update& update) const;
  /// Throws if a file is damaged, or if the case, the events or the options are not those that it was saved
  /// with.
  std::pair<InversionHistory, Stage::Scaling> load() const;

private:
  /// What must stay as it is. That leaves out the number of iterations and the bands of later stages, so that
  /// a finished inversion can be taken further.
  std::vector<NamedHash> conditions(std::int64_t stage) const;
  void check_conditions(std::int64_t stage, std::span<const std::uint64_t> saved) const;
  std::filesystem::path iterate_file(const InversionHistory& history, std::int64_t steps_back) const;
  std::filesystem::path weights_file(const InversionHistory& history) const;
  RunState records_of(std::initializer_list<const Field*> fields) const;
  void read_fields(const std::filesystem::path& file, std::uint64_t fingerprint,
                   std::initializer_list<Field*> fields) const;

  std::filesystem::path path_;
  const Experiment& experiment_;
  const Mesh& mesh_;
  const InvertOptions& options_;
};

}  // namespace sennit::sem
