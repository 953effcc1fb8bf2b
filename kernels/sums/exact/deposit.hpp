#pragma once

#include "sums/exact/limbs.hpp"
#include "sums/staging.hpp"

// Adding single values to exact sums.
namespace sennit::sums {

/// low + upper * 2^32 units of limb `start`.
struct Addend {
  Val<i32> start;
  Val<u32> low;
  Val<i64> upper;
};

/// A finite double, exactly.
Addend addend_of(Val<double> value);
Addend addend_of(Val<i64> value);
Addend addend_of(Val<u64> value);

/// Updates on their way to device memory. That takes as long for one limb as for neighbouring ones, if
/// neighbouring items send them together.
class LimbQueue {
public:
  static constexpr int digits = 3;
  static constexpr int entry_bytes = 8 + 4 * digits;

  LimbQueue(Group g, int room);

  void push(Val<i64> cell, const std::array<Val<i32>, digits>& values) const;
  /// A phase that empties it.
  void send(InOut<i64> sums) const;

private:
  Group g_;
  Shared<i32> size_;
  Shared<i64> cells_;
  Shared<i32> values_;
};

/// One group's share of some exact sums. In shared memory a limb has 32 bits, the width at which GPUs add
/// without a loop, and each addition passes its own carry on.
class Depository {
public:
  Depository(Group g, const StagingDesign& design, Val<uint4> shape, InOut<i64> sums);

  const Staging& staging() const { return staging_; }

  /// Adds to the limbs of a wanted key from `slot` on.
  void add(Val<u32> key, Val<u32> copy, Val<i32> slot, const Addend& addend) const;
  /// Calls `add_number` for a finite value other than zero; notes a NaN or an infinity in the key's sum.
  void classify(Val<u32> key, Val<double> value, const std::function<void()>& add_number) const;
  /// In a design with a queue, a phase that must come before more rows are added than that has room for.
  void send_queued() const { queue_->send(sums_); }
  /// The same sums, for rows that go to device memory one by one.
  Depository without_queue() const;
  /// A phase that passes on what the group has gathered.
  void drain() const;

private:
  Val<i64> cell_of(Val<u32> key, Val<u32> slot) const;
  /// Returns the carry out of the highest limb, which is nearly always zero.
  Val<i32> add_in_group(Val<u32> cell, const Addend& addend) const;
  void add_in_device(Val<i64> cell, const Addend& addend) const;

  Staging staging_;
  Shared<u32> cells_;
  InOut<i64> sums_;
  std::optional<LimbQueue> queue_;
};

}  // namespace sennit::sums
