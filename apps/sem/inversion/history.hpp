#pragma once

#include <cstdint>
#include <filesystem>

#include "sem/inversion/stage.hpp"

namespace sennit::sem {

/// A row of misfit.csv.
struct IterationRecord {
  std::int64_t stage = 0;
  double misfit = 0;
  double relative = 1;  ///< Over the misfit with which the stage began.
  double largest_change = 0;
  std::int64_t trials = 0;
};

/// All that an inversion needs to go on.
struct InversionHistory {
  std::vector<IterationRecord> records{};  ///< By iteration, from the starting model on.
  std::int64_t stage = 0;
  std::int64_t stage_iterations = 0;
  bool stage_has_ended = false;  ///< No step lowers its misfit.
  Lbfgs search{};
};

/// A copy of what an iteration adds to the saved state, which can be written while the search goes on.
class InversionSnapshot {
public:
  /// `scaling` must stay as it is.
  InversionSnapshot(const InversionHistory& history, const Stage::Scaling& scaling);

  const Field& x() const { return history_.search.current.x; }
  std::span<const IterationRecord> records() const { return history_.records; }
  void save(const std::filesystem::path& path, std::uint64_t fingerprint) const;

private:
  InversionHistory history_;  ///< Without the secants.
  std::int64_t secants_;
  const Stage::Scaling& scaling_;
};

/// Throws if the file is damaged, or has another fingerprint.
std::pair<InversionHistory, Stage::Scaling> load_inversion(const std::filesystem::path& path,
                                                           std::uint64_t fingerprint,
                                                           const ModelSpace& space);

}  // namespace sennit::sem
