#pragma once

#include "sennit/kernels/exact_sum.hpp"

// Reductions by dense key. Each keeps one result for every key below `key_count`, takes rows in any number of
// batches, and skips rows with any other key. `KeyIndex` makes dense keys of arbitrary ones.
namespace sennit {

/// What the reductions below have in common.
template <class Result>
class ResultsByKey {
public:
  i64 key_count() const { return key_count_; }
  /// Keeps the results of the keys that remain; new keys start as if they had no rows.
  void resize(i64 key_count);
  /// One result a key. This is the reduction's own memory, which later batches change.
  Buffer<Result> results() const { return storage_.slice(0, key_count_); }

protected:
  ResultsByKey(Stream stream, i64 key_count, Result empty);
  const Stream& stream() const { return stream_; }

private:
  Stream stream_;
  Result empty_;
  Buffer<Result> storage_;
  i64 key_count_ = 0;
};

/// How many rows have each key.
class CountByKey : public ResultsByKey<u64> {
public:
  CountByKey(const Stream& stream, i64 key_count) : ResultsByKey(stream, key_count, 0) {}
  void add(const Buffer<u32>& keys);
};

/// Sums in double precision and in no fixed order, so their last bits vary from run to run.
/// T is float, double, or std::complex of either; integers are summed by `ExactSumByKey`.
template <class T>
class FastSumByKey : public ResultsByKey<Doubles<T>> {
public:
  FastSumByKey(const Stream& stream, i64 key_count) : ResultsByKey<Doubles<T>>(stream, key_count, 0) {}
  void add(const Buffer<u32>& keys, const Buffer<T>& values);
};

/// The least value of each key. T is an integer type, float or double. NaN is passed over, and -0.0 is below
/// +0.0. A key without values has NaN, or the largest integer.
template <class T>
class MinByKey : public ResultsByKey<T> {
public:
  MinByKey(const Stream& stream, i64 key_count);
  void add(const Buffer<u32>& keys, const Buffer<T>& values);
};

/// The greatest value of each key, likewise. A key without values has NaN, or the lowest integer.
template <class T>
class MaxByKey : public ResultsByKey<T> {
public:
  MaxByKey(const Stream& stream, i64 key_count);
  void add(const Buffer<u32>& keys, const Buffer<T>& values);
};

}  // namespace sennit
