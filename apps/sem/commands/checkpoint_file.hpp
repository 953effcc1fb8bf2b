#pragma once

#include "sem/commands/method.hpp"
#include "sem/solver/solver.hpp"

namespace sennit::sem {

/// The checkpoint of a forward run, in its output folder.
class CheckpointFile {
public:
  /// All ranks make each call. The mesh must be whole if the checkpoint `needs_whole_mesh`.
  CheckpointFile(const Case& simulation, const CaseOptions& options, const std::filesystem::path& output);

  static bool needs_whole_mesh(const std::filesystem::path& output);

  const std::filesystem::path& path() const { return path_; }
  bool exists() const { return std::filesystem::exists(path_); }

  /// That of the run which wrote it. Throws if the options or the frames ask for another.
  Method method() const;
  /// `solver` must have that method.
  void restore(Solver& solver) const;
  void save(const Solver& solver, const Method& method) const;
  /// Only for rank 0.
  void remove() const;

private:
  /// That of versions 1 and 2, for a run in one process.
  std::uint64_t whole_fingerprint() const;
  std::uint64_t fingerprint() const;

  const Case& case_;
  const CaseOptions& options_;
  std::filesystem::path path_;
};

}  // namespace sennit::sem
