#include "sem/text/text_file.hpp"

#include <fmt/core.h>
#include <lzma.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <fstream>
#include <functional>
#include <memory>
#include <system_error>
#include <tuple>

#include "sem/ranks/mail.hpp"

namespace sennit::sem {
namespace {

namespace fs = std::filesystem;

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\f'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view without_comment(std::string_view line) {
  line = line.substr(0, line.find('#'));
  const std::size_t mark = line.find('!');
  const bool opens_comment = mark != line.npos && (mark == 0 || is_blank(line[mark - 1]));
  return opens_comment ? line.substr(0, mark) : line;
}

/// Input as a message quotes it.
std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 60;
  return fmt::format("'{}{}'", text.substr(0, longest), text.size() > longest ? "..." : "");
}

template <class Number>
std::optional<Number> parse(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  return value;
}

std::optional<double> parse_real(std::string_view word) {
  if (auto value = parse<double>(word)) return value;
  std::string respelled = to_upper(word);
  std::replace(respelled.begin(), respelled.end(), 'D', 'E');
  return parse<double>(respelled);
}

fs::path compressed_twin(const fs::path& path) { return path.string() + ".xz"; }

[[noreturn]] void cannot_read(const fs::path& path, std::error_code error) {
  throw std::system_error(error, fmt::format("cannot read '{}'", path.lexically_normal().string()));
}

[[noreturn]] void too_large(const std::string& name) {
  throw std::runtime_error(fmt::format("{}: more than {} GiB of text, which is the limit for one process",
                                       name, TextFile::size_limit >> 30));
}

/// Gives `take` the text of a file from byte `first` on, a piece at a time, for as long as it returns true.
void stream_text(const fs::path& path, std::uint64_t first,
                 const std::function<bool(std::string_view)>& take) {
  const bool is_packed = path.extension() == ".xz";
  std::ifstream file = open_to_read(path);
  std::string input(1 << 16, '\0');
  const auto read = [&] {
    if (file.read(input.data(), std::ssize(input)).bad()) cannot_read(path, {errno, std::generic_category()});
    return std::string_view(input).substr(0, file.gcount());
  };
  if (!is_packed) {
    file.seekg(static_cast<std::streamoff>(first));
    for (std::string_view piece = read(); !piece.empty() && take(piece);) piece = read();
    return;
  }
  lzma_stream stream = LZMA_STREAM_INIT;
  const std::unique_ptr<lzma_stream, decltype(&lzma_end)> owner(&stream, lzma_end);
  lzma_ret status = lzma_stream_decoder(&stream, TextFile::size_limit, LZMA_CONCATENATED);
  for (std::string output(input.size(), '\0'); status == LZMA_OK;) {
    if (stream.avail_in == 0) {
      stream.next_in = reinterpret_cast<const std::uint8_t*>(input.data());
      stream.avail_in = read().size();
    }
    stream.next_out = reinterpret_cast<std::uint8_t*>(output.data());
    stream.avail_out = output.size();
    const std::uint64_t skipped = first - std::min(first, stream.total_out);
    status = lzma_code(&stream, file.eof() ? LZMA_FINISH : LZMA_RUN);
    const std::string_view piece(output.data(), output.size() - stream.avail_out);
    if (skipped < piece.size() && !take(piece.substr(skipped))) return;
  }
  if (status != LZMA_STREAM_END)
    throw std::runtime_error(path.lexically_normal().string() + ": not an xz file, or damaged or cut short");
}

/// Counts no further than just past `most`.
std::uint64_t text_size(const fs::path& path, std::uint64_t most) {
  open_to_read(path);
  if (path.extension() != ".xz") return fs::file_size(path);
  std::uint64_t size = 0;
  stream_text(path, 0, [&](std::string_view piece) { return (size += piece.size()) <= most; });
  return size;
}

/// Old Macs end their lines with a carriage return alone.
char line_end_of(const fs::path& path) {
  char end = '\n';
  stream_text(path, 0, [&](std::string_view piece) {
    if (piece.find('\n') == piece.npos && piece.find('\r') < piece.size() - 1) end = '\r';
    return false;
  });
  return end;
}

/// The lines that begin in a run of the file's bytes.
std::string lines_in(const fs::path& path, const Blocks& bytes) {
  if (bytes.size() == 0) return {};
  const char line_end = line_end_of(path);
  const std::int64_t first = std::max<std::int64_t>(bytes.first() - 1, 0);
  const std::size_t last = bytes.end() - 1 - first;
  std::string text;
  text.reserve(last + (1 << 17));
  stream_text(path, first, [&](std::string_view piece) {
    const std::size_t unseen = std::max(last, text.size());
    text += piece;
    const std::size_t end = text.find(line_end, unseen);
    if (end != text.npos) text.resize(end + 1);
    return end == text.npos && text.size() <= 2 * TextFile::size_limit;
  });
  if (bytes.first() > 0) text.erase(0, std::min(text.find(line_end), text.size() - 1) + 1);
  if (line_end != '\n') std::ranges::replace(text, line_end, '\n');
  return text;
}

}  // namespace

Line::Line(const TextFile& file, std::int64_t number, std::string_view text)
    : file_(&file), number_(number), text_(trim(text)) {
  has_blanks_ = std::any_of(text_.begin(), text_.end(), [](char c) { return is_blank(c) || c == ';'; });
  skip(0);
}

bool Line::separates(std::size_t position) const {
  const char c = text_[position];
  if (c != ',') return is_blank(c) || c == ';';
  // Where something else parts the words, "1,5" is a decimal comma. Splitting it would shift every column.
  const bool inside_number = position > 0 && position + 1 < text_.size() && is_digit(text_[position - 1]) &&
                             is_digit(text_[position + 1]);
  return !(inside_number && has_blanks_);
}

void Line::skip(std::size_t count) {
  while (count < text_.size() && separates(count)) ++count;
  text_.remove_prefix(count);
}

std::size_t Line::count_words() const {
  std::size_t count = 0;
  for (Line rest = *this; !rest.empty(); rest.word("")) ++count;
  return count;
}

std::string_view Line::word(std::string_view what) {
  if (empty()) fail(fmt::format("the line ends before {}", what));
  const bool quoted = text_[0] == '"' || text_[0] == '\'';
  const std::size_t closing = quoted ? text_.find(text_[0], 1) : text_.npos;
  std::size_t end = closing != text_.npos ? closing + 1 : 1;
  while (closing == text_.npos && end < text_.size() && !separates(end)) ++end;
  const std::string_view result = closing != text_.npos ? text_.substr(1, closing - 1) : text_.substr(0, end);
  skip(end);
  return result;
}

double Line::real(std::string_view what) {
  const std::string_view found = word(what);
  const auto value = parse_real(found);
  if (!value || !std::isfinite(*value)) {
    fail(fmt::format("{} must be a number, but is {}{}", what, excerpt(found),
                     found.find(',') != found.npos ? "; write decimals with a point" : ""));
  }
  return *value;
}

double Line::positive(std::string_view what) {
  const double value = real(what);
  if (value <= 0) fail(fmt::format("{} must be positive, but is {}", what, value));
  return value;
}

std::int64_t Line::integer(std::string_view what, std::int64_t least, std::int64_t most) {
  const std::string_view found = word(what);
  auto value = parse<std::int64_t>(found);
  if (!value) {
    const auto real = parse_real(found);
    if (!real || *real != std::trunc(*real))
      fail(fmt::format("{} must be a whole number, but is {}", what, excerpt(found)));
    value = static_cast<std::int64_t>(std::clamp(*real, -1e18, 1e18));
  }
  if (*value < least || *value > most)
    fail(fmt::format("{} must be from {} to {}, but is {}", what, least, most, excerpt(found)));
  return *value;
}

bool Line::logical(std::string_view what) {
  const std::string_view found = word(what);
  std::string letters = to_upper(found);
  std::erase(letters, '.');
  if (letters == "TRUE" || letters == "T") return true;
  if (letters == "FALSE" || letters == "F") return false;
  fail(fmt::format("{} must be .true. or .false., but is {}", what, excerpt(found)));
}

std::optional<std::string_view> Line::take_until(char mark) {
  const std::size_t position = text_.find(mark);
  if (position == text_.npos) return std::nullopt;
  const std::string_view before = trim(text_.substr(0, position));
  has_blanks_ = true;
  skip(position + 1);
  return before;
}

void Line::finish(std::string_view what) const {
  if (!empty()) fail(fmt::format("unexpected {} after {}", excerpt(text_), what));
}

std::string Line::where() const { return file_->where(number_); }

void Line::fail(std::string_view problem) const {
  throw std::runtime_error(fmt::format("{}: {}", where(), problem));
}

TextFile::TextFile(const fs::path& path, Ranks& ranks) : is_file_(true) {
  const fs::path found =
      !fs::exists(path) && fs::exists(compressed_twin(path)) ? compressed_twin(path) : path;
  name_ = found.lexically_normal().string();
  whole_size_ = text_size(found, size_limit * ranks.size());
  if (whole_size_ > size_limit * ranks.size()) too_large(name_);
  const Blocks bytes(ranks, static_cast<std::int64_t>(whole_size_));
  text_ = lines_in(found, bytes);
  if (bytes.first() == 0 && text_.starts_with("\xEF\xBB\xBF")) position_ = 3;
  if (ranks.size() > 1) line_ = ranks.count_before(std::ranges::count(text_, '\n'));
}

TextFile::TextFile(std::string name, std::string text)
    : name_(std::move(name)), text_(std::move(text)), whole_size_(text_.size()) {}

/// A broken link counts, so that an optional file is not passed over for that.
bool TextFile::exists(const fs::path& path) {
  return fs::exists(fs::symlink_status(path)) || fs::exists(compressed_twin(path));
}

std::optional<Line> TextFile::next() {
  while (position_ < text_.size()) {
    const std::size_t end = std::min(text_.find('\n', position_), text_.size());
    const std::string_view raw = text().substr(position_, end - position_);
    position_ = end + 1;
    const Line line(*this, ++line_, without_comment(raw));
    if (raw.find('\0') != raw.npos) line.fail("this is binary data or UTF-16; save the file as plain text");
    if (!line.empty()) return line;
  }
  return std::nullopt;
}

Line TextFile::expect(std::string_view what) {
  if (auto line = next()) return *line;
  Line(*this, std::max<std::int64_t>(line_, 1), "").fail(fmt::format("the file ends before {}", what));
}

void TextFile::finish(std::string_view what) {
  if (const auto line = next()) line->finish(what);
}

std::int64_t TextFile::lines_left() {
  const std::pair place{position_, line_};
  std::int64_t count = 0;
  while (next()) ++count;
  std::tie(position_, line_) = place;
  return count;
}

std::size_t TextFile::row_count(Line& line, std::string_view what) const {
  const auto count = static_cast<std::size_t>(line.integer(what, 0));
  if (count > whole_size_ / 2)
    line.fail(fmt::format("{} is {}, but the file has only {} bytes", what, count, whole_size_));
  return count;
}

std::string TextFile::where(std::int64_t line) const {
  return is_file_ ? fmt::format("{}:{}", name_, line) : name_;
}

void TextFile::fail(std::string_view problem) const {
  throw std::runtime_error(fmt::format("{}: {}", name_, problem));
}

/// MurmurHash64A, with the seed of libstdc++'s `std::hash`. Each rank passes its state on to the next.
std::uint64_t hash_of_text(std::string_view text, Ranks& ranks) {
  constexpr std::uint64_t seed = 0xc70f6907, factor = 0xc6a4a7935bd1e995;
  const auto stir = [](std::uint64_t bits) { return bits ^ bits >> 47; };
  std::array<std::uint64_t, 3> state{seed ^ ranks.count(text.size()) * factor, 0, 0};
  const auto pass = [&](const Swap& swap) {
    if (swap.rank < 0 || swap.rank >= ranks.size()) return;
    ranks.start({&swap, 1});
    ranks.finish();
  };
  pass({ranks.rank() - 1, {}, std::as_writable_bytes(std::span(state))});
  auto [hash, word, filled] = state;
  for (const unsigned char byte : text) {
    word |= std::uint64_t{byte} << 8 * filled;
    if (++filled < sizeof word) continue;
    hash = (hash ^ stir(word * factor) * factor) * factor;
    word = filled = 0;
  }
  state = {hash, word, filled};
  pass({ranks.rank() + 1, std::as_bytes(std::span(state)), {}});
  if (filled > 0) hash = (hash ^ word) * factor;
  return ranks.checksum(ranks.rank() + 1 == ranks.size() ? stir(stir(hash) * factor) : 0);
}

std::string to_upper(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return result;
}

std::vector<double> read_second_column(const fs::path& path, std::int64_t rows, std::string_view rule) {
  TextFile file(path);
  std::vector<double> values;
  while (auto row = file.next()) {
    row->real("the time");
    values.push_back(row->real("the value"));
  }
  if (std::ssize(values) != rows) file.fail(fmt::format("{} rows, but {} is {}", values.size(), rule, rows));
  return values;
}

std::ifstream open_to_read(const fs::path& path) {
  std::error_code error;
  [[maybe_unused]] const auto only_files_have_one = fs::file_size(path, error);
  if (error) cannot_read(path, error);
  std::ifstream file(path, std::ios::binary);
  if (!file) cannot_read(path, {errno, std::generic_category()});
  return file;
}

std::string read_bytes(const fs::path& path) {
  std::ifstream file = open_to_read(path);
  std::string bytes(fs::file_size(path), '\0');
  if (!file.read(bytes.data(), std::ssize(bytes))) cannot_read(path, {errno, std::generic_category()});
  return bytes;
}

}  // namespace sennit::sem
