#include "select/packed/pack_file.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include "common/parallel.hpp"
#include "select/packed/rounded.hpp"
#include "table/arrow/compression.hpp"
#include "table/cells/text.hpp"
#include "table/table.hpp"

namespace sennit::app {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are stored as they lie in memory");

constexpr std::string_view signature = "\x89SENNIT\n";
constexpr std::uint64_t version = 3;
constexpr std::size_t header_bytes = 64;
constexpr std::size_t alignment = 64;
/// Up to this size, checking the whole file takes no noticeable time, so damage is reported wherever it lies.
constexpr std::size_t small_file = 32 << 20;

std::uint64_t padded(std::uint64_t size) { return (size + alignment - 1) / alignment * alignment; }
std::uint64_t checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

void put(std::string& out, std::uint64_t number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void put(std::string& out, std::string_view text) {
  put(out, text.size());
  out += text;
}

void put(std::string& out, const Block& block) {
  for (const std::uint64_t number : {block.offset, block.size, block.checksum}) put(out, number);
}

/// Takes back what `put` wrote.
class Cursor {
public:
  Cursor(const PackReader& file, std::string_view bytes, std::string part)
      : file_(file), rest_(bytes), part_(std::move(part)) {}

  bool at_end() const { return rest_.empty(); }

  std::uint64_t number(std::uint64_t most = UINT64_MAX) {
    std::uint64_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    if (value > most) file_.damaged(part_);
    return value;
  }

  std::string_view text() { return take(number()); }
  Block block() { return {number(), number(), number()}; }

private:
  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) file_.damaged(part_);
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  const PackReader& file_;
  std::string_view rest_;
  std::string part_;
};

/// A dictionary is compressed in frames of about this size, which threads take one each.
constexpr std::size_t frame_bytes = 1 << 20;
/// A frame ends with a whole text, and no format has one of 2^32 bytes.
constexpr std::uint64_t max_frame_bytes = std::uint64_t{1} << 33;

std::string frames_of(const Dictionary& dictionary) {
  std::vector<std::size_t> starts;
  for (std::size_t code = 0; code < dictionary.size(); ++code) {
    const auto bytes_before = [&](std::size_t end) { return dictionary.offsets[end] + 8 * end; };
    if (starts.empty() || bytes_before(code) - bytes_before(starts.back()) >= frame_bytes)
      starts.push_back(code);
  }
  std::vector<std::string> frames(starts.size());
  starts.push_back(dictionary.size());
  parallel_for(frames.size(), [&](std::size_t frame) {
    std::string texts;
    for (std::size_t code = starts[frame]; code < starts[frame + 1]; ++code) put(texts, dictionary[code]);
    put(frames[frame], texts.size());
    put(frames[frame], compress(texts));
  });
  std::string all;
  for (const std::string& frame : frames) all += frame;
  return all;
}

std::string directory_of(std::span<const Field> fields, std::span<const SegmentEntry> segments) {
  std::string out;
  put(out, fields.size());
  for (const Field& field : fields) {
    put(out, field.name);
    for (const int number : {int(field.type), field.scale, field.precision}) put(out, number);
    put(out, field.time_zone);
    put(out, field.note);
    put(out, field.arrow_type);
  }
  put(out, segments.size());
  for (const SegmentEntry& segment : segments) {
    put(out, segment.rows);
    for (std::size_t column = 0; column < fields.size(); ++column) {
      put(out, segment.columns[column]);
      put(out, segment.dictionaries[column]);
      put(out, segment.digits[column].value_or(-1) + 1);
    }
  }
  return out;
}

}  // namespace

PackWriter::PackWriter(const std::filesystem::path& path, std::vector<Field> fields)
    : path_(path), file_(path), stream_(file_.path(), std::ios::binary), fields_(std::move(fields)) {
  append(std::string(header_bytes, '\0'));
}

void PackWriter::begin_segment(std::size_t rows) { segments_.push_back({rows}); }

void PackWriter::add_column(std::span<const std::byte> packed, const Dictionary* dictionary,
                            std::optional<int> digits) {
  segments_.back().columns.push_back(append({reinterpret_cast<const char*>(packed.data()), packed.size()}));
  segments_.back().dictionaries.push_back(append(dictionary != nullptr ? frames_of(*dictionary) : ""));
  segments_.back().digits.push_back(digits);
}

std::uint64_t PackWriter::finish() {
  const Block directory = append(directory_of(fields_, segments_));
  std::string header(signature);
  put(header, version);
  put(header, size_);
  put(header, directory);
  put(header, std::uint64_t(0));
  put(header, checksum(header));
  stream_.seekp(0) << header;
  stream_.close();
  check_stream();
  file_.commit();
  return size_;
}

Block PackWriter::append(std::string_view bytes) {
  const Block block{size_, bytes.size(), checksum(bytes)};
  stream_ << bytes << std::string(padded(bytes.size()) - bytes.size(), '\0');
  check_stream();
  size_ += padded(bytes.size());
  return block;
}

void PackWriter::check_stream() const {
  if (!stream_)
    throw std::system_error(errno, std::generic_category(), fmt::format("cannot write '{}'", path_.string()));
}

bool PackReader::recognises(const Memory& bytes) {
  return !bytes.empty() && signature.starts_with(bytes.text().substr(0, signature.size()));
}

PackReader::PackReader(std::filesystem::path path, Memory bytes)
    : path_(std::move(path)), bytes_(std::move(bytes)) {
  read_directory(verified(read_header(), "its directory"));
  if (bytes_.size() > small_file) return;
  for (const SegmentEntry& segment : segments_)
    for (std::size_t column = 0; column < fields_.size(); ++column)
      for (const Block& block : {segment.columns[column], segment.dictionaries[column]})
        verified(block, "column " + in_quotes(fields_[column].name));
}

void PackReader::damaged(std::string_view part) const {
  throw std::runtime_error(fmt::format("'{}' is damaged, in {}; pack the table again", path_.string(), part));
}

Block PackReader::read_header() {
  const auto require_bytes = [&](std::uint64_t size) {
    if (bytes_.size() < size)
      throw std::runtime_error(
          fmt::format("'{}' is truncated: it has {} bytes and needs {}; copy or pack it again",
                      path_.string(), bytes_.size(), size));
  };
  require_bytes(header_bytes);
  Cursor header(*this, bytes_.text().substr(signature.size()), "its header");
  version_ = header.number();
  if (version_ > version)
    throw std::runtime_error(fmt::format(
        "'{}' is in version {} of the packed format, and this sennit reads up to version {}; update "
        "sennit, or pack the table again",
        path_.string(), version_, version));
  const std::uint64_t size = header.number();
  const Block directory = header.block();
  header.number(0);
  if (header.number() != checksum(bytes_.text().substr(0, header_bytes - 8))) damaged("its header");
  require_bytes(size);
  if (bytes_.size() > size) damaged(fmt::format("that {} bytes follow its end", bytes_.size() - size));
  return directory;
}

void PackReader::read_directory(const Memory& bytes) {
  Cursor in(*this, bytes.text(), "its directory");
  for (std::uint64_t left = in.number(); left > 0; --left) {
    Field& field = fields_.emplace_back();
    field.name = in.text();
    field.type = ColumnType(in.number(std::uint64_t(ColumnType::uuid)));
    field.scale = int(in.number(field.type == ColumnType::wide_decimal ? max_decimal_digits
                                : field.is_decimal()                   ? 38
                                                                       : 9));
    field.precision = int(in.number(max_decimal_digits));
    field.time_zone = in.text();
    field.note = in.text();
    if (version_ >= 2) field.arrow_type = in.text();
  }
  for (std::uint64_t left = in.number(); left > 0; --left) {
    SegmentEntry& segment = segments_.emplace_back();
    segment.rows = in.number(max_batch_rows);
    for (std::size_t column = 0; column < fields_.size(); ++column) {
      segment.columns.push_back(in.block());
      segment.dictionaries.push_back(in.block());
      const auto form =
          version_ < 3 ? 0 : int(in.number(fields_[column].is_floating() ? max_rounded_digits + 1 : 0));
      segment.digits.push_back(form == 0 ? std::nullopt : std::optional(form - 1));
    }
  }
}

Memory PackReader::verified(const Block& block, std::string_view part) const {
  if (block.offset > bytes_.size() || block.size > bytes_.size() ||
      padded(block.size) > bytes_.size() - block.offset)
    damaged(part);
  Memory bytes = bytes_.slice(block.offset, block.size);
  const std::string_view padding =
      bytes_.text().substr(block.offset + block.size, padded(block.size) - block.size);
  if (checksum(bytes.text()) != block.checksum || padding.find_first_not_of('\0') != std::string_view::npos)
    damaged(part);
  return bytes;
}

Memory PackReader::column(std::size_t segment, std::size_t column) const {
  return verified(segments_[segment].columns[column], "column " + in_quotes(fields_[column].name));
}

std::shared_ptr<const Dictionary> PackReader::dictionary(std::size_t segment, std::size_t column) const {
  if (!fields_[column].has_dictionary()) return nullptr;
  const std::string part = "the texts of column " + in_quotes(fields_[column].name);
  const Memory bytes = verified(segments_[segment].dictionaries[column], part);
  const auto texts_in = [&](std::string_view run) {
    Dictionary texts;
    for (Cursor in(*this, run, part); !in.at_end();) texts.add(in.text());
    return texts;
  };
  if (version_ < 3) return std::make_shared<Dictionary>(texts_in(bytes.text()));
  std::vector<std::pair<std::uint64_t, std::string_view>> frames;
  for (Cursor in(*this, bytes.text(), part); !in.at_end();) {
    const std::uint64_t size = in.number(max_frame_bytes);
    frames.emplace_back(size, in.text());
  }
  std::vector<Dictionary> runs(frames.size());
  parallel_for(frames.size(), [&](std::size_t i) {
    runs[i] = texts_in(decompress(frames[i].second, frames[i].first).text());
  });
  const auto dictionary = std::make_shared<Dictionary>();
  for (Dictionary& run : runs) dictionary->append(std::exchange(run, {}));
  return dictionary;
}

}  // namespace sennit::app
