#pragma once

#include "sem/grid/options.hpp"
#include "sem/output/run_state.hpp"

namespace sennit::sem {

/// This rank's records, from the state in a checkpoint of version 1 or 2. There each of `ranks` packed its
/// own arrays, and had the elements as `element_ranks` says, which is empty for one process. The mesh must be
/// whole.
RunState unpack_state(const Case& simulation, const Survey& survey, const SolverOptions& options,
                      std::span<const std::byte> packed, int ranks,
                      std::span<const std::int32_t> element_ranks);

}  // namespace sennit::sem
