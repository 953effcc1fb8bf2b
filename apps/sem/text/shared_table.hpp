#pragma once

#include <fmt/core.h>

#include "sem/ranks/mail.hpp"
#include "sem/text/text_file.hpp"

namespace sennit::sem {

/// A file whose rows each begin with the number of some item. Every rank reads a part of it, and then gets
/// the rows for its own block of the items. All ranks make the same calls.
class SharedTable {
public:
  struct Label {
    std::int64_t item = 0;  ///< From zero.
    std::int64_t line = 0;
  };

  /// In the order of the file.
  template <class T>
  struct Rows {
    std::vector<Label> labels;
    std::vector<T> values;  ///< The same number for each.
  };

  SharedTable(const std::filesystem::path& path, Ranks& ranks)
      : ranks_(ranks), file_(path, ranks), row_(file_.next()) {}

  /// What `read` gives for the first unread row of the whole file, which has to hold `what`.
  template <class Read>
  std::int64_t from_next_row(std::string_view what, const Read& read) {
    if (!ranks_.any(row_.has_value())) fail_at_end(what);
    const bool is_here = ranks_.count_before(row_.has_value()) == 0 && row_;
    return ranks_.count(is_here ? read(*row_) : 0);
  }

  /// Reads a row that says how many follow.
  std::int64_t read_count(std::string_view what) {
    return from_next_row(what, [&](Line row) {
      row_ = file_.next();
      return file_.row_count(row, what);
    });
  }

  /// Reads `count` rows of `rows_noun`, each for one of so many `items`. `read` appends the values of a row.
  template <class T, class Read>
  Rows<T> read_rows(std::int64_t count, std::string_view rows_noun, std::int64_t items, std::string_view noun,
                    const Read& read) {
    const std::string last_row = fmt::format("the last of {} {}s", count, rows_noun);
    const std::string number = fmt::format("the {} number", noun);
    const Blocks blocks(ranks_, items);
    Mail<Label> labels(ranks_.size());
    Mail<T> values(ranks_.size());
    std::int64_t seen = 0;
    for (; row_; row_ = file_.next()) {
      if (seen++ == count) row_->finish(last_row);
      const std::int64_t item = row_->integer(number, 1, items) - 1;
      labels[blocks.rank_of(item)].push_back({item, row_->number()});
      read(*row_, values[blocks.rank_of(item)]);
    }
    seen = ranks_.count(seen);
    if (seen < count) fail_at_end(last_row);
    if (seen > count) file_.fail(fmt::format("there is more after {}", last_row));
    return {joined(deliver(ranks_, std::move(labels))), joined(deliver(ranks_, std::move(values)))};
  }

  /// The same for one row for each item, in any order. Returns the values in the order of the items.
  template <class T, class Read>
  std::vector<T> read_each(std::int64_t count, std::string_view noun, const Read& read) {
    const auto [labels, values] = read_rows<T>(count, noun, count, noun, read);
    const Blocks blocks(ranks_, count);
    const std::size_t width = labels.empty() ? 0 : values.size() / labels.size();
    std::vector<T> sorted(blocks.size() * width);
    std::vector<bool> seen(blocks.size());
    for (std::size_t i = 0; i < labels.size(); ++i) {
      const std::size_t place = labels[i].item - blocks.first();
      if (seen[place]) fail(labels[i], fmt::format("{} {} is listed twice", noun, labels[i].item + 1));
      seen[place] = true;
      std::copy_n(&values[i * width], width, &sorted[place * width]);
    }
    ranks_.meet();  // A rank that lacks a row waits for the one that has another twice.
    return sorted;
  }

  [[noreturn]] void fail(const Label& label, std::string_view problem) const {
    Line(file_, label.line, "").fail(problem);
  }
  const TextFile& file() const { return file_; }

private:
  [[noreturn]] void fail_at_end(std::string_view what) const {
    const auto line = static_cast<std::int64_t>(ranks_.largest(static_cast<double>(file_.lines_read())));
    fail({.line = std::max<std::int64_t>(line, 1)}, fmt::format("the file ends before {}", what));
  }

  Ranks& ranks_;
  TextFile file_;
  std::optional<Line> row_;  ///< The next of this rank's.
};

}  // namespace sennit::sem
