#pragma once

#include <cstdint>

#include "sem/solver/solver.hpp"

namespace sennit::sem {

enum class WaveKind : std::uint8_t { elastic, acoustic, attenuating };

struct BenchmarkOptions {
  WaveKind kind = WaveKind::elastic;
  int cells = 64;                  ///< Along each edge of the cube.
  bool material_by_point = false;  ///< Speeds that rise with depth inside each element.
  bool finite_q_kappa = false;     ///< With attenuation, the bulk modulus relaxes too.
  int elastic_sheets = 0;          ///< With attenuation, so many sheets of elements at the bottom have none.
  int layer_cells = 0;             ///< The thickness of absorbing layers, in place of the five faces.
  bool shuffled = false;           ///< The elements come in random order.
  int sources = 1;
  int stations = 10;
};

/// The case on which a step is timed: a cube of elements none of which is affine, with five absorbing faces.
/// Its NSTEP is without end.
Case benchmark_case(const BenchmarkOptions& options);

/// Waves that fill that cube, for `Solver::start_from`: a step on zeros would prove nothing.
Point benchmark_motion(Medium medium, const Point& position, double time);

/// Moves every node that is not on the surface of a box-shaped mesh by up to `distance` along each axis.
void displace_inner_nodes(Mesh& mesh, double distance);

/// Puts the elements in a random order, which is the same on every call.
void shuffle_elements(Mesh& mesh);

}  // namespace sennit::sem
