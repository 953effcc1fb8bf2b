#include "reduce/command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "reduce/histogram.hpp"
#include "reduce/order.hpp"
#include "reduce/totals/report.hpp"
#include "table/cells/wide_decimal.hpp"
#include "table/writer.hpp"

namespace sennit::app {
namespace {

std::vector<Wish> wishes_of(std::span<const Request> requests, GroupedRows& rows) {
  std::vector<Wish> wishes;
  for (const Request& request : requests) {
    if (request.counts_rows()) {
      wishes.push_back({.statistic = Statistic::count, .name = request.name_of_count()});
      continue;
    }
    for (const auto& [column, alias] : rows.find(request.column)) {
      const Field field = rows.field(column);
      wishes.push_back(
          {request.statistic, column, field,
           alias.empty() ? fmt::format("{}({})", name_of(request.statistic), field.name) : alias});
    }
  }
  if (wishes.empty()) wishes.push_back({.statistic = Statistic::count, .name = "count"});
  return wishes;
}

/// Exact totals are wide decimals, which no formula takes. Most fit 64 bits.
std::pair<Field, Column> as_operand(Field field, const Column& column) {
  if (field.type != ColumnType::wide_decimal) return {field, column};
  std::vector<i64> units(column.rows());
  for (std::size_t row = 0; row < units.size(); ++row) {
    const auto value = column.is_null(row) ? 0 : parse_integer<i64>(integer_of_key(column.entry(row)));
    if (!value) return {field, column};
    units[row] = *value;
  }
  Column narrow = column_of(field.type = ColumnType::decimal, units);
  narrow.present = column.present;
  return {field, narrow};
}

/// Appends a column that is computed from the others, which have `names`.
void derive(const Item& item, std::span<const std::string> names, const Stream& stream, Results& results) {
  const std::size_t place = results.columns.size();
  Segment lines(stream, 0, i64(results.columns[0].rows()));
  for (const std::size_t column : columns_of(item.expression, names.first(place))) {
    const auto [field, values] = as_operand(results.fields[column], results.columns[column]);
    lines.add(column, field, values);
  }
  const Formula formula =
      Formula::of_value(item, {names.first(place), [&](std::size_t column) { return lines.field(column); }});
  formula.add_to(lines, place, {});
  results.columns.push_back(lines.on_host(place));
  results.fields.emplace_back(formula.field()).name = names[place];
}

void keep_rows(Results& results, std::span<const i64> rows) {
  for (Column& column : results.columns) column = column.take(rows);
}

/// Brings the groups and totals of all ranks to the first.
void merge_ranks(const Ranks& ranks, const std::string& task, GroupedRows& rows, MergingReport& report) {
  Parcel own;
  if (!ranks.is_first() && rows.groups().count() > 0) {
    for (const Column& key : rows.groups().keys()) own.put_column(key);
    report.save(own);
  }
  for (Ranks::Bytes& bytes : ranks.collect(task, own.bytes())) {
    if (bytes.empty()) continue;
    Parcel parcel(std::move(bytes));
    std::vector<Column> keys;
    for (const Field& field : rows.key_fields()) keys.push_back(parcel.take_column(field.type));
    report.merge(parcel, rows.groups().assign(keys));
  }
}

/// What ranks must agree in.
std::string task_of(const ReduceOptions& options, const GroupedRows& rows) {
  std::string task =
      fmt::format("{}{}\n{}", rows.identity(), options.where.value_or(""), fmt::join(options.by, "\n"));
  for (const Request& request : options.requests)
    task += fmt::format("\n{} {}", name_of(request.statistic), request.column);
  for (const JoinOptions& join : options.joins)
    task += fmt::format("\n{} {}", join.file.filename().string(), join.on);
  return task;
}

/// Totals in the place of their table would be all that is left of it.
void refuse_to_replace_input(const ReduceOptions& options) {
  std::vector<std::filesystem::path> inputs = options.input.more_files;
  inputs.push_back(options.input.file);
  for (const JoinOptions& join : options.joins) inputs.push_back(join.file);
  std::error_code no_output_yet;
  for (const std::filesystem::path& input : inputs)
    for (const std::filesystem::path& output : {options.out, options.histogram.svg})
      if (is_regular_file(output, no_output_yet) && equivalent(input, output, no_output_yet))
        throw std::runtime_error(
            fmt::format("'{}' is an input, and would be lost; write to another file", output.string()));
}

void answer(const ReduceOptions& options, GroupedRows& rows, std::ostream& out) {
  const std::vector<Wish> wishes = wishes_of(options.requests, rows);
  const Ranks& ranks = options.input.ranks;
  const auto exact =
      options.approximate ? nullptr : exact_report(rows, wishes, options.fast && !ranks.has_others());
  const auto bounds = options.approximate ? bounds_report(rows, wishes) : nullptr;
  Report& report = exact ? *exact : *bounds;
  std::vector<std::string> names;
  for (const Field& key : rows.key_fields()) names.push_back(key.name);
  for (std::string& name : report.names()) names.push_back(std::move(name));
  std::vector<Item> derived;
  for (const std::string& list : options.derived) {
    for (Item& item : Expression::list(list)) {
      columns_of(item.expression, names);
      names.push_back(item.alias.empty() ? item.text : item.alias);
      derived.push_back(std::move(item));
    }
  }
  const std::vector<OrderKey> order_by = parse_order(options.order_by, names);

  rows.read([&](GroupedRows::Rows& found) { report.add(found); }, [&] { return report.skips_rows(); });
  if (ranks.has_others()) merge_ranks(ranks, task_of(options, rows), rows, *exact);
  if (!ranks.is_first()) return;
  const std::vector<Column> keys = rows.groups().keys();
  Results results{rows.key_fields(), keys};
  std::vector<i64> order = in_key_order(keys, report.finish(results));
  keep_rows(results, order);
  for (const Item& item : derived) derive(item, names, rows.stream(), results);
  std::iota(order.begin(), order.end(), 0);
  sort_rows(order, results.columns, order_by);
  order.resize(std::min(order.size(), options.limit.value_or(order.size())));
  keep_rows(results, order);

  const bool verbatim = options.input.csv.verbatim;
  const auto writer = options.out.empty() ? csv_writer(out, results.fields, verbatim)
                                          : file_writer(options.out, results.fields, verbatim);
  writer->write({order.size(), results.columns});
  writer->finish();
}

}  // namespace

bool Request::counts_rows() const {
  const std::string_view text = trimmed(column);
  return statistic == Statistic::count &&
         (text.empty() || text == "*" || lower_case(text).starts_with("* as "));
}

std::string Request::name_of_count() const {
  const std::size_t star = column.find('*');
  if (star == std::string::npos) return "count";
  const std::vector<Item> items = Expression::list(std::string(column).replace(star, 1, "1"));
  if (items.size() > 1)
    throw std::runtime_error(
        fmt::format("--count {} counts rows and values; give * a --count of its own", in_quotes(column)));
  return items[0].alias.empty() ? "count" : items[0].alias;
}

void run_reduce(const ReduceOptions& options, std::ostream& out, std::ostream& log) {
  refuse_to_replace_input(options);
  if (!options.histogram.column.empty()) return run_histogram(options, out);
  const std::optional<Expression> where(options.where);
  const auto lines =
      options.queries.empty() ? std::nullopt : std::optional(QueryLines(options.queries, options.input));
  std::vector<std::string> measured;
  for (const Request& request : options.requests)
    if (!request.counts_rows()) measured.push_back(request.column);
  GroupedRows rows(options, measured);
  if (!lines) {
    rows.start(where);
    return answer(options, rows, out);
  }
  lines->answer_each(log, [&](const Expression& condition) {
    rows.start(condition);
    answer(options, rows, out);
    out << std::endl;
  });
}

}  // namespace sennit::app
