#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sem/ranks/ranks.hpp"

namespace sennit::sem {

class TextFile;

/// One line of a `TextFile`, read word by word as Fortran would. Every `what` names the expected thing in
/// errors, as in "the density". Words are parted by blanks, commas or semicolons, and may be quoted.
class Line {
public:
  Line(const TextFile& file, std::int64_t number, std::string_view text);

  /// What is still unread.
  std::string_view text() const { return text_; }
  bool empty() const { return text_.empty(); }
  std::size_t count_words() const;

  std::string_view word(std::string_view what);
  /// A finite number; its exponent may be written with `d`.
  double real(std::string_view what);
  double positive(std::string_view what);
  std::int64_t integer(std::string_view what, std::int64_t least = INT32_MIN, std::int64_t most = INT32_MAX);
  bool logical(std::string_view what);

  /// Removes the text up to the first `mark` and returns it, or returns nothing if there is no `mark`.
  std::optional<std::string_view> take_until(char mark);
  /// Throws if anything is unread after `what`.
  void finish(std::string_view what) const;

  std::int64_t number() const { return number_; }
  /// "file:line"
  std::string where() const;
  [[noreturn]] void fail(std::string_view problem) const;

private:
  bool separates(std::size_t position) const;
  void skip(std::size_t count);

  const TextFile* file_;
  std::int64_t number_;
  std::string_view text_;
  bool has_blanks_;
};

/// A text input held in memory. Blank lines and comments (from `#`, or from a `!` that starts a word) are
/// skipped.
class TextFile {
public:
  /// The most text that one process takes from a file, after decompression.
  static constexpr std::size_t size_limit = std::size_t{4} << 30;

  /// Reads `path`, or `path` with ".xz" appended if only that exists. Of several `ranks`, which all call
  /// this, each gets one run of the lines.
  explicit TextFile(const std::filesystem::path& path, Ranks& ranks = alone());
  /// Text that is not from a file; errors give `name` without a line number.
  TextFile(std::string name, std::string text);
  TextFile(const TextFile&) = delete;
  TextFile& operator=(const TextFile&) = delete;

  static bool exists(const std::filesystem::path& path);

  std::optional<Line> next();
  /// The next line, which has to be there and hold `what`.
  Line expect(std::string_view what);
  /// Throws if any line follows `what`.
  void finish(std::string_view what);
  /// Reads a number of rows from `line`. One that the file has no room for is refused before it is allocated.
  std::size_t row_count(Line& line, std::string_view what) const;

  /// How many more `next` would give.
  std::int64_t lines_left();

  std::int64_t lines_read() const { return line_; }
  const std::string& name() const { return name_; }
  std::string_view text() const { return text_; }
  std::uint64_t whole_size() const { return whole_size_; }
  std::string where(std::int64_t line) const;
  [[noreturn]] void fail(std::string_view problem) const;

private:
  std::string name_;
  std::string text_;
  std::uint64_t whole_size_ = 0;
  bool is_file_ = false;
  std::size_t position_ = 0;
  std::int64_t line_ = 0;
};

/// A hash of the `text` of all ranks in turn, however it is cut. Stored states depend on its bits.
std::uint64_t hash_of_text(std::string_view text, Ranks& ranks);

std::string to_upper(std::string_view text);

/// The values in a file of rows `time value`, of which there must be `rows`, as `rule` says.
std::vector<double> read_second_column(const std::filesystem::path& path, std::int64_t rows,
                                       std::string_view rule);

/// Throws, with the cause, unless `path` is a file that can be read.
std::ifstream open_to_read(const std::filesystem::path& path);

/// All the bytes of a file.
std::string read_bytes(const std::filesystem::path& path);

}  // namespace sennit::sem
