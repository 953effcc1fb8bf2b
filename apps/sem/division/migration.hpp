#pragma once

#include "sem/mesh/mesh.hpp"

namespace sennit::sem {

/// Sends each own element of an excerpt to its rank in `destinations`, and to all ranks that have an element
/// near it. Nearness goes by position, so that nodes can still be welded and cracks found. All ranks call
/// this.
void migrate(Mesh& mesh, std::span<const std::int32_t> destinations);

/// Numbers from zero the distinct ones among `numbers`, and returns those in rising order.
std::vector<std::int64_t> renumber(std::span<const std::int64_t> numbers, std::vector<std::int32_t>& places);

}  // namespace sennit::sem
