#pragma once

#include <algorithm>
#include <functional>

#include "sennit/kernels/tiling.hpp"
#include "sums/staging.hpp"

// How the kernels of this folder read their input. A complex number is read as two scalars.
namespace sennit::sums {

// clang-format off
#define SENNIT_EACH_INTEGER(X) X(i8) X(u8) X(i16) X(u16) X(i32) X(u32) X(i64) X(u64)
#define SENNIT_EACH_SCALAR(X) SENNIT_EACH_INTEGER(X) X(float) X(double)
// clang-format on

/// The type of T's parts: T itself, unless it is complex.
template <class T>
struct PartOf : std::type_identity<T> {};
template <class T>
requires std::is_class_v<T>
struct PartOf<T> : std::type_identity<typename T::value_type> {
};
template <class T>
using Part = typename PartOf<T>::type;
template <class T>
inline constexpr int parts_of = std::is_class_v<T> ? 2 : 1;

/// So many rows a launch keep indices, and counts in shared memory, within 32 bits.
inline constexpr i64 max_launch_rows = i64{1} << 29;
inline constexpr i64 max_key_count = (i64{1} << 31) - 1;

void check_key_count(i64 key_count);
void check_same_length(i64 keys, i64 values);
/// Room for `needed` elements where `present` were too few, so that growing bit by bit stays cheap.
i64 grown_capacity(i64 present, i64 needed);

using detail::tiles::read_one;

/// Calls `visit(first, count)` for runs of rows that one launch can take.
void for_each_launch(i64 rows, const std::function<void(i64, i64)>& visit);

/// What an item reads at once: `chunks` chunks of `length` rows, a group's size apart.
struct Reach {
  Val<i32> first_chunk;
  int chunks;
  int length;
};

/// Within a phase, calls `visit` for all that `reader` is to read of `rows` rows, in chunks of `length`.
void walk_rows(Group g, const Reader& reader, const Tuning& tuning, Val<i64> rows, int length,
               const std::function<void(const Reach&)>& visit);

/// How many rows of `row_bytes` make a chunk.
inline int chunk_length(const Tuning& tuning, int row_bytes) {
  return std::max(tuning.chunk_bytes / row_bytes, 1);
}

/// All the scalars within `reach`, of rows that have `parts` each.
template <class T>
std::vector<Val<T>> load(Group g, In<T> values, const Reach& reach, int parts = 1) {
  std::vector<Val<T>> loaded;
  for (int k = 0; k < reach.chunks; ++k) {
    for (const Val<T>& value : values.load_chunk(reach.first_chunk + k * g.size(), reach.length * parts))
      loaded.push_back(value);
  }
  return loaded;
}

/// The key of one part of a row: each part of a complex sum is a sum of its own.
Val<u32> key_of_part(Val<u32> key, int part, int parts);

/// A scalar of a row, and the key of that part.
template <class T>
struct Keyed {
  Val<u32> key;
  Val<T> value;
};

/// How many rows with a key and `parts` scalars make a chunk.
template <class T>
int keyed_chunk_length(const Tuning& tuning, int parts) {
  return chunk_length(tuning, std::max<int>(parts * sizeof(T), sizeof(u32)));
}

template <class T>
std::vector<Keyed<T>> load_keyed(Group g, In<u32> keys, In<T> values, const Reach& reach, int parts) {
  const std::vector<Val<u32>> row_keys = load(g, keys, reach);
  std::vector<Keyed<T>> loaded;
  for (const Val<T>& value : load(g, values, reach, parts)) {
    const int i = static_cast<int>(loaded.size());
    loaded.push_back({key_of_part(row_keys[i / parts], i % parts, parts), value});
  }
  return loaded;
}

}  // namespace sennit::sums
