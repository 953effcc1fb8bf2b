#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/kernel.hpp"

namespace sennit::backend {

/// How a dialect writes one thing. In both texts, these codes are filled in:
///
///     $0 $1 $2  an operand          $T  the type, such as f32      $f  "f" for f32, as C's library has it
///     $*        all the operands    $U  the unsigned type like it
///     $N        the operation       $H  Dialect::helper_prefix     $$  a dollar sign
struct Form {
  std::string_view text;
  /// A definition that `text` needs. It is printed once, before the kernel.
  std::string_view helper = {};
};

/// For a language whose own minimum and maximum of floats leave the order of -0.0 and +0.0 open.
inline constexpr Form ordered_min{
    "min_$T($*)", "$H$T min_$T($T a, $T b) { return a < b || b != b || (a == b && signbit(a)) ? a : b; }"};
inline constexpr Form ordered_max{
    "max_$T($*)", "$H$T max_$T($T a, $T b) { return a > b || b != b || (a == b && signbit(b)) ? a : b; }"};

/// A row of a table. It serves the types that it lists, or every type if it lists none.
template <class Key>
struct Spelling {
  Key key;
  std::vector<ir::Scalar> types;
  Form form;
};

/// The words of one language of the C family. What has no form is left out of the source.
struct Dialect {
  /// What is not one of C's operators. The first row that fits is taken; a bit cast goes by its result.
  std::vector<Spelling<ir::Op>> operations;
  /// An operation without a row, which is a function of C's library.
  Form library;
  /// The operands follow the cell's address.
  std::vector<Spelling<ir::Atomic>> atomics;
  /// Cheaper ones, for a cell of a buffer that only one group uses.
  std::vector<Spelling<ir::Atomic>> group_atomics;

  Form barrier;
  /// Of the number of rounds.
  Form unroll;
  /// Of an element.
  Form prefetch;
  /// In its place, in an array that the kernel updates atomically. A GPU hides the wait for a load behind
  /// other items, but an atomic operation that misses the cache holds up those behind it.
  Form prefetch_for_atomics;
  /// Of a u32, the lane to take it from, and the number of lanes.
  Form shuffle;
  /// Of a u32 that is zero or not. It gives a bit for each lane of the whole subgroup.
  Form ballot;
  int subgroup_width = 1;
  /// Of an integer of up to 32 bits, and of one of 64: the same, but the compiler knows nothing of it. Only a
  /// dialect whose compiler has the faults that ptx.cpp lists needs them.
  Form opaque;
  Form opaque_long;
  /// Of a vector's type and its lanes.
  Form vector;
  /// Of a table's name, its length and its values.
  Form table;

  /// Address spaces, each with a space after it.
  std::string_view buffer_space;
  std::string_view shared_space;
  std::string_view table_space;
  /// What goes before the definition of a helper function.
  std::string_view helper_prefix;
};

/// The first row for `key` and `type`, or null.
template <class Key>
const Form* find_form(const std::vector<Spelling<Key>>& rows, Key key, ir::Scalar type) {
  for (const Spelling<Key>& row : rows) {
    if (row.key == key && (row.types.empty() || std::ranges::count(row.types, type) > 0)) return &row.form;
  }
  return nullptr;
}

/// What the codes of a form stand for.
struct Blanks {
  std::span<const std::string> operands;
  ir::Scalar type = ir::Scalar::boolean;
  std::string_view name = {};
};

std::string fill_in(std::string_view text, const Blanks& blanks, const Dialect& dialect);

}  // namespace sennit::backend
