#pragma once

#include "sem/division/bisection.hpp"

namespace sennit::sem {

/// Gives each of `ranks` an equal share of the work, and keeps each fluid element with the solid ones that it
/// lies on. Either every rank has the whole mesh, and keeps it, or each has an excerpt of any elements that
/// no other has. All ranks call this.
void divide_mesh(Mesh& mesh, Ranks& ranks, Lossy lossy);

}  // namespace sennit::sem
