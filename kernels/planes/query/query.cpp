#include "sennit/kernels/query.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "planes/column/gather.hpp"
#include "planes/query/query_kernels.hpp"
#include "planes/query/row_numbers.hpp"
#include "sennit/error.hpp"
#include "sennit/kernels/tunings.hpp"

namespace sennit {

using namespace planes;

struct detail::QueryState {
  Stream stream;
  Plan plan;
  i64 rows;
  QueryOptions options;
};

namespace {

using detail::QueryState;

/// What one call of a query has on the device: the constants, and sums that start at zero.
class QueryRun {
public:
  explicit QueryRun(const QueryState& query) : query_(query), image_(total_words) {
    image_.insert(image_.end(), query.plan.constants.begin(), query.plan.constants.end());
    const auto words = query.stream.temporary<u32>(std::ssize(image_));
    query.stream.copy(image_, words);  // one transfer for both
    totals_ = words.slice(0, total_words).as<u64>();
    constants_ = words.slice(total_words, words.size() - total_words);
    for (const PackedColumn& column : query.plan.columns) {
      planes_.push_back(column.state().plane_words);
      tile_bounds_.push_back(column.state().tile_bounds);
      residuals_.push_back(column.state().residuals);
    }
  }

  void scan(bool exact, const Buffer<u32>& matches, const Buffer<u32>& candidates) const {
    const Device device = query_.stream.device();
    const Shape& shape = query_.plan.shape;
    const ScanTuning& tuning =
        tunings::cached(device, shape.key, [&] { return scan_tuning(device.traits(), shape); });
    const ScanKernel& kernel = tunings::cached(device, (exact ? "exact " : "") + shape.key,
                                               [&] { return scan_kernel(shape, tuning, exact); });
    const int tiles = tuning.tiles_per_group(device.traits(), tiles_for(query_.rows));
    query_.stream.launch(kernel, divide_up(tiles_for(query_.rows), tiles), constants_, planes_, tile_bounds_,
                         residuals_, query_.rows, tiles, totals_, matches, candidates);
  }

  /// Adds those of `doubtful` that match to `matches`, at most `capacity` rows at a time.
  void refine(const RowSet& doubtful, i64 capacity, const Buffer<u32>& matches) const {
    const i64 count = doubtful.count(query_.stream);
    if (count <= capacity) return refine_listed(doubtful.list(query_.stream, count), matches);
    const i64 words = doubtful.bitmap.size();
    // One piece more than would do if the rows were spread evenly; slices of whole tiles stay aligned.
    const i64 piece = divide_up(words, (count / capacity + 2) * tile_words) * tile_words;
    for (i64 first = 0; first < words; first += piece)
      refine(doubtful.slice(first, std::min(piece, words - first)), capacity, matches);
  }

  std::vector<i64> totals() const { return download(query_.stream, totals_.as<i64>()); }

private:
  void refine_listed(const Buffer<i64>& rows, const Buffer<u32>& matches) const {
    if (rows.empty()) return;
    const Stream& stream = query_.stream;
    std::vector<Buffer<u64>> residuals = residuals_;
    for (std::size_t i = 0; i < residuals.size(); ++i) {
      const detail::PackedState& column = query_.plan.columns[i].state();
      if (column.residuals_on_host()) residuals[i] = gather_residuals(stream, column, rows);
    }
    const Shape& shape = query_.plan.shape;
    stream.launch(stream.device().cached(shape.key, [&] { return refine_kernel(shape); }),
                  divide_up(rows.size(), refine_group_items), constants_, planes_, tile_bounds_, residuals,
                  rows, totals_, matches);
  }

  static constexpr i64 total_words = 2 * i64{total::end};

  const QueryState& query_;
  std::vector<u32> image_;
  Buffer<u64> totals_;
  Buffer<u32> constants_;
  std::vector<Buffer<u32>> planes_;
  std::vector<Buffer<u32>> tile_bounds_;
  std::vector<Buffer<u64>> residuals_;
};

i64 columns_on_host(const QueryState& query) {
  return std::ranges::count_if(query.plan.columns, &PackedColumn::residuals_on_host);
}

/// The bytes of one row in doubt on its way: its number, and its residuals that come from the host.
i64 staged_bytes_per_row(const QueryState& query) { return 8 * (1 + columns_on_host(query)); }

/// Scans write whole tiles.
Buffer<u32> new_bitmap(const QueryState& query) {
  return query.stream.temporary<u32>(tiles_for(query.rows) * tile_words);
}

Buffer<u32> trimmed(const QueryState& query, const Buffer<u32>& bitmap) {
  return bitmap.slice(0, words_for(query.rows));
}

CountBounds estimate(const QueryState& query, const Buffer<u32>& certain, const Buffer<u32>& candidates) {
  const QueryRun run(query);
  run.scan(false, certain, candidates);
  const std::vector<i64> totals = run.totals();
  const i64 bounds_read = tiles_for(query.rows) * query.plan.shape.count(Test::Kind::range);
  return {.lower = totals[total::matches],
          .upper = totals[total::matches] + totals[total::doubtful],
          .bytes_read = 4 * (totals[total::plane_words] + bounds_read)};
}

Matches matches_of(const QueryRun& run, i64 known_before, const Buffer<u32>& bitmap) {
  const std::vector<i64> totals = run.totals();
  return {known_before + totals[total::matches], bitmap, divide_up(totals[total::residual_bits], 8)};
}

}  // namespace

Query::Query(const Stream& stream, std::vector<PackedColumn> columns, const Predicate& predicate,
             const QueryOptions& options) {
  if (columns.empty()) throw Error("query: no columns were given; it takes at least one to know the rows");
  const i64 rows = columns.front().rows();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].rows() == rows) continue;
    throw Error(fmt::format("query: column {} has {} rows, and column 0 has {}", i, columns[i].rows(), rows));
  }
  state_ = std::make_shared<QueryState>(QueryState{stream, make_plan(columns, predicate), rows, options});
  if (const i64 least = tile_rows * staged_bytes_per_row(*state_); options.staging_bytes < least) {
    throw Error(fmt::format("query: staging_bytes is {}, and one tile of rows in doubt needs {}",
                            options.staging_bytes, least));
  }
}

CountBounds Query::bounds() const { return estimate(*state_, {}, {}); }

Approximation Query::approximate() const {
  const Buffer<u32> certain = new_bitmap(*state_);
  const Buffer<u32> candidates = new_bitmap(*state_);
  return {estimate(*state_, certain, candidates), trimmed(*state_, certain), trimmed(*state_, candidates)};
}

Matches Query::refine(const Approximation& approximation) const {
  const QueryState& query = *state_;
  const i64 words = words_for(query.rows);
  if (approximation.certain.size() != words || approximation.candidates.size() != words) {
    throw Error(
        fmt::format("refine: the bitmaps have {} and {} words, and the query's {} rows need {}; pass what "
                    "its approximate() gave",
                    approximation.certain.size(), approximation.candidates.size(), query.rows, words));
  }
  if (approximation.bounds.in_doubt() == 0) return {approximation.bounds.lower, approximation.certain, 0};
  const auto matches = query.stream.temporary<u32>(words);
  query.stream.copy(approximation.certain, matches);
  const QueryRun run(query);
  run.refine({approximation.candidates, approximation.certain},
             query.options.staging_bytes / staged_bytes_per_row(query), matches);
  return matches_of(run, approximation.bounds.lower, matches);
}

i64 Query::count() const {
  if (columns_on_host(*state_) > 0) return matches().count;
  const QueryRun run(*state_);
  run.scan(true, {}, {});
  return run.totals()[total::matches];
}

Matches Query::matches() const {
  if (columns_on_host(*state_) > 0) return refine(approximate());
  const Buffer<u32> bitmap = new_bitmap(*state_);
  const QueryRun run(*state_);
  run.scan(true, bitmap, {});
  return matches_of(run, 0, trimmed(*state_, bitmap));
}

Buffer<i64> Query::rows() const {
  const Matches found = matches();
  return RowSet{found.bitmap}.list(state_->stream, found.count);
}

}  // namespace sennit
