#pragma once

#include "runtime/backend.hpp"

// Drivers do not report all that decides a result, nor always do what they report. A few kernels find out.
namespace sennit::backend {

/// How a driver computes with floats of one size.
struct FloatBehaviour {
  bool has_subnormals = true;
  bool fuses = true;
  /// False if a fused fma is the one operation that flushes them.
  bool fuses_subnormals = true;
  bool rounds_quotients = true;
  bool rounds_roots = true;
  /// Whether floor, ceil, trunc and rint are right for every size, and keep the sign of a zero.
  bool rounds_to_whole = true;
  /// Whether `x * 0` and `x + 0` are right when the driver knows the constant.
  bool respects_zeros = true;
  bool adds_atomically = true;
};

/// The defaults describe a driver without a flaw.
struct Behaviour {
  FloatBehaviour floats;
  FloatBehaviour doubles;
  /// If not, an item's loops stop, with no error, after some total of rounds.
  bool finishes_loops = true;
  /// Whether an item that leaves a loop from its middle keeps its values, while its neighbours go on.
  bool keeps_loop_results = true;
  /// Whether a subgroup's lanes follow the order of a group's items.
  bool shuffles_in_order = true;

  /// What does not hold, in words. Empty if all does.
  std::string flaws() const;
};

/// The findings are kept in the disk cache, under an identity that tells one driver and model from another.
/// If they are not there, `open` must give a driver that compiles each operation as it is, and caches
/// nothing.
Behaviour probe(const DeviceInfo& device, std::string_view identity,
                const std::function<std::unique_ptr<Driver>()>& open);

}  // namespace sennit::backend
