#pragma once

#include <variant>
#include <vector>

#include "sennit/types.hpp"

namespace sennit {

/// A condition on the rows of some columns, which it names by their places in a list. Nulls follow SQL: a
/// comparison with one is neither true nor false. NaN follows IEEE 754, and -0.0 equals 0.
struct Predicate {
  /// An integer column is compared with it exactly, even if it is fractional or outside the column's type.
  /// For a floating column it means the nearest value of the column's type.
  using Constant = std::variant<i64, u64, double>;

  enum class Kind : u8 {
    less,
    less_equal,
    equal,
    not_equal,
    greater_equal,
    greater,
    between,
    in,
    is_null,
    all_of,
    any_of,
    negation
  };

  Kind kind = Kind::all_of;
  int column = 0;
  std::vector<Constant> constants = {};
  std::vector<Predicate> parts = {};

  /// True for every row if there are no parts.
  static Predicate all_of(std::vector<Predicate> parts) { return {Kind::all_of, 0, {}, std::move(parts)}; }
  /// False for every row if there are no parts.
  static Predicate any_of(std::vector<Predicate> parts) { return {Kind::any_of, 0, {}, std::move(parts)}; }

  friend Predicate operator&&(Predicate a, Predicate b) { return all_of({std::move(a), std::move(b)}); }
  friend Predicate operator||(Predicate a, Predicate b) { return any_of({std::move(a), std::move(b)}); }
  friend Predicate operator!(Predicate a) { return {Kind::negation, 0, {}, {std::move(a)}}; }
};

/// Makes predicates: `ColumnAt{0}.between(10, 20) && ColumnAt{1} > 0`.
struct ColumnAt {
  using Constant = Predicate::Constant;
  using Kind = Predicate::Kind;

  int index;

  Predicate operator<(Constant value) const { return {Kind::less, index, {value}}; }
  Predicate operator<=(Constant value) const { return {Kind::less_equal, index, {value}}; }
  Predicate operator==(Constant value) const { return {Kind::equal, index, {value}}; }
  Predicate operator!=(Constant value) const { return {Kind::not_equal, index, {value}}; }
  Predicate operator>=(Constant value) const { return {Kind::greater_equal, index, {value}}; }
  Predicate operator>(Constant value) const { return {Kind::greater, index, {value}}; }
  /// Both ends are included, so nothing matches if `low > high`.
  Predicate between(Constant low, Constant high) const { return {Kind::between, index, {low, high}}; }
  Predicate in(std::vector<Constant> values) const { return {Kind::in, index, std::move(values)}; }
  Predicate is_null() const { return {Kind::is_null, index}; }
};

}  // namespace sennit
