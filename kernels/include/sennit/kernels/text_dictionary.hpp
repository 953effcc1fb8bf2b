#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sennit/kernels/packed_column.hpp"
#include "sennit/kernels/predicate.hpp"

namespace sennit {

/// The distinct texts of a column, sorted by their bytes. Text is packed as its number here, an `i32`, so
/// comparing numbers compares texts.
class TextDictionary {
public:
  /// A missing text is a null.
  using Texts = std::span<const std::optional<std::string_view>>;

  explicit TextDictionary(Texts texts);

  const std::vector<std::string>& sorted() const { return sorted_; }
  /// What stands for `text` in a predicate. A text that is not here falls between its neighbours' numbers.
  Predicate::Constant constant(std::string_view text) const;
  /// Throws if one of `texts` is not here.
  PackedColumn pack(const Stream& stream, Texts texts, const PackOptions& options = {}) const;

private:
  std::vector<std::string> sorted_;
};

}  // namespace sennit
