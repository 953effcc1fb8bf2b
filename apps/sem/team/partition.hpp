#pragma once

#include "sem/division/bisection.hpp"

namespace sennit::sem {

/// The rank of each element of a whole mesh, in a run that wrote a checkpoint of version 1 or 2. METIS chose
/// them, and gives the same in every process.
std::vector<std::int32_t> partition_mesh(const Mesh& mesh, int parts, Lossy lossy);

}  // namespace sennit::sem
