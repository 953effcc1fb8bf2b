#pragma once

#include <memory>
#include <vector>

#include "sennit/kernels/packed_column.hpp"
#include "sennit/kernels/predicate.hpp"

namespace sennit {

namespace detail {
struct QueryState;
}

/// What the planes alone tell of the number of matches: `lower <= count <= upper`.
struct CountBounds {
  i64 lower = 0;
  i64 upper = 0;
  /// The bytes of planes and tile bounds that the scan asked for, after skipping tiles and stopping early.
  i64 bytes_read = 0;

  i64 in_doubt() const { return upper - lower; }
};

/// The answer of the planes alone, as bitmaps.
struct Approximation {
  CountBounds bounds;
  Buffer<u32> certain;     ///< `bounds.lower` rows, all of which match.
  Buffer<u32> candidates;  ///< `bounds.upper` rows, among which is every match.
};

/// The exact answer.
struct Matches {
  i64 count = 0;
  Buffer<u32> bitmap;
  /// The bytes of residuals that refinement asked for.
  i64 residual_bytes_read = 0;
};

struct QueryOptions {
  /// The most device memory that row numbers and residuals take on their way from the host. More rows in
  /// doubt than fit are refined in several rounds.
  i64 staging_bytes = i64{256} << 20;
};

/// A predicate bound to packed columns of one length. Its kernels are generated for the predicate's shape:
/// other constants, comparisons, types, bit counts and mappings compile nothing. Every call scans anew, and
/// returns when its counts are known.
class Query {
public:
  static constexpr int max_columns = 40;
  static constexpr int max_comparisons = 256;
  static constexpr int max_depth = 256;

  Query(const Stream& stream, std::vector<PackedColumn> columns, const Predicate& predicate,
        const QueryOptions& options = {});

  /// These read no residuals.
  CountBounds bounds() const;
  Approximation approximate() const;
  /// Decides the rows that `approximation`, an answer of this query, left in doubt.
  Matches refine(const Approximation& approximation) const;

  /// These scan and refine in one kernel, unless residuals are on the host.
  i64 count() const;
  Matches matches() const;
  /// The numbers of the matching rows, in order.
  Buffer<i64> rows() const;

private:
  std::shared_ptr<const detail::QueryState> state_;
};

/// The numbers of the rows that are set in `bitmap`, in order.
Buffer<i64> row_numbers(const Stream& stream, const Buffer<u32>& bitmap);

}  // namespace sennit
