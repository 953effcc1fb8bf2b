#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sem/output/seismogram.hpp"

namespace sennit::sem {

/// One component of a run and of its reference, at the same times.
struct TracePair {
  char component = 'Z';
  Seismogram run;
  Seismogram reference;
};

/// The components of one quantity at one station.
struct StationMisfit {
  std::string station;
  Quantity quantity = Quantity::displacement;
  std::vector<TracePair> pairs{};
  double misfit = 0;  ///< |run - reference| / |reference| in the L2 norm, over all components.
};

struct Comparison {
  std::vector<StationMisfit> misfits;
  std::vector<std::string> notes;  ///< Ways in which the two folders were not alike.
};

/// Compares every text seismogram of `reference` with its namesake in `run`, whose band letter may differ.
/// Only the times that both cover count; where the time axes differ, the run is interpolated. Throws if the
/// run lacks a seismogram.
Comparison compare_folders(const std::filesystem::path& run, const std::filesystem::path& reference);

}  // namespace sennit::sem
