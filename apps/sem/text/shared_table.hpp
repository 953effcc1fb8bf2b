#pragma once

#include <fmt/core.h>

#include <deque>

#include "sem/ranks/mail.hpp"
#include "sem/text/text_file.hpp"

namespace sennit::sem {

/// A file of rows, of which every rank reads a part. Where rows begin with the number of some item, a rank
/// then gets those for its own block of the items. All ranks make the same calls.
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

  /// Gives every rank the first unread row.
  Line share_row(std::string_view what) {
    std::vector<char> text;
    const std::int64_t line = from_next_row(what, [&](Line row) {
      text.assign(row.text().begin(), row.text().end());
      row_ = file_.next();
      return row.number();
    });
    const std::vector<char>& shared = shared_rows_.emplace_back(of_first_rank(ranks_, text));
    return {file_, line, {shared.data(), shared.size()}};
  }

  /// The number of unread rows that lower ranks have.
  std::int64_t rows_before() {
    return ranks_.count_before(row_ && ranks_.rank() + 1 < ranks_.size() ? 1 + file_.lines_left() : 0);
  }

  /// Calls `read(row, number)` for this rank's rows, numbered from `first`. The file must have `count`.
  template <class Read>
  void read_rest(std::int64_t first, std::int64_t count, std::string_view last_row, const Read& read) {
    std::int64_t number = first;
    for (; row_; row_ = file_.next(), ++number) {
      if (number >= count) row_->finish(last_row);
      read(*row_, number);
    }
    const std::int64_t seen = ranks_.count(number - first);
    if (seen < count) fail_at_end(last_row);
    if (seen > count) file_.fail(fmt::format("there is more after {}", last_row));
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
    read_rest(0, count, last_row, [&](Line& row, std::int64_t) {
      const std::int64_t item = row.integer(number, 1, items) - 1;
      labels[blocks.rank_of(item)].push_back({item, row.number()});
      read(row, values[blocks.rank_of(item)]);
    });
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
  std::deque<std::vector<char>> shared_rows_;
};

}  // namespace sennit::sem
