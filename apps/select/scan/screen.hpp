#pragma once

#include "select/language/expression.hpp"
#include "table/sources/sieve.hpp"

namespace sennit::app {

/// Judges a condition by what a file says of its columns.
class Screen {
public:
  /// `fields` follow the order of `columns_of`.
  Screen(const Expression& expression, std::vector<Field> fields);

  /// False only if no row with these summaries can match.
  bool may_match(std::span<const Summary> summaries) const;

private:
  const Expression& expression_;
  std::vector<Field> fields_;
  std::vector<std::string_view> texts_;
};

}  // namespace sennit::app
