#pragma once

#include "derivatives/derivatives.hpp"
#include "ir/tile.hpp"

// Questions about a kernel's regions and arrays, and small pieces of code that work on whole arrays.
// Instructions are numbered in the order of the program.
namespace sennit::derivatives {

/// Which regions each instruction is in.
class Nesting {
public:
  explicit Nesting(const Kernel& kernel);

  /// Innermost first.
  std::vector<Id> around(Id id) const;
  bool is_inside(Id id, Id region) const;
  std::optional<Id> phase_of(Id id) const;
  /// Whether `second` can run after `first` without a loop starting another round.
  bool leads_to(Id first, Id second) const;
  std::vector<Id> loops_around_both(Id first, Id second) const;

private:
  const Kernel& kernel_;
  std::vector<std::optional<Id>> parent_;
};

/// What a statement uses and changes, of what exists before it.
struct Footprint {
  /// Variables included.
  std::set<Id> values;
  std::set<Id> assigned;
  /// Shared and per-item arrays.
  std::set<int> used;
  std::set<int> written;
};
Footprint footprint_of(const Kernel& kernel, Id statement);

inline bool is_write(const Instruction& each) {
  return each.op == Op::store || (each.op == Op::atomic && each.atomic != Atomic::load);
}
/// Whether it is an atomic operation by which items replace an element, each perhaps with its own value.
inline bool lets_order_decide(const Kernel& kernel, const Instruction& each) {
  return each.op == Op::atomic && is_write(each) && each.atomic > Atomic::bit_xor &&
         !is_leaf(kernel[values_of(each).back()].op);
}
/// An access's index, without the tests of a view's bounds.
Id plain_index(const Kernel& kernel, const Instruction& access);
/// Whether two accesses with one index would meet.
bool share_bytes(const Instruction& a, const Instruction& b);

/// A variable, or an element of a per-item array, gets the `result` of one operation on its `old` value.
struct Update {
  Id old;
  Id result;
  Id write;
};
/// If a set or a store is such an update of a float, and nothing else in `region` sees its cell or its
/// values.
std::optional<Update> update_by(const Kernel& kernel, const std::vector<int>& uses, Id region, Id write);

/// The tile that a phase makes, which lasts until the end of the phase's block; or -1.
inline int made_tile(const Instruction& each) {
  return each.tile && each.tile->makes_result ? each.tile->result : -1;
}

/// Memory holds a bool as a byte.
constexpr Scalar in_memory(Scalar type) { return type == Scalar::boolean ? Scalar::u8 : type; }
/// For each array, the scalars of an element that the kernel touches, as memory holds them.
std::vector<std::vector<Field>> find_fields(const Kernel& kernel);

/// The scalars of one element.
std::vector<Id> load_element(Builder& out, int array, std::span<const Field> fields, Id index);
void store_element(Builder& out, int array, std::span<const Field> fields, Id index,
                   std::span<const Id> values);
/// Emits `body(k)` for each i32 k below `count`.
void for_each_below(Builder& out, i64 count, const std::function<void(Id)>& body);
/// A phase with one index for each item.
void on_each_item(Builder& out, const std::function<void(Id)>& body);

}  // namespace sennit::derivatives
