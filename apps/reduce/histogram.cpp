#include "reduce/histogram.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <ostream>

#include "common/output_file.hpp"
#include "reduce/chart.hpp"
#include "reduce/grouped_rows.hpp"
#include "reduce/totals/statistics.hpp"
#include "select/scan/condition.hpp"
#include "select/scan/kernel_support.hpp"
#include "sennit/kernels/by_key.hpp"
#include "sennit/kernels/ordering.hpp"
#include "table/writer.hpp"

// Edges are values of the column's own type, so that 64-bit integers and timestamps are binned exactly, and a
// bin holds just the rows that --where would find between its printed edges.
namespace sennit::app {
namespace {

/// Holds every value of every column type exactly.
using Wide = long double;
static_assert(std::numeric_limits<Wide>::digits >= 64);

struct Extent {
  Wide low = 0;
  Wide high = 0;
};

/// Bin i holds the values from edge i up to edge i + 1, and the last bin holds its upper edge too.
struct Edges {
  Column values;
  Extent extent;
  bool one_value_a_bin = false;

  std::size_t bins() const { return values.rows() - 1; }
};

Wide value_at(const Column& column, std::size_t row) {
  return with_storage(column.type, [&]<class T>(T) { return Wide(column.values.as<T>()[row]); });
}

Extent parse_extent(const Field& field, const std::vector<std::string>& ends) {
  const std::string_view quote =
      field.is_number() || field.type == ColumnType::boolean || ends[0].starts_with('\'') ? "" : "'";
  Field named = field;
  named.name = "range";
  const Predicate test =
      bind_literals(Expression(fmt::format("range between {0}{1}{0} and {0}{2}{0}", quote, ends[0], ends[1])),
                    {&named, 1}, std::vector<std::shared_ptr<const Dictionary>>(1));
  const auto end = [&](int i) {
    return std::visit([](auto value) { return Wide(value); }, test.constants[i]);
  };
  if (test.kind != Predicate::Kind::between || end(0) > end(1) || !std::isfinite(end(1) - end(0)))
    throw std::runtime_error(
        fmt::format("--range {} {} must be finite, and hold some {} value, with the low end first", ends[0],
                    ends[1], type_name(field)));
  return {end(0), end(1)};
}

/// Of the finite values in all groups, by a pass of its own; nothing if there are none.
std::optional<Extent> find_extent(GroupedRows& rows, std::size_t column) {
  const Stream& stream = rows.stream();
  const Field field = rows.field(column);
  const auto least = make_accumulator(stream, Statistic::min, field, false);
  const auto greatest = make_accumulator(stream, Statistic::max, field, false);
  const double largest = field.type == ColumnType::float32 ? std::numeric_limits<float>::max()
                                                           : std::numeric_limits<double>::max();
  rows.read_ungrouped([&](GroupedRows::Rows& passing) {
    Segment& segment = passing.with(column);
    const PlainColumn& values = segment.plain(column);
    const Buffer<u32> finite = field.is_floating()
                                   ? scan_plain(stream, ColumnAt{0}.between(-largest, largest), {&values, 1})
                                   : values.present;
    const Buffer<u32> counted = only_rows_in(stream, passing.groups(), finite);
    least->add(counted, 1, segment, column);
    greatest->add(counted, 1, segment, column);
  });
  const Extent extent{value_at(least->results(Statistic::min, {}), 0),
                      value_at(greatest->results(Statistic::max, {}), 0)};
  return extent.low <= extent.high ? std::optional(extent) : std::nullopt;
}

Edges make_edges(const Field& field, Extent extent, std::optional<int> wanted) {
  constexpr int usual_bins = 20;
  constexpr int few_values = 50;
  const Wide span = extent.high - extent.low;
  const bool one_value_a_bin = field.is_floating() ? span == 0 : span < wanted.value_or(few_values);
  const int bins = one_value_a_bin ? int(span) + 1 : wanted.value_or(usual_bins);
  Edges edges{{field.type, Memory((bins + 1) * width_of(field.type))}, extent, one_value_a_bin};
  with_storage(field.type, [&]<class T>(T) {
    const auto values = edges.values.values.as<T>();
    for (int i = 0; i < bins; ++i) {
      const Wide offset = one_value_a_bin ? i : span * i / bins;
      values[i] = T(extent.low + (field.is_floating() ? offset : std::ceil(offset)));
    }
    values[bins] = T(extent.high);
  });
  return edges;
}

/// Each row's place among the bins of all groups.
Buffer<u32> cells_of(const Stream& stream, const Buffer<u32>& groups, const PlainColumn& column,
                     const Buffer<u8>& edge_bytes) {
  Buffer<u32> result = stream.temporary<u32>(groups.size());
  with_storage(column.type, [&]<class T>(T) {
    const auto body = [](Val<i64> row, In<u32> group, In<T> values, In<T> edges, Out<u32> cells) {
      const Val<i32> bins = cast<i32>(edges.size()) - 1;
      const Val<T> value = values[row];
      const Val<u32> cell =
          group[row] * cast<u32>(bins) + cast<u32>(ordering::place_among(edges, bins, value));
      cells[row] =
          select((group[row] != no_group) & (edges[0] <= value) & (value <= edges[bins]), cell, no_group);
    };
    launch_each(stream, "find_bins", groups.size(), body, only_rows_in(stream, groups, column.present),
                column.bytes.as<T>(), edge_bytes.as<T>(), result);
  });
  return result;
}

/// The counts of each group's bins, and the groups that have any.
struct Tally {
  std::vector<u64> counts;
  std::vector<Column> keys;
  std::vector<i64> order;
};

Tally count_in_bins(GroupedRows& rows, std::size_t column, const Edges& edges) {
  constexpr i64 most_cells = 1 << 26;
  const i64 bins = i64(edges.bins());
  const Buffer<u8> edge_bytes(rows.stream().device(), edges.values.values.as<const u8>());
  CountByKey counts(rows.stream(), bins);
  rows.read([&](GroupedRows::Rows& found) {
    if (rows.groups().count() * bins > most_cells)
      throw std::runtime_error(
          fmt::format("{} groups of {} bins are more than {} counts; ask for fewer --bins",
                      rows.groups().count(), bins, most_cells));
    counts.resize(rows.groups().count() * bins);
    counts.add(cells_of(rows.stream(), found.groups(), found.with(column).plain(column), edge_bytes));
  });
  Tally tally{counts.results().read(), rows.groups().keys()};
  std::vector<u64> totals(tally.counts.size() / bins);
  for (std::size_t cell = 0; cell < tally.counts.size(); ++cell) totals[cell / bins] += tally.counts[cell];
  tally.order = in_key_order(tally.keys, totals);
  return tally;
}

void print_csv(std::ostream& out, std::vector<Field> fields, Field field, const Edges& edges,
               const Tally& tally, bool verbatim) {
  for (const char* name : {"low", "high"}) {
    field.name = name;
    fields.push_back(field);
  }
  fields.push_back({"count", ColumnType::uint64});
  const auto writer = csv_writer(out, fields, verbatim);
  const std::size_t bins = edges.bins();
  const Column counts = column_of(ColumnType::uint64, tally.counts);
  for (const i64 group : tally.order) {
    Batch batch{bins};
    for (const Column& key : tally.keys) batch.columns.push_back(key.take(std::vector(bins, group)));
    batch.columns.push_back(edges.values.slice(0, bins));
    batch.columns.push_back(edges.values.slice(edges.one_value_a_bin ? 0 : 1, bins));
    batch.columns.push_back(counts.slice(group * bins, bins));
    writer->write(batch);
  }
  writer->finish();
}

std::string text_at(const Field& field, const Column& column, std::size_t row) {
  std::string text;
  if (!column.is_null(row)) append_value(text, field, column, row);
  return column.is_null(row) ? "null" : text;
}

/// Floats get five digits, unless it takes more to tell the edges apart.
std::vector<std::string> labels_of(const Field& field, const Edges& edges) {
  std::vector<std::string> exact, rounded;
  for (std::size_t edge = 0; edge <= edges.bins(); ++edge) {
    exact.push_back(text_at(field, edges.values, edge));
    rounded.push_back(fmt::format("{:.5g}", double(value_at(edges.values, edge))));
  }
  return field.is_floating() && std::adjacent_find(rounded.begin(), rounded.end()) == rounded.end() ? rounded
                                                                                                    : exact;
}

Chart chart_of(std::span<const Field> key_fields, const Field& field, const Edges& edges,
               const Tally& tally) {
  Chart chart{
      .column = field.name, .edges = labels_of(field, edges), .one_value_a_bin = edges.one_value_a_bin};
  const Wide unit = Wide(power_of_ten(field.scale));
  const Chart::Axis axis{double(edges.extent.low / unit), double(edges.extent.high / unit)};
  const double span = axis.high - axis.low;
  if (field.is_number() && !edges.one_value_a_bin && std::isnormal(span) && span > 1e-4 * std::abs(axis.low))
    chart.axis = axis;
  for (const i64 group : tally.order) {
    const auto counts = std::span(tally.counts).subspan(group * edges.bins(), edges.bins());
    Chart::Panel& panel = chart.panels.emplace_back(Chart::Panel{"", {counts.begin(), counts.end()}});
    for (std::size_t i = 0; i < key_fields.size(); ++i)
      panel.title += fmt::format("{}{} = {}", i > 0 ? ", " : "", key_fields[i].name,
                                 text_at(key_fields[i], tally.keys[i], group));
  }
  return chart;
}

}  // namespace

void run_histogram(const ReduceOptions& options, std::ostream& out) {
  const HistogramOptions& wanted = options.histogram;
  const std::optional<Expression> where(options.where);
  GroupedRows rows(options, {&wanted.column, 1});
  rows.start(where);
  const std::vector<GroupedRows::Named>& columns = rows.find(wanted.column);
  if (columns.size() > 1) throw std::runtime_error("--histogram takes one column");
  const auto& [column, alias] = columns[0];
  Field field = rows.field(column);
  if (!alias.empty()) field.name = alias;
  if (field.is_text() || field.type == ColumnType::carried)
    throw std::runtime_error(
        fmt::format("--histogram needs numbers, dates or times, but {}; --count --by counts each value",
                    describe(field)));
  if (field.type == ColumnType::wide_decimal)
    throw std::runtime_error(fmt::format(
        "--histogram takes decimals of up to 18 digits, but {} and has longer ones", describe(field)));

  const std::optional<Extent> extent =
      wanted.range.empty() ? find_extent(rows, column) : parse_extent(field, wanted.range);
  const Edges edges = make_edges(field, extent.value_or(Extent{}), wanted.bins);
  const Tally tally = extent ? count_in_bins(rows, column, edges) : Tally{};
  const Chart chart =
      wanted.plot || !wanted.svg.empty() ? chart_of(rows.key_fields(), field, edges, tally) : Chart{};
  if (!wanted.svg.empty()) write_file(wanted.svg, draw_as_svg(chart));
  if (wanted.plot)
    out << (chart.panels.empty() ? "no values to draw\n" : draw_in_terminal(chart));
  else
    print_csv(out, rows.key_fields(), field, edges, tally, options.input.csv.verbatim);
}

}  // namespace sennit::app
