// How well the default mapping suits real data.

#include <algorithm>

#include "planes/naive.hpp"
#include "select/data/segment.hpp"
#include "support/devices.hpp"
#include "tables/support.hpp"

using namespace sennit;
using namespace sennit::test;

namespace {

/// The shares of the rows that ranges between two of the column's values leave in doubt, sorted.
std::vector<double> doubts_of(const Stream& stream, const PackedColumn& packed) {
  const HostColumn column = HostColumn::read(unpack(stream, packed));
  std::vector<Predicate::Constant> values;
  for (i64 row = 0; row < column.rows(); ++row) {
    if (!column.is_null(row)) values.push_back(column.at(row));
  }
  std::mt19937_64 random(20);
  std::vector<double> doubts;
  while (!values.empty() && doubts.size() < 51) {
    const auto [low, high] =
        std::minmax({values[random() % values.size()], values[random() % values.size()]});
    const i64 in_doubt = Query(stream, {packed}, ColumnAt{0}.between(low, high)).bounds().in_doubt();
    doubts.push_back(static_cast<double>(in_doubt) / static_cast<double>(column.rows()));
  }
  std::ranges::sort(doubts);
  return doubts;
}

}  // namespace

// Run it with --success to see each column's figures.
TEST_CASE("on real files, the median range leaves under 2% of the rows in doubt" * needs_reference_data()) {
  const auto folder = reference_data("columns");
  const Stream stream = Device::open().stream();
  for (const std::string file : {"taxis.csv", "taxis.parquet", "nyc-weather.parquet", "seattle-weather.csv",
                                 "earthquakes.csv", "earthquake-depth.npy", "flights-200k.arrow"}) {
    app::Table table(folder / file);
    const std::vector<app::Field> fields = table.fields(every_column(table));
    table.read(every_column(table), app::max_batch_rows, [&](const app::Batch& batch) {
      app::Segment segment(stream, 0, static_cast<i64>(batch.rows));
      for (std::size_t i = 0; i < fields.size(); ++i) {
        segment.add(i, fields[i], batch.columns[i]);
        const PackedColumn& column = segment.pack(i, {});
        const std::vector<double> doubts = doubts_of(stream, column);
        if (doubts.empty()) continue;
        INFO(file, ", ", fields[i].name, ": ", column.bits(), " bits, median ", doubts[doubts.size() / 2],
             ", worst ", doubts.back());
        CHECK(column.bits() <= 12);
        CHECK(doubts[doubts.size() / 2] < 0.02);
      }
    });
  }
}
