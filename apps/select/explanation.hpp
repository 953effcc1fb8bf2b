#pragma once

#include <array>
#include <chrono>
#include <map>
#include <string>

#include "sennit/kernels/packed_column.hpp"
#include "table/column.hpp"

namespace sennit::app {

/// What --explain reports of one query, gathered over the segments of a table.
class Explanation {
public:
  enum Stage { load, pack, compile, scan, refine, output, stages };

  /// Charges `stage` with the time since the last call, or since construction.
  void finish(Stage stage, i64 bytes_read = 0);
  void add_column(const Field& field, const PackedColumn& column);
  void add_rows(i64 rows, i64 certain, i64 candidates, i64 matches);
  /// Without `refined`, the number of matches is not known.
  std::string report(const Device& device, bool refined) const;

private:
  using Clock = std::chrono::steady_clock;
  /// Segments choose their bits one by one.
  struct Spread {
    int least = 64;
    int most = 0;

    void add(int bits);
    std::string text() const;
  };
  struct ColumnTotals {
    std::string type;
    Spread bits;
    Spread residual_bits;
    i64 plain_bytes = 0;
    i64 device_bytes = 0;
    i64 host_bytes = 0;
  };

  Clock::time_point last_ = Clock::now();
  std::array<Clock::duration, stages> times_{};
  std::array<i64, stages> bytes_{};
  std::map<std::string, ColumnTotals> columns_;
  i64 rows_ = 0;
  i64 certain_ = 0;
  i64 candidates_ = 0;
  i64 matches_ = 0;
};

}  // namespace sennit::app
