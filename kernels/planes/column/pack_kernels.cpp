#include "planes/column/pack_kernels.hpp"

namespace sennit::planes {
namespace {

Val<bool> is_set(const In<u32>& present, Val<i64> row) {
  Var<u32> word = ~0U;
  when(present.size() > 0, [&] { word = present[row >> 5]; });
  return ((word >> cast<i32>(row & (word_rows - 1))) & 1) != 0;
}

/// One tile on its way into planes. Rows that are null, or past the end, are zeros.
class TileEncoder {
public:
  TileEncoder(Group group, Val<int3> widths)
      : group_(group),
        bits_(widths.x),
        width_(widths.z),
        halves_(group.shared<u32>("code_halves", 2 * half_size)),
        present_(group.shared<u8>("present", half_size)),
        residuals_(group.shared<u64>("residuals", tile_rows)) {}

  void put(Val<i32> row, Val<bool> present, Val<u64> code, Val<u64> residual) const {
    const Val<i32> at = place(row >> 5, row & (word_rows - 1));
    const Val<u64> kept = select(present, code, 0);
    halves_[at] = cast<u32>(kept);
    halves_[half_size + at] = cast<u32>(kept >> 32);
    present_[at] = cast<u8>(present);
    residuals_[row] = select(present, residual, 0);
  }

  void write_planes(const Out<u32>& planes, Val<bool> nullable) const {
    const Val<i64> first = group_.id() * (bits_ + cast<i32>(nullable)) * tile_words;
    group_.each(bits_ * tile_words, [&](Val<i32> t) {
      const Val<i32> bit = bits_ - 1 - (t >> 5);
      planes[first + t] = collect(t & (tile_words - 1), [&](Val<i32> at) {
        return halves_[(bit >> 5) * half_size + at] >> (bit & 31);
      });
    });
    group_.each(select(nullable, tile_words, 0), [&](Val<i32> word) {
      planes[first + bits_ * tile_words + word] =
          collect(word, [&](Val<i32> at) { return cast<u32>(present_[at]); });
    });
  }

  void write_bounds(const Out<u32>& bounds) const {
    constexpr u32 largest = (1U << prefix_bits) - 1;
    const Shared<u32> extremes = group_.shared<u32>("extremes", 2);
    extremes[0] = largest;
    extremes[1] = 0U;
    group_.each(tile_words, [&](Val<i32> word) {
      Var<u32> lowest = largest;
      Var<u32> highest;
      loop(0, word_rows, [&](Val<i32> row) {
        const Val<i32> at = place(word, row);
        const Val<u64> code = (cast<u64>(halves_[half_size + at]) << 32) | halves_[at];
        const Val<u32> prefix = cast<u32>(code >> max(bits_ - prefix_bits, 0));
        lowest = min(lowest, select(present_[at] != 0, prefix, largest));
        highest = max(highest, prefix);
      });
      extremes.atomic(0).min(lowest);
      extremes.atomic(1).max(highest);
    });
    bounds[group_.id()] = extremes[0] | (extremes[1] << prefix_bits);
  }

  void write_residuals(const Out<u64>& residuals) const {
    const Val<i32> words = width_ * residual_words(1);
    group_.each(words, [&](Val<i32> word) {
      const Val<i32> first = word * 64 / width_;
      Var<u64> packed = residuals_[first] >> (word * 64 - first * width_);
      // A row that starts beyond this word is shifted out entirely.
      loop(1, 63 / width_ + 2, [&](Val<i32> next) {
        packed |= residuals_[min(first + next, tile_rows - 1)] << ((first + next) * width_ - word * 64);
      });
      residuals[group_.id() * words + word] = packed;
    });
  }

private:
  /// Transposed, so that neighbouring items read neighbouring places, and padded against bank conflicts.
  static Val<i32> place(Val<i32> word, Val<i32> row) { return row * (tile_words + 1) + word; }
  static constexpr int half_size = word_rows * (tile_words + 1);

  /// The lowest bits of `read` for the rows of one word.
  template <class Read>
  static Val<u32> collect(Val<i32> word, const Read& read) {
    Var<u32> bits;
    loop(0, word_rows, [&](Val<i32> row) { bits |= (read(place(word, row)) & 1) << row; });
    return bits;
  }

  Group group_;
  Val<i32> bits_;
  Val<i32> width_;
  Shared<u32> halves_;
  Shared<u8> present_;
  Shared<u64> residuals_;
};

}  // namespace

template <class Bits>
Kernel<In<Bits>, In<u32>, Val<ulong2>, Out<ulong2>> sample_kernel() {
  return for_each("planes_sample",
                  [](Val<i64> i, In<Bits> values, In<u32> present, Val<ulong2> flips, Out<ulong2> sample) {
                    const Val<i64> first = i * values.size() / sample.size();
                    const Val<i64> end = (i + 1) * values.size() / sample.size();
                    // A scattered choice within the stretch, so that periodic data cannot hide.
                    const Val<u64> golden = cast<u64>(i) * 0x9E3779B97F4A7C15U;
                    const Val<u64> scatter = (golden ^ (golden >> 31)) * 0xBF58476D1CE4E5B9U;
                    const Val<i64> row = first + cast<i64>(mul_high(scatter, cast<u64>(end - first)));
                    sample[i] = Val<ulong2>(key_of(values[row], flips), cast<u64>(is_set(present, row)));
                  },
                  {.labels = {"values", "present", "flips", "sample"}});
}

template <class Bits>
Kernel<In<Bits>, In<u32>, Val<ulong2>, In<u64>, In<ulong2>, Accum<u64>, Accum<u64>> measure_kernel() {
  return for_each("planes_measure",
                  [](Val<i64> row, In<Bits> values, In<u32> present, Val<ulong2> flips, In<u64> starts,
                     In<ulong2> known, Accum<u64> lowest, Accum<u64> highest) {
                    const Val<u64> key = key_of(values[row], flips);
                    const Val<i32> segment = find_segment(starts, key);
                    const Val<ulong2> range = known[segment];
                    when(((key < range.x) | (key > range.y)) & is_set(present, row), [&] {
                      lowest.min(segment, key);
                      highest.max(segment, key);
                    });
                  },
                  {.labels = {"values", "present", "flips", "starts", "known", "lowest", "highest"}});
}

template <class Bits>
Kernel<In<Bits>, In<u32>, Val<ulong2>, In<u64>, In<u8>, Val<int3>, Out<u32>, Out<u32>, Out<u64>>
encode_kernel(const Traits& traits) {
  return kernel("planes_encode", GroupSize{std::min(traits.max_group_size, 128)},
                [](Group group, In<Bits> values, In<u32> present, Val<ulong2> flips, In<u64> starts,
                   In<u8> shifts, Val<int3> widths, Out<u32> planes, Out<u32> bounds, Out<u64> residuals) {
                  const TileEncoder tile(group, widths);
                  group.each(tile_rows, [&](Val<i32> t) {
                    const Val<i64> row = group.id() * tile_rows + t;
                    Var<u64> key;
                    Var<bool> is_present = false;
                    when(row < values.size(), [&] {
                      key = key_of(values[row], flips);
                      is_present = is_set(present, row);
                    });
                    const Val<i32> segment = find_segment(starts, key);
                    const Val<u64> offset = key - starts[segment];
                    const Val<u8> shift = shifts[segment];
                    const Val<u64> bucket = offset >> shift;
                    tile.put(t, is_present, (cast<u64>(segment) << widths.y) | bucket,
                             offset - (bucket << shift));
                  });
                  tile.write_planes(planes, present.size() > 0);
                  tile.write_bounds(bounds);
                  tile.write_residuals(residuals);
                },
                {.labels = {"values", "present", "flips", "starts", "shifts", "widths", "planes", "bounds",
                            "residuals"}});
}

template <class Bits>
Kernel<In<i64>, In<u32>, Val<i32>, In<u64>, Val<i32>, In<u64>, In<u8>, Val<int3>, Val<ulong2>, Out<Bits>>
decode_kernel(bool listed) {
  return for_each(
      "planes_decode",
      [=](Val<i64> i, In<i64> rows, In<u32> words, Val<i32> per_tile, In<u64> residuals, Val<i32> gathered,
          In<u64> starts, In<u8> shifts, Val<int3> widths, Val<ulong2> flips, Out<Bits> values) {
        const Planes planes{words, widths.x, per_tile};
        const Val<i64> row = listed ? rows[i] : i;
        const Val<u64> code = planes.code(row);
        Var<u64> key = starts[0] + (code << shifts[0]);
        when(starts.size() > 1, [&] {
          // Planes that were stored and damaged may name a segment that does not exist.
          const Val<i64> segment = min(cast<i64>(code >> widths.y), starts.size() - 1);
          Var<u64> offset = code & ((Val<u64>(1) << widths.y) - 1);
          when(widths.z > 0, [&] { offset <<= shifts[segment]; });
          key = starts[segment] + offset;
        });
        when(widths.z > 0, [&] { key += read_residual(residuals, select(gathered != 0, i, row), widths.z); });
        values[i] = select(planes.is_present(row), value_of<Bits>(key, flips), 0);
      },
      {.labels = {"rows", "planes", "per_tile", "residuals", "gathered", "starts", "shifts", "widths",
                  "flips", "values"}});
}

template <class Bits>
Kernel<In<i64>, In<u32>, Val<i32>, In<ulong2>, In<u8>, Val<int3>, Val<ulong2>, Out<Bits>, Out<Bits>>
bucket_ends_kernel(bool listed) {
  return for_each(
      "planes_bucket_ends",
      [=](Val<i64> i, In<i64> rows, In<u32> words, Val<i32> per_tile, In<ulong2> segments, In<u8> shifts,
          Val<int3> widths, Val<ulong2> flips, Out<Bits> low, Out<Bits> high) {
        const Val<u64> code = Planes{words, widths.x, per_tile}.code(listed ? rows[i] : i);
        const Val<i64> segment = min(cast<i64>(code >> widths.y), segments.size() - 1);
        const Val<ulong2> keys = segments[segment];
        const Val<u8> shift = shifts[segment];
        const Val<u64> first = keys.x + ((code & ((Val<u64>(1) << widths.y) - 1)) << shift);
        low[i] = value_of<Bits>(first, flips);
        high[i] = value_of<Bits>(first + min((Val<u64>(1) << shift) - 1, keys.y - first), flips);
      },
      {.labels = {"rows", "planes", "per_tile", "segments", "shifts", "widths", "flips", "low", "high"}});
}

Kernel<In<u32>, Val<i32>, Val<i32>, Out<u16>> codes_kernel() {
  return for_each("planes_codes",
                  [](Val<i64> row, In<u32> words, Val<i32> bits, Val<i32> per_tile, Out<u16> codes) {
                    codes[row] = cast<u16>(Planes{words, bits, per_tile}.code(row));
                  },
                  {.labels = {"planes", "bits", "per_tile", "codes"}});
}

Kernel<In<i64>, Val<i64>, In<u32>, Val<i32>, Out<u32>> presence_kernel() {
  return for_each(
      "planes_presence",
      [](Val<i64> word, In<i64> rows, Val<i64> count, In<u32> words, Val<i32> bits, Out<u32> present) {
        const Planes planes{words, bits, bits + 1};
        const Val<i64> first = word * word_rows;
        Var<u32> found;
        loop(first, min(first + word_rows, count),
             [&](Val<i64> i) { found |= planes.bit(rows.load_or(i, i), bits) << cast<i32>(i - first); });
        present[word] = found;
      },
      {.labels = {"rows", "count", "planes", "bits", "present"}});
}

Kernel<In<i64>, Val<i64>, Accum<i64>> check_rows_kernel() {
  return for_each("planes_check_rows",
                  [](Val<i64> i, In<i64> rows, Val<i64> limit, Accum<i64> outside) {
                    when((rows[i] < 0) | (rows[i] >= limit), [&] { outside.min(0, i); });
                  },
                  {.labels = {"rows", "limit", "outside"}});
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define SENNIT_INSTANTIATE(Bits)                                                     \
  template decltype(sample_kernel<Bits>()) sample_kernel<Bits>();                    \
  template decltype(measure_kernel<Bits>()) measure_kernel<Bits>();                  \
  template decltype(encode_kernel<Bits>({})) encode_kernel<Bits>(const Traits&);     \
  template decltype(bucket_ends_kernel<Bits>(false)) bucket_ends_kernel<Bits>(bool); \
  template decltype(decode_kernel<Bits>(false)) decode_kernel<Bits>(bool);
// NOLINTEND(bugprone-macro-parentheses)
SENNIT_INSTANTIATE(u8)
SENNIT_INSTANTIATE(u16)
SENNIT_INSTANTIATE(u32)
SENNIT_INSTANTIATE(u64)

}  // namespace sennit::planes
