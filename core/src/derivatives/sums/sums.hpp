#pragma once

#include <map>

#include "derivatives/structure.hpp"
#include "runtime/state.hpp"

// An adjoint, as `reverse` makes it, adds to the shadows of its inputs with atomic operations, which are slow
// and have no order. A launch knows the sizes and strides, so it can do better: with plain additions where
// each element has one owner, and else by *gathering*, in a launch with an item for each element of the
// shadow.
namespace sennit::derivatives {

/// A derivative in the form that a plan is made for. Loads that may see its own stores are `overwritten`.
struct Work {
  Kernel code;
  /// 0 for a group kernel and 1 for a `for_each`. A grid's has become a `for_each` that ignores its index,
  /// and whose first parameters are not the extents but the point: x, y and z.
  int rank;
  /// For the adjoint of a group kernel: that kernel, whose parameters are its first. Where a phase carries
  /// values from index to index, the adjoint has a loop instead, and the original shows better who owns what.
  std::shared_ptr<const Work> original = {};
};

// grid_frame.cpp

/// Takes away the code by which a grid's groups find their points, if `kernel` has that.
Work without_frame(const Kernel& kernel);
/// The reverse, for the point in the three parameters from `first` on. Below rank 2 it does nothing.
Kernel with_frame(Kernel code, int rank, std::size_t first);

/// What a launch's indices can depend on.
struct LaunchShape {
  i64 count = 0;
  /// For each parameter, a buffer's size or a scalar's value.
  std::vector<Bits> values;
  bool is_on_gpu = false;

  auto operator<=>(const LaunchShape&) const = default;
};

/// What counts from 0: a loop, by its instruction, or one of these.
using Counter = i64;
/// Dimension 0 is x, the index of a `for_each`, or a group's number.
constexpr Counter coordinate(int dimension) { return -1 - dimension; }
inline constexpr Counter index_of_phase = -4;

/// `factor`, times one of a plan's `numbers` if it has a `slot`. So one kernel serves many sizes.
struct Number {
  i64 factor = 0;
  int slot = -1;

  auto operator<=>(const Number&) const = default;
};

/// How a coordinate of a gather follows from the counters: it is their signed sum, plus `offset`.
struct Axis {
  std::map<Counter, int> signs;
  Number offset;
  /// The counter that the gather works out. It loops over those that no axis solves for.
  Counter solved = 0;
  bool may_be_low = false;
  bool may_be_high = false;

  auto operator<=>(const Axis&) const = default;
};

/// An atomic addition that a gather takes over.
struct Addend {
  Id atomic;
  /// How many bytes into a cell.
  int offset;
  /// Whether its index is only mostly what the axes say, as one that is clamped or wraps around.
  bool is_guess;
  /// Whether it can lie outside the gather. Where it does, or the guess is wrong, it stays atomic.
  bool may_stray;

  auto operator<=>(const Addend&) const = default;
};

/// One run of the code for one point, and one round of each loop that the addends are in.
struct Visit {
  std::vector<Axis> axes;
  std::map<Counter, Number> counts;
  std::vector<Addend> addends;

  auto operator<=>(const Visit&) const = default;
};

/// A launch over a box of *cells*, each of one or a few elements, in one or more shadows.
struct Gather {
  /// The cell at the corner, and for each axis the distance between cells and their number.
  Number first;
  std::vector<Number> pitches;
  std::vector<Number> extents;
  /// For each of its arrays.
  std::map<int, int> cell_bytes;
  std::vector<Visit> visits;

  auto operator<=>(const Gather&) const = default;
};

inline constexpr int batch_size = 4;

/// All that decides the code of a plan's kernels.
struct Recipe {
  std::vector<Gather> gathers;
  /// The arrays in which each element gets its sums from one item only, and whether it gets just one.
  std::map<int, bool> owned;
  /// The arrays that are only read and then cleared, and those among them that are to be left alone.
  std::set<int> used_up;
  std::set<int> kept;
  /// The arrays whose old contents are to be replaced, and are, in every element.
  std::set<int> assigned;
  /// The count of a `for_each`.
  Number count;
  /// Whether each item of the remaining kernel does the work of `batch_size`, so that more loads are in
  /// flight.
  bool in_batches = false;
  int slots = 0;

  auto operator<=>(const Recipe&) const = default;
};

struct Plan {
  Recipe recipe;
  std::vector<i64> numbers;

  i64 operator[](const Number& number) const {
    return number.factor * (number.slot < 0 ? 1 : numbers[number.slot]);
  }
};

/// For `AdjointOptions::assigns`: the arrays to replace, and to leave alone.
struct Assignment {
  std::set<int> inputs;
  std::set<int> results;
};

Plan plan_sums(const Work& work, const LaunchShape& shape, const Assignment& wanted);

// planned_kernels.cpp. These take the derivative's arguments, then the plan's numbers as one more.

/// The launch of a gather of several dimensions has its extents as a last argument.
Kernel gathering_kernel(const Work& work, const Recipe& recipe, const Gather& gather, int arguments);
/// What the gathers leave to do, for the derivative's own count. With `only_atomics`, it neither clears nor
/// adds to arrays that have owners.
Work remaining_work(const Work& work, const Recipe& recipe, int arguments, bool only_atomics = false);

// hide_latency.cpp

/// Whether a `for_each` computes for so long between its loads and its stores that a GPU's memory would idle.
bool waits_for_memory(const Kernel& kernel);
/// For threads: makes the loads of a loop's next rounds before the present one's arithmetic. No bit changes.
Kernel load_rounds_ahead(const Kernel& kernel);
/// For threads: loads from `shadows`, where no load sees a store, at the start, and makes the clearing of an
/// element wait for its load. Given the parameter that has the true `count`, the launch is over its batches.
Kernel hide_latency(const Kernel& kernel, const std::set<int>& shadows, std::optional<std::size_t> count);

// fixed_point.cpp

/// A buffer whose atomic sums are made in integers, which have no order. Each of its floats has a *slot*.
struct FixedPointSum {
  std::size_t parameter;
  int slot_bytes;
  /// How many i64 a slot has.
  int limbs;
  /// For each element, adds the slots to the floats. It takes the buffer, the exponents and the limbs.
  Kernel finish;
};

/// A kernel as up to three, which run in this order. From argument `first` on, they take three buffers of
/// zeros for each sum: a u32 for each slot, twice, and the limbs.
struct FixedPointKernels {
  std::vector<FixedPointSum> sums;
  /// Marks the slots that the kernel also loads or stores. Only one group can add to those.
  std::optional<Kernel> find_owned;
  /// Finds the largest exponent among the terms of each slot. It needs copies of what else it writes.
  std::optional<Kernel> find_exponents;
  Kernel add;
};
/// `only_atomics` makes the same atomic additions as `whole`, and may leave anything else out.
FixedPointKernels in_fixed_point(const Work& whole, const Work& only_atomics, int first);

// planned_launch.cpp

/// Launches `derivative` by plans. If that is an adjoint, it is of `source`.
Launch planned_launch(const detail::KernelState& derivative, const Kernel* source,
                      const AdjointOptions& options);

/// The source's parameter that one of a derivative's is the shadow of.
int shadowed_by(const Signature& derivative, std::size_t shadow);
/// The role of that parameter. A scalar is an input.
Role role_behind(const Signature& adjoint, const Kernel& source, std::size_t shadow);

/// Whether it adds floats to a buffer, and nobody sees the old value.
inline bool is_buffer_sum(const Kernel& kernel, const Instruction& each) {
  return each.op == Op::atomic && each.atomic == Atomic::add && is_float(each.type) &&
         kernel.array_of(each).is_buffer();
}

}  // namespace sennit::derivatives
