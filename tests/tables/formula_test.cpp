// Computed values: against cases worked by hand, the standard's calendar, and a model of random expressions.

#include <fmt/core.h>

#include <chrono>
#include <cmath>
#include <map>
#include <optional>
#include <random>

#include "reduce/totals/statistics.hpp"
#include "select/language/literals.hpp"
#include "table/writer.hpp"
#include "tables/commands.hpp"

using namespace sennit;
using namespace sennit::app;
using namespace sennit::test;

namespace {

/// The value of `expression` in each row of a file whose column `id` numbers them, with spaces between.
std::string computed(const std::filesystem::path& file, const std::string& expression,
                     const std::string& device = any_device()) {
  const auto lines = split(reduced({.input = {file, device}, .by = {"id", expression}}), '\n');
  std::string values;
  for (const std::string& line : std::span(lines).subspan(1)) {
    const std::size_t start = line.find(',') + 1;
    values += (values.empty() ? "" : " ") +
              (line[start] == ',' ? "null" : line.substr(start, line.rfind(',') - start));
  }
  return values;
}

/// Random expressions of small integers, with what SQL makes of them. Truth is 0 or 1.
class ExpressionModel {
public:
  using Value = std::optional<i64>;
  struct Formula {
    std::string text;
    std::vector<Value> values;
  };
  static constexpr int rows = 120;

  explicit ExpressionModel(u64 seed) : random_(seed) {
    for (const char* name : {"a", "b", "c"}) {
      Formula& column = columns_.emplace_back(Formula{name});
      for (int row = 0; row < rows; ++row)  // Skewed, so that the planes have several segments.
        column.values.push_back(pick(8) == 0 ? Value() : (pick(4000) >> pick(12)) - 20);
    }
  }

  std::string csv() const {
    std::string text = "id,key,a,b,c\n";
    for (int row = 0; row < rows; ++row) {
      text += fmt::format("{},{}", row, row % 3);
      for (const Formula& column : columns_)
        text += "," + (column.values[row] ? std::to_string(*column.values[row]) : "");
      text += '\n';
    }
    return text;
  }

  Formula number(int depth) {
    const i64 literal = pick(60) - 10;
    if (depth == 0)
      return pick(4) == 0 ? Formula{std::to_string(literal), std::vector<Value>(rows, literal)}
                          : columns_[pick(3)];
    const Formula a = number(depth - 1), b = number(int(pick(depth)));
    switch (pick(7)) {
      case 0: return strict("({} + {})", a, b, std::plus());
      case 1: return strict("({} - {})", a, b, std::minus());
      case 2: return strict("({} * {})", a, b, std::multiplies());
      case 3: return strict("({} % {})", a, b, [](i64 x, i64 y) { return y == 0 ? Value() : x % y; });
      case 4: return strict("abs({} - {})", a, b, [](i64 x, i64 y) { return std::abs(x - y); });
      case 5: return by_row("coalesce({}, {})", a, b, [](Value x, Value y) { return x ? x : y; });
      default: break;
    }
    const Formula test = condition(depth - 1);
    Formula result{fmt::format("case when {} then {} else {} end", test.text, a.text, b.text)};
    for (int row = 0; row < rows; ++row) result.values.push_back((test.values[row] == 1 ? a : b).values[row]);
    return result;
  }

  Formula condition(int depth) {
    const i64 kind = pick(depth == 0 ? 4 : 7);
    const Formula a = kind < 4 ? number(depth) : condition(depth - 1),
                  b = kind < 4 ? number(0) : condition(depth - 1);
    const auto either = [](Value x, Value y) { return x == 1 || y == 1 ? 1 : x && y ? 0 : Value(); };
    const auto opposite = [](Value x) { return x ? 1 - *x : Value(); };
    switch (kind) {
      case 0: return strict("{} < {}", a, b, std::less());
      case 1: return strict("{} >= {}", a, b, std::greater_equal());
      case 2: return strict("{} != {}", a, b, std::not_equal_to());
      case 3: return by_row("{} + {} is not null", a, b, [](Value x, Value y) { return x && y; });
      case 4: return by_row("({} or {})", a, b, either);
      case 5: return by_row("not ({} or {})", a, b, [&](Value x, Value y) { return opposite(either(x, y)); });
      default:
        return by_row("({} and {})", a, b,
                      [&](Value x, Value y) { return opposite(either(opposite(x), opposite(y))); });
    }
  }

private:
  i64 pick(i64 choices) { return i64(random_() % choices); }

  static Formula by_row(const char* form, const Formula& a, const Formula& b,
                        const std::function<Value(Value, Value)>& combine) {
    Formula result{fmt::format(fmt::runtime(form), a.text, b.text)};
    for (int row = 0; row < rows; ++row) result.values.push_back(combine(a.values[row], b.values[row]));
    return result;
  }

  /// Null if either is.
  static Formula strict(const char* form, const Formula& a, const Formula& b,
                        const std::function<Value(i64, i64)>& combine) {
    return by_row(form, a, b, [&](Value x, Value y) { return x && y ? combine(*x, *y) : Value(); });
  }

  std::mt19937_64 random_;
  std::vector<Formula> columns_;
};

/// The cells after the key, by key. A long double holds each exactly, or rounds all in the same order.
std::map<std::string, std::vector<std::optional<long double>>> numbers_by_key(const std::string& output) {
  std::map<std::string, std::vector<std::optional<long double>>> numbers;
  const auto lines = split(output, '\n');
  for (const std::string& line : std::span(lines).subspan(1)) {
    const auto cells = split(line + ",", ',');
    for (const std::string& cell : std::span(cells).subspan(1))
      numbers[cells[0]].push_back(cell.empty() ? std::nullopt : std::optional(std::stold(cell)));
  }
  return numbers;
}

/// Checks that the bounds hold the exact answer, and that they close in as the bits grow.
void check_bounds(ReduceOptions options, std::initializer_list<int> rising_bits) {
  const auto exact = numbers_by_key(reduced(options));
  options.approximate = true;
  std::optional<std::remove_const_t<decltype(exact)>> wider;
  for (const int bits : rising_bits) {
    CAPTURE(bits);
    options.bits = bits;
    const auto bounds = numbers_by_key(reduced(options));
    for (const auto& [key, values] : exact) {
      for (std::size_t i = 0; i < values.size(); ++i) {
        const long double low = bounds.at(key)[2 * i].value_or(NAN),
                          high = bounds.at(key)[2 * i + 1].value_or(NAN);
        if (values[i])
          CHECK((std::isnan(*values[i]) ? std::isinf(low) && std::isinf(high)
                                        : low <= *values[i] && *values[i] <= high));
      }
    }
    for (const auto& [key, ends] : bounds)
      for (std::size_t i = 0; wider && i < ends.size(); ++i)
        if (ends[i])
          CHECK((i % 2 == 0 ? wider->at(key)[i].value() <= *ends[i] : *ends[i] <= wider->at(key)[i].value()));
    wider = bounds;
  }
}

std::vector<Request> every_statistic_of(const std::string& value) {
  return {{Statistic::count},       {Statistic::count, value}, {Statistic::sum, value},
          {Statistic::mean, value}, {Statistic::min, value},   {Statistic::max, value}};
}

}  // namespace

TEST_CASE("expressions keep their types, and exact numbers their digits") {
  const Scratch folder;
  const auto file = folder.write("t.csv",
                                 "id,n,x,day,at,s,end,case\n"
                                 "0,7,0.5,2024-02-29,1969-12-31 23:59:58.5,né,b,1\n"
                                 "1,-7,nan,1999-12-31,2024-03-01 12:00:00,a%,a%,2\n"
                                 "2,,,,,,,\n");
  const std::pair<const char*, const char*> cases[] = {
      {"n * 0.10 + 0.005", "0.705 -0.695 null"},
      {"n / 2", "3.5 -3.5 null"},
      {"floor(n * 0.5)", "3 -4 null"},
      {"-n % 4 + case", "-2 5 null"},
      {"n % 0", "null null null"},
      {"n * x + 1", "4.5 nan null"},
      {"not x < n", "false true null"},
      {"n + 0 not in (7, null)", "false null null"},
      {"case n when 7 then s when -7 then 'z' else 'none' end", "né z none"},
      {"s != end", "true false null"},
      {"s like 'n_'", "true false null"},
      {"day - date '2000-01-01'", "8825 -1 null"},
      {"day - timestamp '2000-01-01'", "762480000 -86400 null"},
      {"day + interval 24 hours - day", "86400 86400 null"},
      {"date '2000-01-01' + interval 48 hours - day", "-762307200 259200 null"},
      {"day + n", "2024-03-07 1999-12-24 null"},
      {"at - day", "-1709164801.500 762696000.000 null"},
      {"at + interval '2 hours'", "1970-01-01 01:59:58.500 2024-03-01 14:00:00 null"},
      {"100 * extract(hour from at) + second(at)", "2358 1200 null"},
      {"date_trunc('week', at)", "1969-12-29 2024-02-26 null"},
      {"date_trunc('quarter', day)", "2024-01-01 1999-10-01 null"},
      {"day + 1 > '2024-02-29 12:00'", "true false null"},
      {"day = date '2024-01-31' + interval 1 month", "true false null"},
      {"coalesce(day, '2000-01-01')", "2024-02-29 1999-12-31 2000-01-01"}};
  for (const auto& one : cases)
    CHECK_MESSAGE(computed(file, one.first) == one.second, std::string(one.first));

  const std::pair<const char*, const char*> mistakes[] = {
      {"s + 1", "needs a number, but column 's' is text, because row 2 holds"},
      {"n < day", "column 'n' is int64, and column 'day' is date"},
      {"coalesce(s, '') > end", "'s' is text, because row 2 holds 'né'; to put it in order as text"},
      {"day * 2", "a date takes + or -"},
      {"day + interval 1 year", "only to a date in quotes"},
      {"n --1", "a comment in SQL"},
      {"at >= date '2024-03-01 13:00'", "write TIMESTAMP"},
      {"day = time '2024-03-01'", "expected a time"},
      {"day = date '12:00'", "expected a date"},
      {"sqrt(n)", "no function 'sqrt'"},
      {"round(n, 1)", "no function 'round'"},
      {"extract(abs from n)", "expected YEAR"},
      {"extract('year' from day) = '2024'", "a result is int64"},
      {"n like 'a'", "needs text"},
      {"case when n + 1 then 1 end", "not a condition"},
      {"n * 0.0000000001 * 0.0000000001", "only 18 fit"},
      {"n + 12345678901234567890", "only 18 digits"},
      {"unit price", "no column 'unit price'"}};
  CHECK(selected(
            {.input = {file, any_device(), {.texts = {"s,end"}}}, .where = "s > end", .columns = {"id"}}) ==
        "id\n0\n");
  for (const auto& mistake : mistakes) check_error([&] { computed(file, mistake.first); }, {mistake.second});
}

TEST_CASE("what could be meant in two ways is refused") {
  const Scratch folder;
  const InputOptions input{
      folder.write("t.csv", "n,Inf,day\n3,2,2024-01-05\n"), any_device(), {.texts = {"day"}}};
  const auto count = [&](const char* where) { return reduced({.input = input, .where = where}); };
  for (const char* where : {"n < inf", "n > -INF", "n + 1 in (0, 2 * inf)"})
    check_error([&] { count(where); }, {"a number or a column"});
  CHECK(count("n > \"inf\" and n < infinity") == "count\n1\n");
  for (const char* where : {"day = date '2024-1-5'", "day >= '2024-01-04' + interval 24 hours"})
    check_error([&] { count(where); }, {"'day' is text", "no date or time"});
}

TEST_CASE("a literal beside a float32 is the nearest float32, except in arithmetic") {
  const Scratch folder;
  const auto file = folder.path() / "t.parquet";
  const auto writer = file_writer(file, {{"f", ColumnType::float32}}, false);
  writer->write({2, {column_of(ColumnType::float32, std::vector{0.1F, 0.5F})}});
  writer->finish();
  const auto count = [&](const char* where) {
    return reduced({.input = {file, any_device()}, .where = where});
  };
  for (const char* where :
       {"f = 0.1", "coalesce(f, 0) = 0.1", "abs(f) <= 0.1", "-f in (7, -0.1)", "f between -f and 0.1",
        "case when f < 0.3 then f end = 1e-1", "cast(f as double) between 0.100000001 and 0.100000002",
        "f - 0.1 between 1e-9 and 2e-9"})
    CHECK_MESSAGE(count(where) == "count\n1\n", std::string(where));
}

TEST_CASE("LIKE takes any text for %, and one character for _") {
  for (const char* pattern : {"%", "ab%é", "%ab_", "a%b%b%", "______", "%%é"})
    CHECK_MESSAGE(is_like("abaabé", pattern), std::string(pattern));
  for (const char* pattern : {"", "AB%", "%ab", "_______", "%é_", "%b%b%b%"})
    CHECK_MESSAGE(!is_like("abaabé", pattern), std::string(pattern));
}

TEST_CASE("an overflow is an error, in the rows and branches that count") {
  const Scratch folder;
  const auto file =
      folder.write("t.csv", "id,n,u\n0,3037000499,1\n1,-9223372036854775808,9223372036854775808\n");
  const auto sum = [&](const char* value, const char* where) {
    return reduced({.input = {file, any_device()},
                    .where = where,
                    .requests = {{Statistic::sum, value + std::string(" as s")}}});
  };
  for (const char* value :
       {"n * n", "n - 1", "n + n", "-n", "abs(n)", "n + 0.1", "u + 0", "coalesce(n * 2, 0)"})
    check_error([&] { sum(value, "id >= 0"); }, {"overflow", value});
  check_error([&] { sum("(n + 1) * (n + 1)", "id = 0"); }, {"overflow"});
  check_error([&] { sum("id", "n * n > 0"); }, {"overflow"});
  CHECK(sum("n * n", "id = 0") == "s\n9223372030926249001\n");
  CHECK(sum("n % -1", "id >= 0") == "s\n0\n");
  CHECK(sum("case when n > 0 then n * 2 else 1 end", "n * n > 0 or id + 0 = 1") == "s\n6074000999\n");
  CHECK(sum("id", "n * n > 0 and id + 0 = 0") == "s\n0\n");

  const auto bounds = [&](const std::string& value) {
    ReduceOptions options{.input = {file, any_device()}, .requests = {{Statistic::sum, value + " as s"}}};
    options.approximate = true;
    return reduced(options);
  };
  check_error([&] { bounds("n * n - 1"); }, {"overflow"});
  CHECK_NOTHROW(bounds("case when id = 0 then n * 2 else 1 end"));
}

TEST_CASE("parts of dates follow the calendar, on every device") {
  using namespace std::chrono;
  std::string csv = "id,d\n", expected;
  int id = 0;
  for (const int first : {1600, 1900, 1969, 2000, 2100}) {
    for (sys_days day = year(first) / 1 / 1; day < sys_days(year(first + 1) / 3 / 2);
         day += days(id % 3 + 1)) {
      const year_month_day date(day);
      const auto y = int(date.year()), m = int(unsigned(date.month())), d = int(unsigned(date.day()));
      csv += fmt::format("{},{}-{:02}-{:02}\n", id, y, m, d);
      expected += fmt::format("{}{}{}{:02}{:02}{}", id++ > 0 ? " " : "", y, (m + 2) / 3, m, d,
                              weekday(day).c_encoding());
    }
  }
  const Scratch folder;
  const auto file = folder.write("t.csv", csv);
  on_each_device([&](const Device& device) {
    CHECK(computed(file,
                   "(((year(d) * 10 + quarter(d)) * 100 + month(d)) * 100 + day(d)) * 10 + dayofweek(d)",
                   device.name()) == expected);
  });
}

TEST_CASE("random expressions agree with a model, and their bounds hold and close in") {
  const Scratch folder;
  for (u64 seed = 1; seed <= 10; ++seed) {
    ExpressionModel model(seed);
    const auto file = folder.write("t.csv", model.csv());
    const ExpressionModel::Formula value = model.number(2), where = model.condition(2);
    INFO(value.text, " where ", where.text);
    std::string values, rows;
    for (int row = 0; row < ExpressionModel::rows; ++row) {
      values += (row > 0 ? " " : "") + (value.values[row] ? std::to_string(*value.values[row]) : "null");
      if (where.values[row] == 1) rows += fmt::format("{}\n", row);
    }
    CHECK(computed(file, value.text) == values);
    SelectOptions select{
        .input = {file, any_device()}, .where = where.text, .answer = SelectOptions::Answer::row_numbers};
    CHECK(selected(select) == rows);
    select.approximate = true;
    select.bits = 64;
    CHECK(selected(select) == rows);
    check_bounds({.input = {file, any_device()},
                  .where = where.text,
                  .by = {"key"},
                  .requests = every_statistic_of(value.text)},
                 {1 + int(seed % 3), 4 + int(seed % 6), 12});
  }
}

// A minimum needs the values themselves, so to ask for one takes a formula out of the kernel that sums.
TEST_CASE("sums that one kernel finds equal those of stored values, and so do their bounds") {
  const Scratch folder;
  for (u64 seed = 11; seed <= 22; ++seed) {
    ExpressionModel model(seed);
    const ExpressionModel::Formula value = model.number(2), where = model.condition(int(seed % 2));
    // The last factor is too large for that kernel, which must see so.
    const std::string other = fmt::format("{} * {}", model.number(0).text, seed % 3 == 0 ? i64{1} << 50 : 7);
    INFO(value.text, " and ", other, " where ", where.text);
    ReduceOptions options{.input = {folder.write("t.csv", model.csv()), any_device(), {}, 70},
                          .where = where.text,
                          .by = {"key"}};
    for (const Statistic statistic : {Statistic::sum, Statistic::count, Statistic::mean})
      options.requests.push_back({statistic, value.text + ", " + other});
    options.requests.push_back({Statistic::count});
    for (const auto& [key, numbers] : numbers_by_key(reduced(options))) {
      std::optional<long double> sum;
      for (int row = std::stoi(key); row < ExpressionModel::rows; row += 3)
        if (where.values[row] == 1 && value.values[row]) sum = sum.value_or(0) + *value.values[row];
      CHECK(numbers[0] == sum);
    }
    options.approximate = seed % 4 != 0;
    if (options.approximate) options.bits = 3 + int(seed % 5);
    const auto fused = numbers_by_key(reduced(options));
    options.requests.push_back({Statistic::min, value.text + ", " + other});
    auto stored = numbers_by_key(reduced(options));
    for (auto& [key, numbers] : stored) numbers.resize(fused.at(key).size());
    CHECK(fused == stored);
  }
}

TEST_CASE("sums carry, and keep their sign, over many rows on every device") {
  constexpr i64 large = (i64{1} << 47) - 1;
  std::string csv = "key,n\n";
  std::array<i64, 2> sums{};
  for (int row = 0; row < 20'000; ++row) {
    const i64 n = row % 2 == 0 ? large - row : row % 7 - large;
    csv += fmt::format("{},{}\n", row % 2, n);
    sums[row % 2] += 3 * n;
  }
  const Scratch folder;
  const auto file = folder.write("t.csv", csv);
  on_each_device([&](const Device& device) {
    CHECK(
        reduced(
            {.input = {file, device.name()}, .by = {"key"}, .requests = {{Statistic::sum, "3 * n as s"}}}) ==
        fmt::format("key,s\n0,{}\n1,{}\n", sums[0], sums[1]));
  });
}

TEST_CASE("long packed segments, which are read as narrow values and codes, give the same answers") {
  std::mt19937_64 random(8);
  std::string csv = "key,price,rate,far\n";
  std::array<i64, 2> products{}, squares{};
  for (int row = 0; row < 66'000; ++row) {
    const i64 price = i64(random() % 3'000'000) - 1000, rate = i64(random() % 200) - 100;
    const bool is_null = row % 17 == 0, is_kept = rate > 80;
    const i64 far =
        is_kept ? rate : 4'000'000'000;  // Its range is too wide to square; its kept rows are not.
    csv += fmt::format("{},{},{},{}\n", row % 2, is_null ? "" : std::to_string(price), rate, far);
    products[row % 2] += is_kept && !is_null ? price * rate : 0;
    squares[row % 2] += is_kept ? far * far : 0;
  }
  const Scratch folder;
  const auto packed = folder.path() / "t.sennit";
  std::ostringstream log;
  run_pack({.input = {folder.write("t.csv", csv), "serial"}, .out = packed}, log);
  const std::string expected =
      fmt::format("key,p,s\n0,{},{}\n1,{},{}\n", products[0], squares[0], products[1], squares[1]);
  ReduceOptions options{.input = {packed, "serial"},
                        .where = "rate + 0 > 80",
                        .by = {"key"},
                        .requests = {{Statistic::sum, "price * rate as p, far * far as s"}}};
  CHECK(reduced(options) == expected);
  options.where.reset();
  options.queries = folder.write("queries", "rate > 80\n");
  const auto on_cpu_and_gpus = [&](const std::string& answer) {
    CHECK(reduced(options) == answer);
    on_each_real_device([&](const Device& device) {
      ReduceOptions there = options;
      there.input.device = device.name();
      if (device.traits().kind == Traits::Kind::gpu) CHECK(reduced(there) == answer);
    });
  };
  on_cpu_and_gpus(expected + "\n");

  options.requests = {{Statistic::sum, "price * rate"}, {Statistic::max, "price"}};
  options.approximate = true;
  const std::string resident = reduced(options);
  on_cpu_and_gpus(resident);
  options.queries.clear();
  options.where = "rate > 80";  // So few rows are unpacked by themselves, as two ends.
  CHECK(reduced(options) + "\n" == resident);
  options.approximate = false;
  options.where = "rate > -50";
  check_bounds(options, {8, 11, 16, 17});
}

TEST_CASE("bounds hold for floats of any size, for dates, and past 64 bits") {
  std::mt19937_64 random(5);
  std::string csv = "key,x,y,n,d\n3,nan,inf,1,\n4,1e308,-0.0,4000000000000000000,\n";
  for (int row = 0; row < 200; ++row)
    csv += fmt::format("{},{},{},{},{}-{:02}-{:02}\n", row % 3,
                       std::ldexp(double(i32(random())), -int(random() % 60)),
                       double(random() % 2000) / 7 - 50, row, 1990 + row % 7, 1 + row % 12, 1 + row % 28);
  const Scratch folder;
  const InputOptions input{folder.write("t.csv", csv), any_device(), {}, 150};
  for (const char* value : {"x", "abs(x * y) - floor(y)", "x / y", "2 * n", "100 * month(d) + day(d)"}) {
    CAPTURE(std::string(value));
    check_bounds({.input = input,
                  .where = "not y < x and y != 3",
                  .by = {"key"},
                  .requests = every_statistic_of(value)},
                 {2, 9, 40});
  }
  check_bounds(
      {.input = input, .where = "n between 5 and 12", .by = {"key"}, .requests = every_statistic_of("y")},
      {6, 8});
}
