#pragma once

#include "sennit/buffer.hpp"

namespace sennit {

/// A hash table on the device that numbers distinct 64-bit keys from 0 on, and grows as they come.
/// Every value is a legal key. A key keeps its number, but which key gets which is not fixed.
class KeyIndex {
public:
  explicit KeyIndex(Stream stream);
  KeyIndex(KeyIndex&&) = default;
  KeyIndex& operator=(KeyIndex&&) = default;

  /// The number of each row's key: dense keys for the reductions of by_key.hpp and exact_sum.hpp.
  Buffer<u32> insert(const Buffer<u64>& keys);
  Buffer<u32> insert(const Buffer<i64>& keys) { return insert(keys.as<u64>()); }

  /// How many distinct keys there have been.
  i64 size() const { return size_; }
  /// The keys, in the order of their numbers.
  Buffer<u64> keys() const;
  /// The device memory that it holds.
  i64 bytes() const { return table_.size() * static_cast<i64>(sizeof(u64)); }

private:
  void reserve(i64 key_count);
  /// Returns how many of the rows had a key that was unknown.
  i64 insert_rows(const Buffer<u64>& keys, const Buffer<u32>& numbers);

  Stream stream_;
  Buffer<u64> table_;
  i64 size_ = 0;
};

/// Distinct keys, and in the same order their results.
template <class Key, class Results>
struct Keyed {
  Buffer<Key> keys;
  Results results;
};

/// Reduces `values` by i64 or u64 keys: `auto [keys, sums] = reduce_by_key<ExactSumByKey>(stream, k, v)`.
template <template <class> class Reduction, class Key, class T>
auto reduce_by_key(const Stream& stream, const Buffer<Key>& keys, const Buffer<T>& values) {
  KeyIndex index(stream);
  const Buffer<u32> numbers = index.insert(keys);
  Reduction<T> reduction(stream, index.size());
  reduction.add(numbers, values);
  return Keyed<Key, decltype(reduction.results())>{index.keys().as<Key>(), reduction.results()};
}

}  // namespace sennit
