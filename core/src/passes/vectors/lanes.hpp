#pragma once

#include "ir/kernel.hpp"
#include "ir/ranges.hpp"

namespace sennit::passes {

/// What passes assume before a phase has its lanes.
inline constexpr int usual_lanes = 8;
inline constexpr int most_lanes = 64;

/// How a value differs between the consecutive indices of a phase that one vector holds.
struct Lanes {
  enum Kind : u8 {
    uniform,  ///< Not at all: it stays a scalar.
    linear,   ///< By `stride` from lane to lane: only lane 0 is computed.
    varying,  ///< In any way: it is a vector.
  };

  Kind kind = uniform;
  /// Of a varying value: the stride that it has in most vectors, as a clamped index does. Else zero.
  i64 stride = 0;
  /// The stride is 1, and lane 0 is a non-negative multiple of the number of lanes.
  bool aligned = false;

  friend bool operator==(const Lanes&, const Lanes&) = default;
};

/// The values and regions of one phase, for a given number of lanes. All that is outside it is uniform.
class PhaseLanes {
public:
  PhaseLanes(const ir::Kernel& kernel, const std::vector<ir::Range>& ranges, ir::Id phase, int width);

  const Lanes& operator[](ir::Id id) const { return of_[id]; }
  bool is_uniform(ir::Id id) const { return of_[id].kind == Lanes::uniform; }
  /// Whether lanes may take different sides of a branch, or leave a loop at different times.
  bool diverges(ir::Id region) const { return diverges_[region]; }
  /// How many divergent regions are around a variable, or around an assignment.
  int depth(ir::Id id) const { return depth_[id]; }

  /// Whether some value is only as regular as it is because vectors start at multiples of their lanes.
  bool needs_alignment() const;

  /// The bytes from each lane's element to the next one's, if they are known. A per-item array holds its
  /// items' copies of a scalar side by side.
  std::optional<i64> step_of(const ir::Instruction& access) const;

  /// For an index that is a function of the phase's alone: how far each lane's is from lane 0's, if that is
  /// the same in all vectors, and they span just a vector.
  std::optional<std::vector<int>> permutation_of(const ir::Instruction& access) const;

  /// If an index is what all lanes share plus half or a quarter of the phase's, as where a coarse grid is
  /// read, that quotient and its divisor.
  std::optional<std::pair<ir::Id, int>> quotient_in(const ir::Instruction& access) const;

private:
  bool has_only(const ir::Instruction& instruction, Lanes::Kind most) const;
  bool is_multiple_of_width(ir::Id id, int depth = 0) const;
  ir::Range lasting_range(ir::Id id) const;
  bool is_steady(ir::Id id) const;
  Lanes divided(const Lanes& dividend, ir::Wide divisor, bool remainder) const;
  Lanes linear_result(ir::Id id) const;
  i64 usual_stride(const ir::Instruction& instruction) const;
  Lanes pure_result(ir::Id id) const;
  void assign(ir::Id variable, Lanes value);
  void mark_divergent(ir::Id region);
  void classify(const ir::Block& block, int depth, std::optional<ir::Id> loop);

  const ir::Kernel& kernel_;
  const std::vector<ir::Range>& ranges_;
  ir::Id phase_;
  int width_;
  std::vector<Lanes> of_;
  std::vector<bool> diverges_;
  std::vector<bool> is_assigned_;
  /// Whether a value comes from the index of a loop that each lane counts in its own way.
  std::vector<bool> has_own_count_;
  std::vector<int> depth_;
  bool changed_ = false;
};

}  // namespace sennit::passes
