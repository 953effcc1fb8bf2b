#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <random>

#include "select/language/expression.hpp"
#include "table/writer.hpp"
#include "tables/commands.hpp"

using namespace sennit;
using namespace sennit::app;
using namespace sennit::test;

namespace {

using Answer = SelectOptions::Answer;
using Rows = std::vector<i64>;

Rows rows_of(SelectOptions options) {
  options.answer = Answer::row_numbers;
  Rows rows;
  for (const std::string& line : split(selected(options), '\n')) rows.push_back(std::stoll(line));
  return rows;
}

void pack_file(const InputOptions& input, const std::filesystem::path& out, std::optional<int> bits = {}) {
  std::ostringstream log;
  run_pack({.input = input, .out = out, .bits = bits}, log);
}

/// A table with a column of every type, beside a model of it in which every value is a long double.
class RandomTable {
public:
  static constexpr std::size_t rows = 1500;
  /// SQL's truth values, in the order that makes AND the minimum and OR the maximum.
  enum Truth { no, unknown, yes };
  struct Test {
    std::string text;
    std::vector<Truth> truth;
  };

  explicit RandomTable(const std::filesystem::path& path) {
    Batch batch{rows};
    for (int type = 0; type <= int(ColumnType::text); ++type) {
      Field& field = fields_.emplace_back(Field{fmt::format("c{}", type), ColumnType(type)});
      if (field.type >= ColumnType::timestamp && field.type <= ColumnType::decimal) field.scale = 3;
      if (field.type == ColumnType::decimal) field.precision = 12;
      batch.columns.push_back(with_storage(field.type, [&]<class T>(T) { return make_column<T>(field); }));
    }
    batch_ = batch;
    const auto writer = file_writer(path, fields_);
    writer->write(batch);
    writer->finish();
  }

  std::size_t columns() const { return fields_.size(); }

  /// `kind` picks one of six comparisons, BETWEEN, IN or IS NULL.
  Test test(std::size_t column, int kind) {
    const Literal a = literal(column), b = literal(column);
    const std::string tails[] = {"< " + a.text,
                                 "<= " + a.text,
                                 "= " + a.text,
                                 "!= " + a.text,
                                 ">= " + a.text,
                                 "> " + a.text,
                                 fmt::format("between {} and {}", a.text, b.text),
                                 fmt::format("in ({}, {})", a.text, b.text),
                                 "is null"};
    Test result{fields_[column].name + " " + tails[kind]};
    for (std::size_t row = 0; row < rows; ++row) {
      const long double x = model_[column][row];
      const bool holds[] = {x<a.value, x <= a.value, x == a.value, x != a.value, x >= a.value, x> a.value,
                            a.value <= x && x <= b.value, x == a.value || x == b.value, false};
      result.truth.push_back(batch_.columns[column].is_null(row) ? (kind == 8 ? yes : unknown)
                             : holds[kind]                       ? yes
                                                                 : no);
    }
    return result;
  }

  /// NOT (a AND b) OR c, of random tests.
  Test compound(int last_kind) {
    const auto any = [&](int kind) { return test(random_() % columns(), kind); };
    const Test a = any(int(random_() % 3)), b = any(6), c = any(last_kind);
    Test result{fmt::format("NOT ({} aNd {}) or {}", a.text, b.text, c.text)};
    for (std::size_t row = 0; row < rows; ++row)
      result.truth.push_back(std::max(Truth(yes - std::min(a.truth[row], b.truth[row])), c.truth[row]));
    return result;
  }

private:
  struct Literal {
    std::string text;
    long double value;
  };

  template <class T>
  T random_value(ColumnType type) {
    using Limits = std::numeric_limits<T>;
    if (type == ColumnType::boolean) return T(random_() % 2);
    if (type > ColumnType::boolean)
      return T(type == ColumnType::text || type == ColumnType::time ? random_() % 900
                                                                    : random_() % 99'999 - 50'000);
    const T special[] = {Limits::lowest(),    Limits::max(), Limits::infinity(),
                         Limits::quiet_NaN(), T(-0.0),       T(3)};
    if (random_() % 8 == 0) return special[random_() % 6];
    const i64 bits = i64(random_()) >> random_() % 64;
    return Limits::is_integer ? T(bits) : T(double(bits) / 1000);
  }

  template <class T>
  Column make_column(const Field& field) {
    Column column{field.type, Memory(rows * sizeof(T)), Memory(rows)};
    for (T& value : column.values.as<T>()) value = random_value<T>(field.type);
    for (u8& present : column.present.as<u8>()) present = random_() % 10 != 0;
    model_.emplace_back(column.values.as<T>().begin(), column.values.as<T>().end());
    if (field.is_text()) {
      const auto texts = std::make_shared<Dictionary>();
      for (int code = 0; code < 900; ++code) texts->add(fmt::format("k{:03}", code));
      column.dictionary = texts;
    }
    return column;
  }

  /// A value of the column, or for some types one between two of its values.
  Literal literal(std::size_t column) {
    const Field& field = fields_[column];
    const std::size_t row = random_() % rows;
    Literal result{"", model_[column][row]};
    append_value(result.text, field, batch_.columns[column], row);
    if (random_() % 2 == 0 && (field.is_text() || (field.is_integer() && std::abs(result.value) < 1e18L))) {
      result.text += ".5";
      result.value += result.value < 0 ? -0.5L : 0.5L;
    }
    if (!field.is_number()) result.text = "'" + result.text + "'";
    return result;
  }

  std::mt19937_64 random_{7};
  std::vector<Field> fields_;
  Batch batch_;
  std::vector<std::vector<long double>> model_;
};

Rows true_rows(const RandomTable::Test& test) {
  Rows rows;
  for (std::size_t row = 0; row < test.truth.size(); ++row)
    if (test.truth[row] == RandomTable::yes) rows.push_back(i64(row));
  return rows;
}

}  // namespace

TEST_CASE("a mistake in an expression gets a caret") {
  const auto refuses = [](const std::string& text, std::initializer_list<std::string_view> parts) {
    check_error([&] { const Expression expression(text); }, parts);
  };
  refuses("fare betwen 1 and 2", {"but found 'betwen'\n  fare betwen 1 and 2\n       ^^^^^^"});
  refuses("\"é\" > ", {"found the end\n  \"é\" > \n        ^"});
  refuses("(a > 1", {"closing bracket"});
  refuses("a > 1)", {"never opened"});
  refuses("a = 'open", {"never closed"});
  refuses("case when a then 1", {"expected END"});
  refuses("a like b", {"a pattern in single quotes"});
  refuses("day > 2024-01-31", {"a date takes single quotes"});
  refuses("a > 1.2.3", {"not a number"});
  refuses("a in ()", {"expected a number"});
  refuses("", {"a column's name"});
  refuses(std::string(10'000, '(') + "a", {"64 deep"});
  refuses(std::string(100'000, ' '), {"65536"});
  std::string many = "a";
  for (int i = 0; i < max_expression_tests; ++i) many += " or a";
  refuses(many, {"256 tests"});
  std::string long_sum = "a";
  for (int i = 0; i <= max_expression_operations; ++i) long_sum += " + a";
  refuses(long_sum, {"256 operations"});
}

TEST_CASE("literals mean what they say, in the column's type") {
  const Scratch folder;
  const auto file = folder.write("t.csv",
                                 "n,x,\"odd \"\"name\"\"\",day,ok\n"
                                 "-6000000000000000000,3,it's,2024-01-31,true\n"
                                 "4000000000000000001,NaN,b,2024-02-01,false\n"
                                 ",-0.0,,,\n");
  const auto rows = [&](const char* where) {
    return rows_of({.input = {file, any_device()}, .where = where});
  };
  CHECK(rows("n > 0") == Rows{1});
  CHECK(rows("N > 4e18 and 4000000000000000001.5 > n") == Rows{1});
  CHECK(rows("n = 4000000000000000001.00000000000000000001") == Rows{});
  CHECK(rows("n between -1e999999999999 and 1e30") == Rows{0, 1});
  CHECK(rows("x = 3") == Rows{0});
  CHECK(rows("x <> 3") == Rows{1, 2});
  CHECK(rows("x = 0 or x > nan or x < nan") == Rows{2});
  CHECK(rows("n not in (1, 2)") == Rows{0, 1});
  CHECK(rows("n not in (1, NULL) or n = null or not n = null") == Rows{});
  CHECK(rows("n not between null and 0") == Rows{1});
  CHECK(rows("\"odd \"\"name\"\"\" = 'it''s'") == Rows{0});
  CHECK(rows("day < timestamp '2024-01-31 00:00:01'") == Rows{0});
  CHECK(rows("not ok") == Rows{1});
  check_error([&] { rows("n > 0 and tip > 0"); }, {"no column 'tip'", "n, x,", "\n            ^^^"});
  check_error([&] { rows("x = \"cash\""); }, {"no column 'cash'", "text takes single quotes"});
  check_error([&] { rows("day > 5"); }, {"'day' is date", "single quotes"});
  check_error([&] { rows("day > '2024-02-30'"); }, {"expected a date"});
  check_error([&] { rows("n"); }, {"needs a comparison"});

  const auto dirty = folder.write("dirty.csv", "x,day\n1,2024-01-31\nabout 2,soon\n");
  check_error(
      [&] {
        rows_of({.input = {dirty, any_device()}, .where = "x > 1"});
      },
      {"column 'x'", "row 3 holds 'about 2'"});
  check_error(
      [&] {
        rows_of({.input = {dirty, any_device()}, .where = "day > '2024-01-01'"});
      },
      {"row 3 holds 'soon'"});
}

TEST_CASE("selects agree with a naive scan, for every type, plain and packed") {
  const Scratch folder;
  const auto file = folder.path() / "random.parquet", packed = folder.path() / "random.sennit";
  RandomTable table(file);
  std::vector<RandomTable::Test> tests;
  for (std::size_t column = 0; column < table.columns(); ++column)
    for (int kind = int(column % 3); kind < 9; kind += 3) tests.push_back(table.test(column, kind));
  for (int i = 0; i < 6; ++i) tests.push_back(table.compound(7 + i % 2));

  pack_file({file, any_device(), {}, 1100}, packed, 5);
  CHECK(selected({.input = {packed, any_device()}}) == selected({.input = {file, any_device()}}));
  for (const RandomTable::Test& test : tests) {
    CAPTURE(test.text);
    const Rows expected = true_rows(test);
    CHECK(rows_of({.input = {file, any_device(), {}, 999}, .where = test.text}) == expected);
    CHECK(rows_of({.input = {packed, any_device()}, .where = test.text}) == expected);
    const Rows candidates =
        rows_of({.input = {packed, any_device()}, .where = test.text, .approximate = true});
    CHECK(std::includes(candidates.begin(), candidates.end(), expected.begin(), expected.end()));
  }
  on_each_device([&](const Device& device) {
    const RandomTable::Test test = table.compound(7);
    CHECK(rows_of({.input = {file, device.name()}, .where = test.text}) == true_rows(test));
  });
}

TEST_CASE("select writes rows, bounds and explanations, and answers many queries") {
  const Scratch folder;
  std::string csv = "n,half,word\n";
  for (int n = 0; n < 3000; ++n) csv += fmt::format("{},{},w{}\n", n, n / 2.0, n % 7);
  const InputOptions input{folder.write("t.csv", csv), any_device(), {}, 1024};

  CHECK(selected({.input = input, .where = "n between 1023 and 1024", .columns = {"WORD,half"}}) ==
        "word,half\nw1,511.5\nw2,512.0\n");
  CHECK(selected({.input = input, .answer = Answer::count}) == "3000\n");
  check_error([&] { selected({.input = input, .columns = {"n,half", "N"}}); }, {"'n' twice"});
  for (const char* name : {"out.csv", "out.parquet", "out.arrow"}) {
    selected({.input = input, .where = "n > 2998", .out = folder.path() / name});
    CHECK(selected({.input = {folder.path() / name, any_device()}}) == "n,half,word\n2999,1499.5,w3\n");
    selected({.input = input, .where = "n < 0", .out = folder.path() / name});
    CHECK(selected({.input = {folder.path() / name, any_device()}, .where = "word = 'w'"}) ==
          "n,half,word\n");
  }

  const auto bounds =
      split(selected({.input = input, .where = "n < 1500", .approximate = true, .bits = 2}), ' ');
  REQUIRE(bounds.size() == 2);
  CHECK(std::stoi(bounds[0]) < 1500);
  CHECK(std::stoi(bounds[1]) > 1500);

  std::ostringstream out, log;
  run_select(
      {.input = input, .where = "n < 1500", .answer = Answer::count, .explain = true, .bits = 2, .memory = 0},
      out, log);
  CHECK(out.str() == "1500\n");
  for (const std::string& part : std::vector<std::string>{
           "3000 rows", fmt::format("{} candidates", std::stoi(bounds[1])), "1500 matches"})
    CHECK_MESSAGE(log.str().find(part) != std::string::npos, log.str());

  const auto queries =
      folder.write("queries", "n < 10\r\n\r\n# a remark\nword = 'w0' and n < 15\nhalf >= 1499\n");
  CHECK(selected({.input = input, .queries = queries}) == "10\n3\n2\n");
  check_error([&] { selected({.input = input, .queries = folder.write("bad", "n < 1\nn <\n")}); },
              {"line 2", "^"});
}

TEST_CASE("a packed file that is cut, changed or too new is refused") {
  const Scratch folder;
  const auto packed = folder.path() / "t.sennit";
  pack_file({folder.write("t.csv", "n,word\n1,a\n,b\n"), any_device()}, packed);
  const std::string whole = read_file(packed);
  const auto open = [&](const std::string& bytes) {
    return selected({.input = {folder.write("other.sennit", bytes), any_device()}, .answer = Answer::count});
  };
  CHECK(open(whole) == "2\n");
  for (const std::size_t size : {std::size_t(3), std::size_t(64), whole.size() - 1})
    check_error([&] { open(whole.substr(0, size)); }, {"other.sennit", "truncated"});
  check_error([&] { open(whole + "x"); }, {"damaged"});
  for (std::size_t place = 0; place < whole.size(); place += 7) {
    std::string changed = whole;
    changed[place] ^= 2;
    check_error([&] { open(changed); }, {place >= 8 && place < 16 ? "update sennit" : "damaged"});
  }

  check_error(
      [&] {
        pack_file({folder.write("bad.csv", "a,b\n1,2\n3\n"), any_device()}, packed);
      },
      {"row 3"});
  CHECK(read_file(packed) == whole);
}

// The first release packed this file, with 4 bits and segments of 1,100 rows. Never write it again: a new
// version of the format gets a file of its own.
TEST_CASE("a packed file of version 1 still opens") {
  constexpr std::array cycle = {
      "-128,-32768,-2147483648,-9223372036854775808,0,0,0,0,-0.0,-1e+300,true,1969-12-31,"
      "1969-12-31 23:59:59.999Z,00:00:00,-0.05,zo\u00eb,x,",
      "127,32767,2147483647,9223372036854775807,255,65535,4294967295,18446744073709551615,0.1,nan,false,"
      "2024-02-29,2024-01-31 01:02:03.004Z,23:59:59,1234.50,\"a,b\",\"\",",
      ",,,,,,,,,,,,,,,,,"};
  std::string expected =
      "square,i8,i16,i32,i64,u8,u16,u32,u64,f32,f64,flag,day,at,clock,price,word,bytes,none\n";
  for (int row = 0; row < 1200; ++row) expected += fmt::format("{},{}\n", row * row, cycle[row % 3]);

  const InputOptions stored{SENNIT_STORED_TABLES "/version1.sennit", any_device()};
  CHECK(selected({.input = stored}) == expected);
  CHECK(rows_of({.input = stored, .where = "square between 1000000 and 1010025 and word = 'a,b'"}) ==
        Rows{1000, 1003});
  CHECK(rows_of({.input = stored, .where = "square > 1430416 and price is null"}) == Rows{1199});
}

TEST_CASE("a packed file of version 2 still opens") {
  const InputOptions stored{SENNIT_STORED_TABLES "/version2.sennit", any_device()};
  const Scratch folder;
  selected({.input = stored, .where = "price < 0", .out = folder.path() / "t.parquet"});
  CHECK(selected({.input = {folder.path() / "t.parquet", any_device()}}) ==
        "id,price,took\n00000000-0000-4000-8000-000000000001,-19.990000000000000000,90\n");
}

TEST_CASE("a packed file of version 3 still opens") {
  const InputOptions stored{SENNIT_STORED_TABLES "/version3.sennit", any_device()};
  CHECK(selected({.input = stored}) ==
        "price,ratio,word\n-0.05,0.3333333333333333,zo\u00eb\n-0.0,nan,\n1234.5,,a\n");
}

TEST_CASE("floats that were rounded pack as integers, and keep their bits and their order") {
  std::mt19937_64 random(2);
  const std::size_t rows = 1000;
  Batch batch{rows, {{ColumnType::float64, Memory(8 * rows)}, {ColumnType::float32, Memory(4 * rows)}}};
  for (std::size_t row = 0; row < rows; ++row) {
    const double value = row == 0 ? -0.0 : row == 1 ? 0.0 : double(i64(random() % 4000) - 1000) / 100;
    batch.columns[1].values.as<float>()[row] = float(batch.columns[0].values.as<double>()[row] = value);
  }
  const Scratch folder;
  const InputOptions plain{folder.path() / "t.arrow", any_device()},
      packed{folder.path() / "t.sennit", any_device()};
  const auto writer = file_writer(plain.file, {{"x", ColumnType::float64}, {"y", ColumnType::float32}});
  writer->write(batch);
  writer->finish();
  pack_file(plain, packed.file, 4);
  CHECK(file_size(packed.file) <
        2 * 2 * 1024 + 1024);  // 12 bits a value, and a few more where segments differ
  on_each_device([&](const Device& device) {
    CHECK(selected({.input = {packed.file, device.name()}}) == selected({.input = plain}));
  });
  for (const char* where : {"x = 0", "y in (0, 1.005, 0.1, 0.2, 0.3, -0.07, 29.99)", "x < 0", "not y <= 10.1",
                            "x between -3.333 and 1e300", "x in (0.001, 0.002)", "x > nan or y > -inf"})
    CHECK_MESSAGE(rows_of({.input = packed, .where = where}) == rows_of({.input = plain, .where = where}),
                  std::string(where));
}

TEST_CASE("selects on real files give the reference answers" * needs_reference_data()) {
  const auto answers = reference_data("columns/expected.tsv");
  on_each_real_device([&](const Device& device) {
    // Kernels on planes are slow to compile, so only one device runs them unless devices were chosen.
    std::vector<std::optional<int>> packings = {std::nullopt};
    if (device.name() == "cpu" || std::getenv("SENNIT_TEST_DEVICES") != nullptr)
      packings.insert(packings.end(), {1, 7, 16});
    for (const auto& line : reference_lines(answers)) {
      for (const std::optional<int> bits : packings) {
        INFO(line[0], ": ", line[1], ", bits ", bits.value_or(0));
        const Rows rows = rows_of(
            {.input = {answers.parent_path() / line[0], device.name()}, .where = line[1], .bits = bits});
        CHECK(rows.size() == std::stoull(line[2]));
        CHECK(std::accumulate(rows.begin(), rows.end(), i64(0)) == std::stoll(line[3]));
      }
    }
  });
}
