#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <map>
#include <memory>
#include <utility>

#include "cli/commands.hpp"
#include "reduce/command.hpp"
#include "select/commands.hpp"
#include "sem/team/team.hpp"
#include "table/table.hpp"

namespace sennit::app {
namespace {

/// An option that takes one of a few words.
template <class Target, class Value>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Target& target,
                        const std::map<std::string, Value>& choices, const std::string& help) {
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const auto& choice : choices) words.push_back(choice.first);
  const auto store = [&target, choices](const std::string& word) { target = choices.at(word); };
  return command.add_option_function<std::string>(name, store, help)
      ->transform(CLI::IsMember(words, CLI::ignore_case));
}

/// An unset variable of the shell must not pass for an option that was left out.
std::string refuse_empty(const std::string& value) { return value.empty() ? "its value is empty" : ""; }

/// An option that may be repeated, with one argument each time.
CLI::Option* add_names(CLI::App& command, const std::string& name, std::vector<std::string>& target,
                       const std::string& help) {
  return command.add_option(name, target, help)->allow_extra_args(false)->type_name("COLUMN");
}

/// Returns the option FILE.
CLI::Option* add_input(CLI::App& command, InputOptions& input) {
  const auto store_files = [&input](const std::vector<std::string>& files) {
    input.file = files.front();
    input.more_files.assign(files.begin() + 1, files.end());
  };
  CLI::Option* file = command.add_option_function<std::vector<std::string>>(
      "FILE", store_files,
      "Parquet files or folders, Arrow IPC, CSV, .npy or packed tables, read as one table; - for standard "
      "input");
  command.add_option("--device", input.device, "The device to run on; see 'sennit devices'");
  command.add_option("--batch-rows", input.batch_rows, "Rows on the device at a time")
      ->check(CLI::Range(1, int(max_batch_rows)));

  CsvOptions& csv = input.csv;
  command.add_flag(
      "--verbatim", csv.verbatim,
      "In CSV, neither add nor remove the apostrophe that keeps a spreadsheet from evaluating text");
  const std::map<std::string, char> separators = {{",", ','},         {"comma", ','}, {";", ';'},
                                                  {"semicolon", ';'}, {"|", '|'},     {"tab", '\t'},
                                                  {"\\t", '\t'},      {"space", ' '}};
  const std::map<std::string, char> marks = {{"point", '.'}, {"comma", ','}};
  const std::map<std::string, DateOrder> orders = {{"dmy", DateOrder::day_first},
                                                   {"mdy", DateOrder::month_first}};
  const std::map<std::string, Totals> totals = {{"skip", Totals::skip}, {"keep", Totals::keep}};
  const std::map<std::string, EmptyRows> empty_rows = {{"skip", EmptyRows::skip}, {"keep", EmptyRows::keep}};
  for (CLI::Option* option : {
           add_choice(command, "--separator", csv.separator, separators, "What separates cells"),
           add_choice(command, "--decimal", csv.decimal_mark, marks, "The decimal mark"),
           add_choice(command, "--dates", csv.date_order, orders,
                      "Whether 01/02/2024 starts with the day or the month"),
           add_choice(command, "--totals", csv.totals, totals, "What to do with a last row labelled Total"),
           add_choice(command, "--empty-rows", csv.empty_rows, empty_rows,
                      "What to do with rows in which every cell is empty"),
           command.add_option("--header-row", csv.header_row, "The row of names, from 1; 0 for none")
               ->check(CLI::Range(0, 10'000)),
           add_names(command, "--as-text", csv.texts, "Read a column as text, whatever it looks like"),
           add_names(command, "--as-number", csv.numbers, "Read codes such as 007 or +44 as numbers"),
       })
    option->group("CSV options, for when the file alone does not tell");
  return file;
}

CLI::Option* add_where(CLI::App& command, std::optional<std::string>& where) {
  return command.add_option("--where", where, "Such as \"fare between 10 and 20 and payment = 'cash'\"")
      ->type_name("EXPR");
}

CLI::Option* add_queries(CLI::App& command, std::filesystem::path& queries) {
  return command
      .add_option("--queries", queries,
                  "Answer the condition on each line of this file, or of standard input for -, loading the "
                  "table once")
      ->check(refuse_empty)
      ->excludes("--where", "--out");
}

CLI::Option* add_bits(CLI::App& command, std::optional<int>& bits) {
  return command
      .add_option("--bits", bits, "High bits to keep of each value; by default chosen from the data")
      ->check(CLI::Range(1, 64));
}

/// Under `mpirun`, ranks share the table if they can, and else the first works alone.
void run_as_team(InputOptions& input, bool can_share, const std::function<void()>& run) {
  const bool is_piped =
      input.file == "-" || std::count(input.more_files.begin(), input.more_files.end(), "-") > 0;
  sem::work_as_team([&](sem::Team& team) {
    if (can_share && !is_piped)
      input.ranks = {{std::size_t(team.rank()), std::size_t(team.size())},
                     [&team](std::span<const std::byte> bytes) { return team.gather(bytes); },
                     team.local_rank()};
    try {
      if (input.ranks.has_others() || team.is_root()) run();
    } catch (const std::bad_alloc&) {  // The team would give advice for a mesh.
      throw std::runtime_error("out of memory; a smaller --batch-rows, or fewer groups, need less");
    }
  });
}

void add_select(CLI::App& app) {
  using Answer = SelectOptions::Answer;
  const auto options = std::make_shared<SelectOptions>();
  CLI::App& command = *app.add_subcommand("select", "Find the rows of a table that meet a condition");
  add_where(command, options->where);
  CLI::Option* count = command.add_flag_callback(
      "--count", [options] { options->answer = Answer::count; }, "Print how many rows match");
  CLI::Option* rows =
      command
          .add_flag_callback(
              "--rows", [options] { options->answer = Answer::row_numbers; }, "Print their numbers, from 0")
          ->excludes(count);
  command
      .add_option("--out", options->out,
                  "Write them to a .csv, .tsv, .parquet or .arrow file, not to standard output")
      ->check(refuse_empty)
      ->excludes(count, rows);
  CLI::Option* columns =
      add_names(command, "--columns", options->columns, "The columns to write, separated by commas")
          ->excludes(count, rows);
  add_queries(command, options->queries)->excludes(columns);
  command.add_flag("--approx", options->approximate,
                   "Scan the high bits only: print bounds on the count, or give the candidates");
  command.add_flag("--explain", options->explain,
                   "Report bits, bytes read, candidates and time for each stage");
  add_bits(command, options->bits);
  command
      .add_option("--memory", options->memory,
                  "Device memory to use, such as 2GB; beyond it, residual bits stay on the host")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  add_input(command, options->input)->required();
  command.callback([options] {
    const auto run = [&] { run_select(*options, std::cout, std::cerr); };
    if (options->answer != Answer::count) return run();
    run_as_team(options->input, options->queries.empty() && !options->approximate && !options->explain, run);
  });
}

void add_pack(CLI::App& app) {
  const auto options = std::make_shared<PackFileOptions>();
  CLI::App& command =
      *app.add_subcommand("pack", "Store a table as bit planes, for select and reduce to open at once");
  command.add_option("--out", options->out, "The file to write, such as trips.sennit")
      ->check(refuse_empty)
      ->required();
  add_names(command, "--columns", options->columns, "The columns to keep, separated by commas");
  add_bits(command, options->bits);
  add_input(command, options->input)->required();
  command.callback([options] { run_pack(*options, std::cerr); });
}

void add_histogram(CLI::App& command, HistogramOptions& options,
                   const std::map<CLI::Option*, Statistic>& statistics) {
  CLI::Option* histogram =
      command.add_option("--histogram", options.column, "Count a column's values in bins")
          ->check(refuse_empty)
          ->type_name("COLUMN");
  for (const auto& statistic : statistics) histogram->excludes(statistic.first);
  command.add_option("--bins", options.bins, "How many bins")
      ->check(CLI::Range(1, max_histogram_bins))
      ->needs(histogram);
  command.add_option("--range", options.range, "Where the bins start and end")
      ->expected(2)
      ->allow_extra_args(false)
      ->type_name("LOW HIGH")
      ->needs(histogram);
  command.add_flag("--plot", options.plot, "Draw the histogram in the terminal, in place of CSV")
      ->needs(histogram);
  command.add_option("--svg", options.svg, "Also draw it in this file")
      ->check(refuse_empty)
      ->needs(histogram);
}

/// The column of --count is optional, so in `--count FILE` the parser takes the file for one.
std::filesystem::path take_file_from(std::vector<Request>& requests) {
  for (Request& request : requests) {
    if (request.statistic == Statistic::count &&
        (request.column == "-" || std::filesystem::exists(request.column)))
      return std::exchange(request.column, {});
  }
  throw CLI::RequiredError("An existing FILE");
}

void add_reduce(CLI::App& app) {
  const auto options = std::make_shared<ReduceOptions>();
  CLI::App& command = *app.add_subcommand("reduce", "Exact sums and other statistics of a table's columns");
  const auto add = [&](const std::string& name, const std::string& help) {
    return command.add_option(name, help)->type_name("EXPR")->take_all();
  };
  const std::map<CLI::Option*, Statistic> statistics = {
      {add("--sum", "The exact total, rounded once"), Statistic::sum},
      {add("--mean", "The mean of the values that are not null"), Statistic::mean},
      {add("--min", "The least value"), Statistic::min},
      {add("--max", "The greatest value"), Statistic::max},
      {add("--distinct", "The number of different values that are not null"), Statistic::distinct},
      {add("--count", "The number of rows or, given a column, of its values that are not null")
           ->type_size(0, 1),
       Statistic::count}};
  add_names(command, "--by", options->by, "Give results for each value of these columns or expressions")
      ->type_name("EXPR");
  CLI::Option* join =
      command
          .add_option("--join", "Add the columns of a small table; rows that find no key there are left out")
          ->type_name("FILE")
          ->check(refuse_empty)
          ->take_all();
  CLI::Option* on = command.add_option("--on", "For each --join, a column of ours and its unique key")
                        ->type_name("OURS=THEIRS")
                        ->take_all();
  add_where(command, options->where);
  command.add_flag("--fast", options->fast, "Add floats in any order, so that the last digits may vary");
  add_histogram(command, options->histogram, statistics);
  add_names(command, "--order-by", options->order_by,
            "Order the lines by these results, such as \"count desc\"")
      ->excludes("--histogram");
  command.add_option("--limit", options->limit, "Give only the first so many lines")
      ->check(refuse_empty)
      ->check(CLI::Range(std::int64_t{0}, INT64_MAX).description(""))
      ->excludes("--histogram");
  command
      .add_option("--out", options->out,
                  "Write a .csv, .tsv, .parquet or .arrow file, not to standard output")
      ->check(refuse_empty)
      ->excludes("--histogram");
  add_names(command, "--derive", options->derived,
            "A further result, computed from the others, such as \"a / b as ratio\"")
      ->type_name("EXPR")
      ->excludes("--histogram");
  add_queries(command, options->queries)->excludes("--histogram");
  command
      .add_flag("--approx", options->approximate,
                "Read the high bits only, and give certain bounds on each result")
      ->excludes("--histogram", "--distinct", "--derive", "--fast");
  add_bits(command, options->bits)->needs("--approx");
  add_input(command, options->input);
  command.callback([options, statistics, join, on, &command] {
    if (join->count() != on->count()) throw CLI::ValidationError("each --join needs one --on OURS=THEIRS");
    for (std::size_t i = 0; i < join->count(); ++i)
      options->joins.push_back({join->results()[i], on->results()[i]});
    std::map<CLI::Option*, std::size_t> taken;  // Results come in the order that they were asked for.
    for (CLI::Option* option : command.parse_order())
      if (statistics.contains(option))
        options->requests.push_back({statistics.at(option), option->results().at(taken[option]++)});
    if (options->input.file.empty()) options->input.file = take_file_from(options->requests);
    run_as_team(options->input,
                options->queries.empty() && !options->approximate && options->histogram.column.empty(),
                [&] { run_reduce(*options, std::cout, std::cerr); });
  });
}

}  // namespace

void add_table_commands(CLI::App& app) {
  add_select(app);
  add_reduce(app);
  add_pack(app);
}

}  // namespace sennit::app
