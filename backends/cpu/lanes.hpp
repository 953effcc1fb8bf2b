#pragma once

#include "ir/kernel.hpp"
#include "ir/ranges.hpp"

namespace sennit::backend {

/// How a value differs between the consecutive indices of a phase that one vector holds.
struct Lanes {
  enum Kind : u8 {
    uniform,  ///< Not at all: it stays a scalar.
    linear,   ///< By `stride` from lane to lane: only lane 0 is computed.
    ordered,  ///< A condition on linear values, used only to branch: the outer lanes tell whether all agree.
    varying,  ///< In any way: it is a vector. Said of a loop, that its lanes go round different numbers of
              ///< times.
  };

  Kind kind = uniform;
  i64 stride = 0;
  /// The stride is 1, and lane 0 is a non-negative multiple of the number of lanes.
  bool aligned = false;

  friend bool operator==(const Lanes&, const Lanes&) = default;
};

/// How to run a phase in vector registers.
struct LanePlan {
  /// The number of lanes; 1 if the phase is better left scalar.
  int width = 1;
  /// The size of the widest vector's scalars, and of a condition's.
  int lane_bytes = 4;
  /// By instruction. All that is outside the phase is uniform.
  std::vector<Lanes> of;
};

/// Finds the most lanes for which no vector is wider than a register, as compilers handle wider ones badly.
LanePlan plan_lanes(const ir::Kernel& kernel, const std::vector<ir::Range>& ranges, ir::Id phase,
                    int vector_bytes);

/// Whether a linear value is known not to wrap around from one lane to the next.
bool is_steady(ir::Scalar type, const ir::Range& range, const Lanes& lanes);

/// Whether the lanes of an access of one scalar lie side by side in memory.
bool is_contiguous(const ir::Kernel& kernel, const LanePlan& plan, const ir::Instruction& access);

}  // namespace sennit::backend
