#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "table/sources/source.hpp"

// The format is described in NumPy's manual, under numpy.lib.format.
namespace sennit::app {
namespace {

[[noreturn]] void damaged_header() { throw std::runtime_error("its .npy header is damaged"); }

/// What follows `'key':` in the header, which is a Python dictionary.
std::string_view entry(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) damaged_header();
  return trimmed(header.substr(colon + 1));
}

std::vector<std::uint64_t> parse_shape(std::string_view text) {
  if (!text.starts_with('(')) damaged_header();
  std::vector<std::uint64_t> shape;
  for (text = text.substr(1, text.find(')') - 1); !trimmed(text).empty();) {
    const std::size_t end = std::min(text.find(','), text.size());
    const auto extent = parse_integer<std::uint64_t>(trimmed(text.substr(0, end)));
    if (!extent) damaged_header();
    shape.push_back(*extent);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return shape;
}

/// `code` is a NumPy type without its byte order, such as f8.
Field field_of(std::string_view code) {
  using enum ColumnType;
  struct Known {
    std::string_view code;
    ColumnType type;
    int scale = 0;
  };
  constexpr Known known[] = {{"i1", int8},
                             {"i2", int16},
                             {"i4", int32},
                             {"i8", int64},
                             {"u1", uint8},
                             {"u2", uint16},
                             {"u4", uint32},
                             {"u8", uint64},
                             {"f4", float32},
                             {"f8", float64},
                             {"b1", boolean},
                             {"M8[D]", date},
                             {"M8[s]", timestamp},
                             {"M8[ms]", timestamp, 3},
                             {"M8[us]", timestamp, 6},
                             {"M8[ns]", timestamp, 9}};
  for (const Known& candidate : known)
    if (candidate.code == code) return {.type = candidate.type, .scale = candidate.scale};
  throw std::runtime_error(fmt::format(
      "its values have the NumPy type {}; only integers, float32, float64, bool and datetime64 can be read",
      in_quotes(code)));
}

class NpySource final : public Source {
public:
  explicit NpySource(Memory bytes) : data_(std::move(bytes)) {
    const std::string_view header = take_header();
    const std::string_view type = entry(header, "descr");
    if (type.starts_with('['))
      throw std::runtime_error("it holds records; save them as Parquet, or one field at a time");
    if (type.size() < 3) damaged_header();
    big_endian_ = type[1] == '>';
    field_ = field_of(type.substr(2, type.find(type[0], 2) - 2));
    width_ = field_.type == ColumnType::date ? 8 : width_of(field_.type);

    const std::vector<std::uint64_t> shape = parse_shape(entry(header, "shape"));
    const std::size_t columns = shape.size() == 2 ? shape[1] : 1;
    rows_ = shape.empty() ? 1 : shape[0];
    check_shape(shape.size(), columns);
    const bool by_column = entry(header, "fortran_order").starts_with("True");
    row_step_ = by_column ? width_ : width_ * columns;
    column_step_ = by_column ? width_ * rows_ : width_;
    for (std::size_t column = 0; column < columns; ++column)
      names_.push_back(columns == 1 ? "value" : fmt::format("column{}", column + 1));
  }

  std::vector<std::string> names() const override { return names_; }

  std::vector<Field> fields(std::span<const std::size_t> columns) override {
    std::vector<Field> result(columns.size(), field_);
    for (std::size_t i = 0; i < columns.size(); ++i) result[i].name = names_[columns[i]];
    return result;
  }

  Pieces read(std::span<const std::size_t> columns) override {
    return [this, chosen = std::vector(columns.begin(), columns.end()), next = std::size_t(0)]() mutable {
      if (next == rows_) return std::optional<Piece>();
      const std::size_t first = next;
      next = std::min(first + piece_rows, rows_);
      return std::optional(Piece{next - first, {[this, chosen, first](std::span<Target> targets) {
                                   for (std::size_t i = 0; i < chosen.size(); ++i)
                                     decode(chosen[i], first, targets[i]);
                                 }}});
    };
  }

private:
  std::string_view take_header() {
    if (data_.size() < 12) damaged_header();
    const int version = int(data_.data()[6]);
    if (version < 1 || version > 3)
      throw std::runtime_error(
          fmt::format("it is in version {} of the .npy format; 1 to 3 can be read", version));
    const std::size_t start = version == 1 ? 10 : 12;
    std::uint32_t length = 0;
    std::memcpy(&length, data_.data() + 8, start - 8);
    if (length > data_.size() - start) damaged_header();
    const std::string_view header = data_.text().substr(start, length);
    data_ = data_.slice(start + length, data_.size() - start - length);
    return header;
  }

  void check_shape(std::size_t dimensions, std::size_t columns) const {
    constexpr std::size_t most_columns = 1 << 16;
    if (dimensions > 2)
      throw std::runtime_error(fmt::format("it has {} dimensions, and a table has 1 or 2", dimensions));
    if (columns == 0 || columns > most_columns)
      throw std::runtime_error(fmt::format("it has {} columns; 1 to {} can be read", columns, most_columns));
    if (const std::size_t held = data_.size() / width_ / columns; held < rows_)
      throw std::runtime_error(
          fmt::format("it is truncated: it should hold {} rows, and holds {}", rows_, held));
  }

  template <class T>
  T load(const std::byte* place) const {
    T value;
    auto* bytes = reinterpret_cast<std::byte*>(&value);
    std::memcpy(bytes, place, sizeof value);
    if (big_endian_) std::reverse(bytes, bytes + sizeof value);
    return value;
  }

  void decode(std::size_t column, std::size_t first, Target& target) const {
    const std::byte* start = data_.data() + column * column_step_ + first * row_step_;
    const ColumnType type = field_.type;
    if (type == ColumnType::date) return convert<std::int64_t, std::int32_t>(start, target, true);
    if (type == ColumnType::timestamp) return convert<std::int64_t, std::int64_t>(start, target, true);
    with_storage(type, [&]<class T>(T) { convert<T, T>(start, target, false); });
  }

  /// Among times, the lowest integer stands for "not a time".
  template <class From, class To>
  void convert(const std::byte* start, Target& target, bool lowest_is_null) const {
    const auto values = target.values<To>();
    if (!big_endian_ && !lowest_is_null && row_step_ == sizeof(To)) {
      std::memcpy(values.data(), start, values.size_bytes());
      return;
    }
    for (std::size_t row = 0; row < values.size(); ++row) {
      const From value = load<From>(start + row * row_step_);
      values[row] = To(value);
      if (lowest_is_null && value == std::numeric_limits<From>::lowest()) target.set_null(row);
    }
  }

  Memory data_;
  std::vector<std::string> names_;
  Field field_;  ///< of every column, but for its name
  bool big_endian_ = false;
  std::size_t width_ = 0;
  std::size_t rows_ = 0;
  std::size_t row_step_ = 0;
  std::size_t column_step_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_npy(Memory bytes) { return std::make_unique<NpySource>(std::move(bytes)); }

}  // namespace sennit::app
