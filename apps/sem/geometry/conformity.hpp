#pragma once

#include "sem/mesh/mesh.hpp"

namespace sennit::sem {

/// Throws, with a position, unless the elements make one body in which those that touch share a whole face,
/// and the listed boundaries are on its outside. No element may be inverted. All ranks call this.
void check_conformity(const Mesh& mesh);

}  // namespace sennit::sem
