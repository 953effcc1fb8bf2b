#pragma once

#include <functional>
#include <optional>

#include "table/column.hpp"

namespace sennit::app {

/// What a file says of some rows of a column, without their being decoded. The default says nothing.
struct Summary {
  bool may_have_nulls = true;
  bool may_have_values = true;
  /// Two rows. Every value but a NaN lies between them, though neither need be a value itself.
  std::optional<Column> ends;
};

/// A condition, as far as a table must know it to leave rows unread.
struct Sieve {
  std::vector<std::size_t> tested;
  /// Given a summary of each tested column, false only if no row can match.
  std::function<bool(std::span<const Summary>)> may_match;
  /// Given the tested columns and the number of their first row, a bit for each row that matches.
  std::function<std::vector<std::uint32_t>(const Batch&, std::int64_t first_row)> matches;
  /// Whether a batch must hold consecutive rows. If not, it is filled from wherever rows may match.
  bool is_consecutive = false;
  /// The places in `tested` of texts that are only compared with `marks`, which are sorted and distinct. One
  /// text may stand for all that lie between the same marks.
  std::vector<std::size_t> only_compared;
  std::vector<std::string_view> marks;
};

}  // namespace sennit::app
