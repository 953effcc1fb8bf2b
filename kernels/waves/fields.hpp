#pragma once

#include <array>
#include <type_traits>
#include <vector>

#include "sennit/buffer.hpp"
#include "sennit/kernel.hpp"
#include "sennit/parameters.hpp"
#include "waves/physics.hpp"

namespace sennit::waves {

/// The two arrays that hold a medium's wavefield, for `Components` = 3 (displacement) or 1 (a fluid's
/// potential).
///
/// Newmark's explicit scheme is leapfrog, which needs only the field and its *increment* over one step.
/// Forces are scaled by the *mobility*, DT^2 over the mass, and added straight to the increment.
template <class RealType, int Components, bool HoldsMobility = true>
struct Fields {
  using Real = RealType;
  static constexpr int components = Components;

  static constexpr bool holds_mobility = HoldsMobility;
  static_assert(HoldsMobility || Components == 1);

  /// The field and then the mobility, so that one load brings both, or else the field alone.
  using Value = std::conditional_t<HoldsMobility, Vec<Real, Components + 1>, Real>;
  /// Padded to a size that takes one access.
  using Increment = std::conditional_t<Components == 1, Real, Vec<Real, 4>>;
  static constexpr int value_width = HoldsMobility ? Components + 1 : 1;
  static constexpr int increment_width = Components == 1 ? 1 : 4;

  /// `apart` is empty if the field holds them.
  static Val<Real> mobility(const Val<Value>& value, const In<Real>& apart, const Val<i32>& point) {
    return HoldsMobility ? part(value, Components) : Val<Real>(apart[point]);
  }

  /// Of a value or an increment.
  template <class Vector>
  static Val<Real> part(const Val<Vector>& vector, [[maybe_unused]] int component) {
    if constexpr (std::is_same_v<Vector, Real>) {
      return vector;
    } else {
      return vector[component];
    }
  }

  /// `value` with the components `part(0)` and so on.
  template <class Part>
  static Val<Value> changed(Val<Value> value, const Part& part) {
    if constexpr (HoldsMobility) {
      for (int c = 0; c < Components; ++c) value[c] = part(c);
      return value;
    } else {
      return part(0);
    }
  }

  /// The increment whose components are `part(0)` and so on.
  template <class Part>
  static Val<Increment> increment(const Part& part) {
    if constexpr (Components == 1) {
      return part(0);
    } else {
      return {part(0), part(1), part(2), 0};
    }
  }

  /// Ahead of a wave the fields would fade into subnormal numbers, which are very slow on some CPUs.
  static Val<Real> unless_negligible(const Val<Real>& value) {
    constexpr double negligible = std::is_same_v<Real, float> ? 1e-28 : 1e-250;
    return select(abs(value) < negligible, 0, value);
  }
};

/// The memory variables at a shared point of a solid.
///
/// A memory variable is a filter in time on the strain, and all elements have the same filters. So the strain
/// of the filtered displacement is the same thing. Each of the first arrays has one mechanism's three
/// components, and then one component of the *drive*: the field as extrapolated from the two steps before.
template <class Real>
struct PointMemory {
  using Line = std::vector<Val<Real>>;
  static_assert(mechanisms == 3);

  template <class Array>
  PointMemory(const std::vector<Array>& history, const Val<i32>& point) {
    for (int k = 0; k < mechanisms; ++k) stored[k] = history[k][point];
  }

  /// `steps` holds the three numbers of each mechanism's `MemoryStep`. A step needs the drive at both its
  /// ends, and a variable is stored with the older one's term already in it.
  Val<Real> now(const Line& steps, int k, int c) const {
    return fma(steps[3 * k + 2], stored[c].w, stored[k][c]);
  }
  Val<Real> to_store(const Line& steps, int k, int c) const {
    return fma(steps[3 * k], now(steps, k, c), steps[3 * k + 1] * stored[c].w);
  }

  /// The displacement less what has relaxed, as modulus 0 (shear) or 1 (bulk) feels it.
  Line relaxed(Line field, const Line& steps, const Line& rates, int modulus) const {
    for (int k = 0; k < mechanisms && mechanisms * modulus < std::ssize(rates); ++k) {
      for (int c = 0; c < 3; ++c)
        field[c] = fma(-rates[mechanisms * modulus + k], now(steps, k, c), field[c]);
    }
    return field;
  }

  std::array<Val<Vec<Real, 4>>, mechanisms> stored;
};

/// The arrays that a step moves on. `F` is a `Fields`.
template <class F>
struct Wavefield {
  using Real = typename F::Real;
  using Value = typename F::Value;
  using Increment = typename F::Increment;

  SENNIT_PARAMETERS((InOut<Value>) field, (InOut<Increment>) increment, (In<Real>) mobilities,
                    (std::vector<InOut<Increment>>) history,  // with attenuation: any `PointMemory`, and a drive
                    (std::vector<Val<Real>>) history_steps);  // the factors of the step of that memory

  static std::vector<int> lengths(int history_arrays) {
    return {history_arrays, history_arrays > 1 ? 3 * mechanisms : 0};
  }

  /// Moves a point on from its `value`. The last array of `history` gets the drive of the step after that.
  void sweep(const Val<i32>& point, const Val<Value>& value, const Val<Increment>& step) const {
    const auto moved = [&](const Val<Value>& from, int c) {
      return F::unless_negligible(F::part(from, c) + F::part(step, c));
    };
    const Val<Value> next = F::changed(value, [&](int c) { return moved(value, c); });
    if constexpr (F::components == 3) {
      if (history.size() > 1) sweep_memory(point);
    }
    field[point] = next;
    if (history.empty()) return;
    history.back()[point] = F::increment([&](int c) { return moved(next, c); });
  }

  void sweep_memory(const Val<i32>& point) const {
    const PointMemory<Real> memory(history, point);
    const Val<Increment> next_drive = history.back()[point];
    for (int k = 0; k < mechanisms; ++k) {
      const auto part = [&](int c) { return F::unless_negligible(memory.to_store(history_steps, k, c)); };
      history[k][point] = Val<Increment>(part(0), part(1), part(2), next_drive[k]);
    }
  }
};

/// Of Stacey's condition, for one component of a point: the drag from each, and then a share.
template <class F>
using DampingRow = Vec<typename F::Real, F::components + 1>;

template <class Real>
using SolidFields = Fields<Real, 3>;
template <class Real>
using FluidFields = Fields<Real, 1>;
/// See `Tuning::mobility_apart`.
template <class Real>
using BareFluidFields = Fields<Real, 1, false>;

}  // namespace sennit::waves
