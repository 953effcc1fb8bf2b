#pragma once

#include <span>
#include <variant>
#include <vector>

#include "select/expression.hpp"
#include "table/column.hpp"

namespace sennit::app {

/// A stored value, widened without loss.
using Constant = std::variant<std::int64_t, std::uint64_t, double>;

/// Both ends are included, so it is empty if `low > high`.
struct Range {
  Constant low;
  Constant high;
};

/// An expression in terms of stored values. Its negations have been moved into the leaves, so that SQL's
/// three-valued logic comes down to one rule: a null is neither inside nor outside.
struct Condition {
  enum class Kind { inside, outside, null, not_null, all, any };

  Kind kind = Kind::all;
  std::size_t column = 0;
  std::vector<Range> ranges;  ///< at least one, in order; if several, each is a single value
  std::vector<Condition> parts;
};

/// The distinct columns that `expression` tests, as places in `names`.
std::vector<std::size_t> columns_of(const Expression& expression, std::span<const std::string> names);

/// Turns literals into stored values, or throws with a caret. `fields` and `dictionaries` follow the order of
/// `columns_of`, and so does `Condition::column`. Dictionaries are sorted; those of other types are null.
Condition bind_literals(const Expression& expression, std::span<const Field> fields,
                        std::span<const std::shared_ptr<const Dictionary>> dictionaries);

}  // namespace sennit::app
