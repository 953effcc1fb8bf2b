#pragma once

#include <functional>
#include <span>
#include <vector>

#include "select/language/expression.hpp"
#include "sennit/kernels/predicate.hpp"
#include "table/column.hpp"

namespace sennit::app {

/// The columns that an expression may name.
struct Schema {
  std::span<const std::string> names;
  std::function<Field(std::size_t)> field;
};

/// The distinct columns that `expression` names, as places in `names`.
std::vector<std::size_t> columns_of(const Expression& expression, std::span<const std::string> names);

/// Turns the literals of a simple condition into stored values, or throws with a caret. `fields` and
/// `dictionaries` follow the order of `columns_of`, and so do the result's columns. Dictionaries are sorted;
/// those of other types are null.
///
/// The result's only tests are `between`, `in` (in order) and `is_null`, and only tests are negated. SQL's
/// three-valued logic then comes down to one rule: a null passes neither a comparison nor its negation.
Predicate bind_literals(const Expression& expression, std::span<const Field> fields,
                        std::span<const std::shared_ptr<const Dictionary>> dictionaries);

/// Throws now what `bind_literals` would throw in the first segment, if there is one.
void check_literals(const Expression& expression, const Schema& schema);

/// The constants of one of its tests, as the column stores them.
template <class T>
std::vector<T> constants_of(const Predicate& test) {
  std::vector<T> values;
  for (const auto& constant : test.constants)
    values.push_back(std::visit([](auto value) { return T(value); }, constant));
  return values;
}

/// The quoted texts of `expression`, sorted and distinct.
std::vector<std::string_view> texts_of(const Expression& expression);

/// Whether a column's dictionary is compared with those very texts, so that it can be `ranked_among` them.
inline bool is_compared_as_written(const Field& field) {
  return field.type == ColumnType::text || field.type == ColumnType::binary;
}

}  // namespace sennit::app
