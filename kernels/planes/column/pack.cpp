#include <fmt/core.h>

#include <algorithm>

#include "planes/column/gather.hpp"
#include "planes/column/pack_kernels.hpp"
#include "sennit/error.hpp"

namespace sennit {
namespace {

using namespace planes;
using detail::PackedState;

constexpr i64 sample_rows = 1 << 15;
/// Residuals that are bound for the host, or come from it, cross in slabs of this many tiles.
constexpr i64 slab_tiles = 1 << 12;

i64 rows_of(const ColumnValues& values) { return values.bytes.size() / bytes_of(values.type); }

int3 widths_of(const Mapping& mapping) {
  return {mapping.bits(), mapping.fine_bits(), mapping.residual_bits()};
}

/// The keys of up to `sample_rows` rows that are not null, sorted.
std::vector<u64> sample_keys(const Stream& stream, const ColumnValues& values) {
  const auto drawn = stream.temporary<ulong2>(std::min(rows_of(values), sample_rows));
  with_width_of(values.type, [&]<class Bits>(Bits) {
    stream.launch(stream.device().cached("", [] { return sample_kernel<Bits>(); }), drawn.size(),
                  values.bytes.as<Bits>(), values.present, flips_of(values.type), drawn);
  });
  std::vector<u64> keys;
  for (const ulong2& row : download(stream, drawn)) {
    if (row.y != 0) keys.push_back(row.x);
  }
  std::ranges::sort(keys);
  return keys;
}

/// Shrinks segments, which hold all the column's keys, to the keys that occur, and drops those that have
/// none.
std::vector<KeyRange> tighten(const Stream& stream, const ColumnValues& values, std::span<const u64> sample,
                              const std::vector<KeyRange>& segments) {
  std::vector<u64> starts;
  std::vector<ulong2> known;
  for (const KeyRange& segment : segments) {
    const auto first = std::ranges::lower_bound(sample, segment.low);
    const auto end = std::ranges::upper_bound(sample, segment.high);
    starts.push_back(segment.low);
    known.push_back(first == end ? ulong2{KeyRange{}.low, KeyRange{}.high} : ulong2{*first, *(end - 1)});
  }
  const auto lowest = stream.temporary<u64>(std::ssize(segments));
  const auto highest = stream.temporary<u64>(std::ssize(segments));
  stream.fill(lowest, KeyRange{}.low);
  stream.fill(highest, KeyRange{}.high);
  with_width_of(values.type, [&]<class Bits>(Bits) {
    stream.launch(stream.device().cached("", [] { return measure_kernel<Bits>(); }), rows_of(values),
                  values.bytes.as<Bits>(), values.present, flips_of(values.type), upload<u64>(stream, starts),
                  upload<ulong2>(stream, known), lowest, highest);
  });

  const std::vector<u64> lows = download(stream, lowest);
  const std::vector<u64> highs = download(stream, highest);
  std::vector<KeyRange> tight;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const KeyRange keys{std::min(lows[i], known[i].x), std::max(highs[i], known[i].y)};
    if (!keys.empty()) tight.push_back(keys);
  }
  return tight;
}

Mapping choose_mapping(const Stream& stream, const ColumnValues& values, int wanted_bits) {
  const std::vector<u64> sample = sample_keys(stream, values);
  const std::vector<KeyRange> whole = tighten(stream, values, sample, {KeyRange{0, ~u64{0}}});
  if (whole.empty()) return {{KeyRange{0, 0}}, 1};
  const int bits = wanted_bits > 0 ? std::min(wanted_bits, 64) : default_bits(whole.front());
  const std::vector<KeyRange> segments = choose_segments(sample, whole.front(), bits);
  return {segments.size() == 1 ? whole : tighten(stream, values, sample, segments), bits};
}

/// Encodes `tiles` tiles from tile `first` on, whose residuals go to the start of `residuals`.
void encode_tiles(const Stream& stream, const ColumnValues& values, const PackedState& column, i64 first,
                  i64 tiles, const Buffer<u64>& residuals) {
  const Device device = stream.device();
  const i64 rows = std::min(tiles * tile_rows, column.rows - first * tile_rows);
  const i64 words_per_tile = i64{column.planes_per_tile()} * tile_words;
  const Buffer<u32> present =
      column.nullable ? values.present.slice(first * tile_words, words_for(rows)) : Buffer<u32>();
  with_width_of(values.type, [&]<class Bits>(Bits) {
    stream.launch(device.cached("", [&] { return encode_kernel<Bits>(device.traits()); }), tiles,
                  values.bytes.as<Bits>().slice(first * tile_rows, rows), present, flips_of(values.type),
                  column.starts, column.shifts, widths_of(column.mapping),
                  column.plane_words.slice(first * words_per_tile, tiles * words_per_tile),
                  column.tile_bounds.slice(first, tiles), residuals);
  });
}

PackedColumn encode(const Stream& stream, const ColumnValues& values, Mapping mapping, i64 device_budget) {
  auto column = std::make_shared<PackedState>(stream, values.type, rows_of(values), !values.present.empty(),
                                              std::move(mapping), device_budget);
  const i64 tiles = tiles_for(column->rows);
  if (column->residuals_on_host()) {
    const i64 words = residual_words(column->mapping.residual_bits());
    const Buffer<u64> slab(stream.device(), std::min(tiles, slab_tiles) * words, "residuals for the host");
    for (i64 first = 0; first < tiles; first += slab_tiles) {
      const i64 count = std::min(slab_tiles, tiles - first);
      encode_tiles(stream, values, *column, first, count, slab);
      stream.copy(slab.slice(0, count * words),
                  std::span(column->host_residuals).subspan(first * words, count * words));
    }
  } else {
    encode_tiles(stream, values, *column, 0, tiles, column->residuals);
  }
  stream.synchronize();
  return PackedColumn(std::move(column));
}

/// Which rows to decode, and where their residuals are.
struct Wanted {
  /// Empty for all rows, in order, from tile `first_tile` on.
  Buffer<i64> list;
  i64 first_tile;
  Buffer<u64> residuals;
  bool gathered;
};

/// What turns a column's keys into values of `type`. A narrower one takes only the low bits of integers,
/// which are those of their keys.
ulong2 flips_for(const PackedState& column, ValueType type) {
  return type == column.type ? flips_of(type) : ulong2{};
}

void decode(const Stream& stream, const PackedState& column, const Wanted& wanted, ValueType type,
            const Buffer<u8>& bytes) {
  const bool listed = !wanted.list.empty();
  const i64 skipped = wanted.first_tile * column.planes_per_tile() * tile_words;
  const int3 widths{column.mapping.bits(), column.mapping.fine_bits(),
                    wanted.gathered ? gathered_width : column.mapping.residual_bits()};
  with_width_of(type, [&]<class Bits>(Bits) {
    const Buffer<Bits> values = bytes.as<Bits>();
    stream.launch(
        stream.device().cached(listed ? "listed" : "all", [&] { return decode_kernel<Bits>(listed); }),
        values.size(), wanted.list, column.plane_words.slice(skipped, column.plane_words.size() - skipped),
        column.planes_per_tile(), wanted.residuals, wanted.gathered ? 1 : 0, column.starts, column.shifts,
        widths, flips_for(column, type), values);
  });
}

/// Room for `count` values, and which of them are present.
ColumnValues start_unpacking(const Stream& stream, const PackedState& column, ValueType type,
                             const Buffer<i64>& list, i64 count) {
  ColumnValues values{type, stream.temporary<u8>(count * bytes_of(type))};
  if (column.nullable) {
    values.present = stream.temporary<u32>(words_for(count));
    stream.launch(stream.device().cached("", [] { return presence_kernel(); }), values.present.size(), list,
                  count, column.plane_words, column.mapping.bits(), values.present);
  }
  return values;
}

ColumnValues decode_all(const Stream& stream, const PackedState& state, ValueType type) {
  const int width = state.mapping.residual_bits();
  ColumnValues values = start_unpacking(stream, state, type, {}, state.rows);
  if (!state.residuals_on_host()) {
    decode(stream, state, {{}, 0, state.residuals, false}, type, values.bytes);
    return values;
  }
  const i64 value_bytes = bytes_of(type);
  for (i64 first = 0; first < tiles_for(state.rows); first += slab_tiles) {
    const i64 rows = std::min(slab_tiles * tile_rows, state.rows - first * tile_rows);
    const auto slab = std::span(state.host_residuals)
                          .subspan(first * residual_words(width), tiles_for(rows) * residual_words(width));
    decode(stream, state, {{}, first, upload(stream, slab), false}, type,
           values.bytes.slice(first * tile_rows * value_bytes, rows * value_bytes));
  }
  return values;
}

ValueBounds find_bounds(const Stream& stream, const PackedState& column, const Buffer<i64>& list, i64 count) {
  const ColumnValues low = start_unpacking(stream, column, column.type, list, count);
  const ColumnValues high{low.type, stream.temporary<u8>(low.bytes.size()), low.present};
  std::vector<ulong2> segments;
  for (const KeyRange& keys : column.mapping.segments()) segments.push_back({keys.low, keys.high});
  const bool listed = !list.empty();
  with_width_of(column.type, [&]<class Bits>(Bits) {
    stream.launch(
        stream.device().cached(listed ? "listed" : "all", [&] { return bucket_ends_kernel<Bits>(listed); }),
        count, list, column.plane_words, column.planes_per_tile(), upload<ulong2>(stream, segments),
        column.shifts, widths_of(column.mapping), flips_of(column.type), low.bytes.as<Bits>(),
        high.bytes.as<Bits>());
  });
  return {low, high};
}

void check_type(std::string_view call, const PackedColumn& column, ValueType type) {
  if (type == column.type()) return;
  const std::optional<IntegerRange> range = column.integer_range();
  if (!range || type >= ValueType::f32 || bytes_of(type) >= bytes_of(column.type()))
    throw Error(
        fmt::format("{}: give the column's own type or, for integers, a narrower type of integers", call));
  const i64 least = -static_cast<i64>(flips_of(type).x);
  const i64 most = least + static_cast<i64>(low_bits(8 * bytes_of(type)));
  if (range->low < least || range->high > most) {
    throw Error(fmt::format("{}: the values reach from {} to {}, and the type holds {} to {}", call,
                            range->low, range->high, least, most));
  }
}

void check_rows(const Stream& stream, const Buffer<i64>& rows, i64 limit) {
  const auto outside = upload<i64>(stream, std::vector{rows.size()});
  stream.launch(stream.device().cached("", [] { return check_rows_kernel(); }), rows.size(), rows, limit,
                outside);
  const i64 place = download(stream, outside).front();
  if (place == rows.size()) return;
  throw Error(
      fmt::format("unpack: entry {} of the list is row {}, and the column has {} rows, counted from 0", place,
                  download(stream, rows.slice(place, 1)).front(), limit));
}

}  // namespace

PackedColumn pack(const Stream& stream, const ColumnValues& values, const PackOptions& options) {
  if (options.bits < 0)
    throw Error(fmt::format("pack: bits is {}; give 1 to 64, or 0 to choose from the data", options.bits));
  const i64 rows = rows_of(values);
  if (!values.present.empty() && values.present.size() < words_for(rows)) {
    throw Error(fmt::format("pack: the bitmap of present rows has {} words, and {} rows need {}",
                            values.present.size(), rows, words_for(rows)));
  }
  return encode(stream, values, choose_mapping(stream, values, options.bits), options.device_budget);
}

ColumnValues unpack(const Stream& stream, const PackedColumn& column) {
  return decode_all(stream, column.state(), column.type());
}

ColumnValues unpack_as(const Stream& stream, const PackedColumn& column, ValueType type) {
  check_type("unpack_as", column, type);
  return decode_all(stream, column.state(), type);
}

ColumnValues unpack(const Stream& stream, const PackedColumn& column, const Buffer<i64>& rows) {
  const PackedState& state = column.state();
  check_rows(stream, rows, state.rows);
  ColumnValues values = start_unpacking(stream, state, state.type, rows, rows.size());
  if (!state.residuals_on_host()) {
    decode(stream, state, {rows, 0, state.residuals, false}, state.type, values.bytes);
    return values;
  }
  const i64 value_bytes = bytes_of(state.type);
  for (i64 first = 0; first < rows.size(); first += slab_tiles * tile_rows) {
    const Buffer<i64> slab = rows.slice(first, std::min(slab_tiles * tile_rows, rows.size() - first));
    decode(stream, state, {slab, 0, gather_residuals(stream, state, slab), true}, state.type,
           values.bytes.slice(first * value_bytes, slab.size() * value_bytes));
  }
  return values;
}

PackedColumn take(const Stream& stream, const PackedColumn& column, const Buffer<i64>& rows) {
  return encode(stream, unpack(stream, column, rows), column.state().mapping, column.state().device_budget);
}

PackedColumn repack(const Stream& stream, const PackedColumn& column, int bits) {
  if (bits < 1) throw Error(fmt::format("repack: bits is {}; give 1 to 64", bits));
  const PackedState& state = column.state();
  Mapping mapping = state.mapping.with_bits(std::min(bits, 64));
  if (mapping.bits() == state.mapping.bits()) return column;
  return encode(stream, unpack(stream, column), std::move(mapping), state.device_budget);
}

ValueBounds unpack_bounds(const Stream& stream, const PackedColumn& column) {
  return find_bounds(stream, column.state(), {}, column.rows());
}

ValueBounds unpack_bounds(const Stream& stream, const PackedColumn& column, const Buffer<i64>& rows) {
  check_rows(stream, rows, column.rows());
  return find_bounds(stream, column.state(), rows, rows.size());
}

CodedBounds unpack_codes(const Stream& stream, const PackedColumn& column, ValueType type) {
  check_type("unpack_codes", column, type);
  if (column.bits() > CodedBounds::max_bits) {
    throw Error(
        fmt::format("unpack_codes: the column has {} planes, and a code may have {}; use unpack_bounds",
                    column.bits(), CodedBounds::max_bits));
  }
  const PackedState& state = column.state();
  const ColumnValues codes = start_unpacking(stream, state, ValueType::u16, {}, state.rows);
  stream.launch(stream.device().cached("", [] { return codes_kernel(); }), state.rows, state.plane_words,
                column.bits(), state.planes_per_tile(), codes.bytes.as<u16>());
  return with_width_of(type, [&]<class Bits>(Bits) {
    const ulong2 flips = flips_for(state, type);
    std::vector<Bits> ends;
    for (u64 code = 0; code >> column.bits() == 0; ++code) {
      const KeyRange keys = state.mapping.keys_of(code);
      for (const u64 key : {keys.low, keys.high})
        ends.push_back(static_cast<Bits>(key ^ (ordering::is_top_clear<Bits>(key) ? flips.y : flips.x)));
    }
    return CodedBounds{codes, upload<Bits>(stream, ends).template as<u8>()};
  });
}

}  // namespace sennit
