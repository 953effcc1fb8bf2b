#include "select/commands.hpp"

#include <fmt/core.h>

#include <ostream>

#include "select/data/loaded_table.hpp"
#include "select/search.hpp"

namespace sennit::app {
namespace {

i64 budget_of(const SelectOptions& options, const Dataset& dataset) {
  return options.memory ? i64(std::min<std::size_t>(*options.memory, no_budget)) : dataset.usual_budget();
}

void answer_queries(const SelectOptions& options, std::ostream& out, std::ostream& log) {
  const QueryLines lines(options.queries, options.input);
  Dataset dataset(options.input, Dataset::Work::packing);
  const auto pack = [&](Segment& segment, std::size_t column, i64 budget) -> const PackedColumn& {
    return segment.pack(column, {options.bits.value_or(0), budget});
  };
  LoadedTable table(dataset, budget_of(options, dataset), pack);
  lines.answer_each(log, [&](const Expression& expression) {
    const std::vector<std::size_t> tested = columns_of(expression, dataset.names());
    dataset.fields(tested);
    const Filter filter(expression, dataset.schema(), dataset.names().size());
    Search search(options, &filter, tested, out);
    table.load(tested, search.explanation());
    table.read([&](Segment& segment) { search.visit(segment); });
    search.finish(dataset.stream().device(), log);
    if (options.answer == SelectOptions::Answer::row_numbers) out << std::endl;
  });
}

bool answers_with_table(const SelectOptions& options) {
  const bool wants_only_bounds = options.approximate && options.out.empty() && options.columns.empty();
  return options.answer == SelectOptions::Answer::table && !wants_only_bounds;
}

void answer_one_query(const SelectOptions& options, std::ostream& out, std::ostream& log) {
  const std::optional<Expression> expression(options.where);
  Dataset dataset(options.input, Dataset::Work::one_query);
  const auto tested = expression ? columns_of(*expression, dataset.names()) : std::vector<std::size_t>();

  const auto written =
      answers_with_table(options) ? dataset.find_or_all(options.columns, log) : std::vector<std::size_t>();
  std::vector<std::size_t> needed = tested;
  needed.insert(needed.end(), written.begin(), written.end());
  dataset.fields(needed);
  std::optional<Filter> filter;
  if (expression) filter.emplace(*expression, dataset.schema(), dataset.names().size());
  Search search(options, filter ? &*filter : nullptr, tested, out);
  if (!written.empty()) {
    const std::vector<Field> fields = dataset.fields(written);
    const bool verbatim = options.input.csv.verbatim;
    search.write_to(
        options.out.empty() ? csv_writer(out, fields, verbatim) : file_writer(options.out, fields, verbatim),
        written);
  }

  const bool wants_planes = options.approximate || options.explain || options.bits || options.memory;
  const PackOptions packing{options.bits.value_or(0),
                            budget_of(options, dataset) / i64(std::max<std::size_t>(needed.size(), 1))};
  const auto visit = [&](Segment& segment) {
    search.explanation().finish(Explanation::load);
    if (wants_planes)
      for (const std::size_t column : tested) segment.pack(column, packing);
    search.explanation().finish(Explanation::pack);
    search.visit(segment);
  };
  if (filter && filter->simple() && !wants_planes && !dataset.is_packed()) {
    std::vector<std::size_t> used = filter->rest_columns();
    used.insert(used.end(), written.begin(), written.end());
    dataset.read_matching(used, *filter->simple(), options.answer == SelectOptions::Answer::row_numbers,
                          [&](Segment& segment, const Buffer<u32>& bitmap) {
                            search.visit(segment, filter->pass_rest(segment, bitmap));
                          });
  } else {
    dataset.read(needed, visit, packing.device_budget);
  }
  const Ranks& ranks = options.input.ranks;
  if (ranks.has_others()) search.add_counts_of_others(dataset.identity() + options.where.value_or(""));
  if (ranks.is_first()) search.finish(dataset.stream().device(), log);
}

}  // namespace

void run_select(const SelectOptions& options, std::ostream& out, std::ostream& log) {
  options.queries.empty() ? answer_one_query(options, out, log) : answer_queries(options, out, log);
}

void run_pack(const PackFileOptions& options, std::ostream& log) {
  if (options.out == "-")
    throw std::runtime_error(
        "a packed table cannot go to standard output; name a file, such as table.sennit");
  const std::string extension = lower_case(options.out.extension().string());
  for (const char* other : {".csv", ".tsv", ".parquet", ".arrow", ".feather", ".npy"})
    if (extension == other)
      throw std::runtime_error(fmt::format(
          "'{}' would not be a {} file; name it like table.sennit, or convert with 'sennit select --out'",
          options.out.string(), other));
  Dataset dataset(options.input, Dataset::Work::packing);
  const std::vector<std::size_t> columns = dataset.find_or_all(options.columns, log);
  const std::vector<Field> fields = dataset.fields(columns);
  for (const Field& field : fields)
    if (field.type == ColumnType::carried)
      throw std::runtime_error(describe(field) + ", which cannot be packed; name the others with --columns");
  dataset.prefer_long_segments(fields);
  PackWriter writer(options.out, fields);
  i64 rows = 0;
  dataset.read(columns, [&](Segment& segment) {
    writer.begin_segment(segment.rows());
    for (const std::size_t column : columns) {
      const PackedColumn& packed = segment.pack_tightly(column, {.bits = options.bits.value_or(0)});
      writer.add_column(save_column(segment.stream(), packed), segment.dictionary(column).get(),
                        segment.digits(column));
    }
    rows += segment.rows();
  });
  const std::uint64_t bytes = writer.finish();
  log << fmt::format("packed {} rows of {} columns into {} bytes\n", rows, columns.size(), bytes);
}

}  // namespace sennit::app
