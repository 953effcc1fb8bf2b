#pragma once

#include "sem/mesh/mesh.hpp"

namespace sennit::sem {

/// Which solids have memory variables.
enum class Lossy : std::uint8_t { none, by_q, all };

/// The measured time of an element over that of a fluid one. A material that varies is judged at the corners,
/// or as a whole until its model is fetched.
int work_of(const Mesh& mesh, std::size_t element, Lossy lossy);

/// The part of each element that is held here, with equal work in the parts. They are stretches of the curve
/// of `space_filling_order`: the mesh is halved again and again across its widest direction. All ranks of the
/// mesh call this, and no two may hold the same element.
std::vector<std::int32_t> bisect_mesh(const Mesh& mesh, int parts, Lossy lossy);

}  // namespace sennit::sem
