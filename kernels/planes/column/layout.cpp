#include "planes/column/layout.hpp"

namespace sennit {
namespace planes {

Val<u32> Planes::bit(Val<i64> row, Val<i32> plane) const {
  const Val<u32> word = words[number(row >> 10, plane) * tile_words + ((row >> 5) & (tile_words - 1))];
  return (word >> cast<i32>(row & (word_rows - 1))) & 1;
}
static_assert(tile_rows == 1 << 10 && word_rows == 1 << 5);

Val<u64> Planes::code(Val<i64> row) const {
  const auto half = [&](Val<i32> first, Val<i32> end) {
    Var<u32> found;
    loop(first, end, [&](Val<i32> plane) { found = (found << 1) | bit(row, plane); });
    return cast<u64>(found);
  };
  const Val<i32> middle = max(bits - 32, 0);
  const Val<u64> high = half(0, middle);
  return high << 32 | half(middle, bits);
}

Val<bool> Planes::is_present(Val<i64> row) const {
  Var<u32> present = 1;
  when(per_tile > bits, [&] { present = bit(row, bits); });
  return present != 0;
}

Val<u64> read_residual(const In<u64>& words, Val<i64> index, Val<i32> width) {
  const Val<i64> first_bit = index * width;
  const Val<i64> word = first_bit >> 6;
  const Val<i32> offset = cast<i32>(first_bit & 63);
  // Reading the same word twice costs less than a branch that cannot be predicted.
  const Val<u64> next = words[word + cast<i32>(offset + width > 64)];
  return ((words[word] >> offset) | (next << (64 - offset))) & ((Val<u64>(1) << width) - 1);
}

Val<i32> find_segment(const In<u64>& starts, Val<u64> key) {
  return ordering::place_among(starts, cast<i32>(starts.size()), key);
}

}  // namespace planes

using namespace planes;

detail::PackedState::PackedState(const Stream& stream, ValueType of_type, i64 row_count, bool is_nullable,
                                 Mapping chosen, i64 budget)
    : type(of_type),
      rows(row_count),
      nullable(is_nullable),
      mapping(std::move(chosen)),
      device_budget(budget) {
  const Device device = stream.device();
  std::vector<u64> lowest_keys;
  std::vector<u8> segment_shifts;
  for (std::size_t segment = 0; segment < mapping.segments().size(); ++segment) {
    lowest_keys.push_back(mapping.segments()[segment].low);
    segment_shifts.push_back(static_cast<u8>(mapping.shift(segment)));
  }
  starts = Buffer(device, lowest_keys, "segment starts");
  shifts = Buffer(device, segment_shifts, "segment shifts");

  const i64 tiles = tiles_for(rows);
  plane_words = Buffer<u32>(device, tiles * planes_per_tile() * tile_words, "planes");
  tile_bounds = Buffer<u32>(device, tiles, "tile bounds");
  const i64 words = tiles * residual_words(mapping.residual_bits());
  const i64 all_bytes = 9 * starts.size() + 4 * (plane_words.size() + tiles) + 8 * words;
  if (words > 0 && all_bytes <= device_budget) {
    residuals = Buffer<u64>(device, words, "residuals");
  } else {
    residuals = Buffer(device, std::vector<u64>(1), "residuals");
    host_residuals.resize(words);
  }
}

ValueType PackedColumn::type() const { return state_->type; }

i64 PackedColumn::rows() const { return state_->rows; }

bool PackedColumn::nullable() const { return state_->nullable; }

int PackedColumn::bits() const { return state_->mapping.bits(); }

int PackedColumn::residual_bits() const { return state_->mapping.residual_bits(); }

std::optional<IntegerRange> PackedColumn::integer_range() const {
  const std::vector<KeyRange>& segments = state_->mapping.segments();
  if (type() >= ValueType::f32 || (type() == ValueType::u64 && segments.back().high > INT64_MAX))
    return std::nullopt;
  const u64 key_of_zero = flips_of(type()).x;
  return IntegerRange{static_cast<i64>(segments.front().low - key_of_zero),
                      static_cast<i64>(segments.back().high - key_of_zero)};
}

bool PackedColumn::residuals_on_host() const { return state_->residuals_on_host(); }

i64 PackedColumn::device_bytes() const {
  return state_->shifts.size() + 4 * (state_->plane_words.size() + state_->tile_bounds.size()) +
         8 * (state_->starts.size() + state_->residuals.size());
}

i64 PackedColumn::host_bytes() const { return 8 * std::ssize(state_->host_residuals); }

}  // namespace sennit
