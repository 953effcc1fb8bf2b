// Arrow writes the inputs here, and reads the outputs.

#include <arrow/array.h>
#include <arrow/extension/json.h>
#include <arrow/extension/uuid.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/json/from_string.h>
#include <arrow/table.h>
#include <arrow/util/compression.h>
#include <arrow/util/decimal.h>
#include <fmt/core.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>

#include <algorithm>
#include <random>

#include "select/scan/condition.hpp"
#include "select/scan/screen.hpp"
#include "table/arrow/support.hpp"
#include "table/cells/wide_decimal.hpp"
#include "tables/commands.hpp"
#include "tables/support.hpp"

using namespace sennit::app;
using namespace sennit::test;

namespace {

struct JsonColumn {
  std::string name;
  std::shared_ptr<arrow::DataType> type;
  std::string json;
};

std::shared_ptr<arrow::Table> arrow_table(const std::vector<JsonColumn>& columns) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const JsonColumn& column : columns) {
    const auto* extension = dynamic_cast<const arrow::ExtensionType*>(column.type.get());
    const auto array = checked(arrow::json::ArrayFromJSONString(
        extension != nullptr ? extension->storage_type() : column.type, column.json));
    fields.push_back(arrow::field(column.name, column.type));
    arrays.push_back(extension != nullptr ? arrow::ExtensionType::WrapArray(column.type, array) : array);
  }
  return arrow::Table::Make(arrow::schema(fields), arrays);
}

enum class Dialect { arrow, spark };

/// In row groups of two. Spark's dialect has INT96, and here neither Arrow's schema nor statistics.
std::filesystem::path write_parquet(const std::filesystem::path& path, const std::vector<JsonColumn>& columns,
                                    Dialect dialect = Dialect::arrow) {
  create_directories(path.parent_path());
  parquet::WriterProperties::Builder file;
  parquet::ArrowWriterProperties::Builder types;
  if (dialect == Dialect::spark) {
    file.disable_statistics();
    types.enable_deprecated_int96_timestamps();
  } else {
    types.store_schema();
  }
  const auto out = checked(arrow::io::FileOutputStream::Open(path));
  check(parquet::arrow::WriteTable(*arrow_table(columns), arrow::default_memory_pool(), out, 2, file.build(),
                                   types.build()));
  check(out->Close());
  return path;
}

void check_holds(const std::filesystem::path& path, const std::vector<JsonColumn>& columns) {
  const auto in = checked(arrow::io::ReadableFile::Open(path));
  const auto found =
      path.extension() == ".parquet"
          ? checked(checked(parquet::arrow::OpenFile(in, arrow::default_memory_pool()))->ReadTable())
          : checked(checked(arrow::ipc::RecordBatchFileReader::Open(in))->ToTable());
  CHECK_MESSAGE(found->Equals(*arrow_table(columns)), found->ToString());
}

std::string rows_where(const std::filesystem::path& file, const std::string& where) {
  std::string rows =
      selected({.input = {file, any_device()}, .where = where, .answer = SelectOptions::Answer::row_numbers});
  std::erase(rows, '\n');
  return rows;
}

std::filesystem::path packed_copy(const std::filesystem::path& file) {
  std::ostringstream log;
  run_pack({.input = {file, any_device(), {}, 2}, .out = file.string() + ".sennit"}, log);
  return file.string() + ".sennit";
}

/// The rows, in pairs, that the statistics do not rule out: "04" for those from 0 and from 4.
std::string pairs_read(const std::filesystem::path& file, const std::string& where) {
  Table table(file);
  const Expression expression(where);
  const std::vector<std::size_t> tested = columns_of(expression, table.names());
  const Screen screen(expression, table.fields(tested));
  std::string firsts;
  const auto note = [&](const Batch&, std::int64_t first_row) {
    firsts += std::to_string(first_row);
    return std::vector<std::uint32_t>();
  };
  table.sift({tested, [&](auto summaries) { return screen.may_match(summaries); }, note}, {}, 2, {});
  return firsts;
}

}  // namespace

TEST_CASE("statistics rule out row groups, and lose no row") {
  const Scratch folder;
  const std::string long_text(5000, 'x');
  const std::vector<JsonColumn> columns = {
      {"n", arrow::int16(), "[-5, 1, 3, 3, null, null, 7, null]"},
      {"u", arrow::uint32(), "[1, 4000000000, 2, 3, 3000000000, 3000000001, 0, 0]"},
      {"x", arrow::float64(), "[1, NaN, NaN, NaN, -0.0, null, 2, Inf]"},
      {"s", arrow::utf8(), R"(["a", "c", "", "é", null, "b", ")" + long_text + R"(", "b"])"},
      {"d", arrow::decimal128(20, 2), R"(["-1.50", "2.00", "2.55", "2.56", null, "-2.56", "9.00", "9.00"])"},
      {"t", arrow::timestamp(arrow::TimeUnit::SECOND), "[0, 1, 2, 3, 4, 5, 6, null]"},
      {"b", arrow::boolean(), "[true, true, false, true, false, null, null, null]"}};
  const auto file = write_parquet(folder.path() / "t.parquet", columns);
  const auto bare = write_parquet(folder.path() / "bare.parquet", columns, Dialect::spark);
  struct Case {
    std::string where, rows, pairs;
  };
  const std::vector<Case> cases = {{"n = 3", "23", "2"},
                                   {"n = 0", "", "0"},
                                   {"n != 3", "016", "06"},
                                   {"n not in (3, 7)", "01", "0"},
                                   {"n in (2, 7)", "6", "6"},
                                   {"n is null", "457", "46"},
                                   {"n is not null and n > 2.5", "236", "26"},
                                   {"not (n < 2 or n = null)", "", ""},
                                   {"u > 2147483648", "145", "04"},
                                   {"x != 1", "123467", "0246"},
                                   {"x = 0", "4", "24"},
                                   {"not x between 0 and 1", "12367", "0246"},
                                   {"s = 'bb'", "", "0246"},
                                   {"s > 'w'", "36", "26"},
                                   {"s = '" + long_text + "'", "6", "26"},
                                   {"s not in ('a', 'c')", "23567", "0246"},
                                   {"s < 'a'", "2", "26"},
                                   {"d < -1.5 or d > 2.555", "3567", "246"},
                                   {"t = '1970-01-01 00:00:05'", "5", "4"},
                                   {"not b", "24", "24"}};
  for (const Case& one : cases) {
    INFO(one.where.substr(0, 40));
    CHECK(rows_where(file, one.where) == one.rows);
    CHECK(pairs_read(file, one.where) == one.pairs);
    CHECK(pairs_read(bare, one.where) == "0246");
  }
}

TEST_CASE("a filter leaves partitions and the other columns of row groups unread") {
  const Scratch folder;
  const auto table = folder.path() / "table";
  const auto texts = [](const char* json) { return JsonColumn{"s", arrow::utf8(), json}; };
  const auto lists = [](const char* json) { return JsonColumn{"l", arrow::list(arrow::int32()), json}; };
  write_parquet(table / "p=a/1.parquet",
                {{"n", arrow::int32(), "[1, 9]"}, texts(R"(["u", "v"])"), lists("[[1], [2]]")});
  write_parquet(table / "p=b/1.parquet",
                {{"n", arrow::int64(), "[5, 6]"}, texts(R"(["w", null])"), lists("[[3], []]")});
  write_parquet(table / "p=__HIVE_DEFAULT_PARTITION__/1.parquet", {texts(R"(["y", "z"])")});
  CHECK(pairs_read(table, "p = 'b'") == "4");
  CHECK(pairs_read(table, "p is null") == "0");
  CHECK(pairs_read(table, "p != 'b' and n < 3") == "2");
  for (const std::size_t batch_rows : {0, 1, 3}) {
    const InputOptions input{table, any_device(), {}, batch_rows};
    CHECK(selected({.input = input, .where = "n = 5"}) == "s,n,l,p\nw,5,[3],b\n");
    CHECK(reduced({.input = input, .where = "n in (5, 6)", .by = {"s"}}) == "s,count\nw,1\n,1\n");
    CHECK(reduced({.input = input, .where = "n > 9", .by = {"s", "p"}}) == "s,p,count\n");
    CHECK(reduced(
              {.input = input, .where = "n > 9", .requests = {{Statistic::sum, "n"}, {Statistic::count}}}) ==
          "sum(n),count\n,0\n");
  }
}

TEST_CASE("texts that outgrow their dictionary are read, and only where they are wanted") {
  constexpr int rows = 20'000;
  std::string numbers, texts;
  for (int row = 0; row < rows; ++row) {
    numbers += fmt::format(",{}", row % 9'000);
    texts += row % 1'000 == 1 ? ",null" : fmt::format(R"(,"t{}")", row % 19'000);
  }
  const auto table = arrow_table({{"n", arrow::int32(), "[" + numbers.substr(1) + "]"},
                                  {"s", arrow::utf8(), "[" + texts.substr(1) + "]"}});
  const Scratch folder;
  const InputOptions input{folder.path() / "t.parquet", any_device()};
  const auto out = checked(arrow::io::FileOutputStream::Open(input.file));
  check(parquet::arrow::WriteTable(
      *table, arrow::default_memory_pool(), out, 15'001,
      parquet::WriterProperties::Builder().dictionary_pagesize_limit(1000)->build()));
  check(out->Close());
  CHECK(selected({.input = input, .where = "n between 1 and 2"}) ==
        "n,s\n1,\n2,t2\n1,\n2,t9002\n1,\n2,t18002\n");
  CHECK(reduced({.input = input, .where = "s in ('t7', 't12345')", .by = {"s"}}) ==
        "s,count\nt12345,1\nt7,2\n");
  CHECK(selected({.input = input, .where = "s > 't9998' or s = 't8'", .columns = {"n"}}) ==
        "n\n8\n999\n1008\n");
}

TEST_CASE("a batch can be ended by the texts that it reads, and by no others") {
  const std::string text = '"' + std::string(1000, 'x');
  const Scratch folder;
  const auto parquet =
      write_parquet(folder.path() / "t.parquet",
                    {{"n", arrow::int32(), "[1, 2, 3, 4]"},
                     {"s", arrow::utf8(), fmt::format("[{0}a\", {0}b\", {0}c\", {0}d\"]", text)}});
  const auto arrow = folder.path() / "t.arrow";
  selected({.input = {parquet, any_device(), {}, 2}, .out = arrow});
  for (const auto& file : {parquet, arrow}) {
    Table table(file);
    table.limit_batches_to(3000);
    for (const std::size_t column : {0, 1}) {
      int batches = 0;
      table.read({&column, 1}, 100, [&](const Batch&) { ++batches; });
      CHECK(batches == (column == 0 ? 1 : 2));
    }
  }
}

TEST_CASE("INT96 times keep their years, or their nanoseconds") {
  const Scratch folder;
  const auto table = folder.path() / "table";
  const auto far = write_parquet(table / "far.parquet",
                                 {{"t", arrow::timestamp(arrow::TimeUnit::MICRO),
                                   R"(["2023-05-01", null, "9999-12-31 23:59:59.999999", "0001-01-01"])"}},
                                 Dialect::spark);
  CHECK(as_csv(far) == "t\n2023-05-01 00:00:00\n\"\"\n9999-12-31 23:59:59.999999\n0001-01-01 00:00:00\n");
  CHECK(rows_where(far, "t > '2025-01-01'") == "2");
  const auto fine = write_parquet(table / "fine.parquet",
                                  {{"t", arrow::timestamp(arrow::TimeUnit::NANO),
                                    R"(["1970-01-01", null, "2023-05-01 00:00:00.000000001"])"}},
                                  Dialect::spark);
  CHECK(as_csv(fine) == "t\n1970-01-01 00:00:00\n\"\"\n2023-05-01 00:00:00.000000001\n");
  check_error([&] { as_csv(table); }, {"far.parquet", "nanoseconds", "9999"});
  // 14,699 times 400 years, and 3,844 days, after 1970.
  CHECK(as_csv(write_parquet(folder.path() / "d.parquet", {{"d", arrow::date32(), "[2147483647]"}})) ==
        "d\n5881580-07-11\n");
}

TEST_CASE("types that are held as others keep their own, through Parquet, Arrow and a packed file") {
  const Scratch folder;
  const std::vector<JsonColumn> columns = {
      {"u", arrow::extension::uuid(), R"(["0123456789:;<=>?", null, "zzzzzzzzzzzzzzzz"])"},
      {"j", arrow::extension::json(), R"(["[1]", "2", null])"},
      {"took", arrow::duration(arrow::TimeUnit::MICRO), "[90000000, null, -1]"},
      {"half", arrow::float16(), "[1.5, 2, null]"},
      {"pair", arrow::fixed_size_binary(2), R"(["ab", null, "\u0000c"])"},
      {"price", arrow::decimal128(38, 18), R"(["1.500000000000000000", null, "-19.990000000000000001"])"},
      {"huge", arrow::decimal256(50, 1),
       R"([null, "1000000000000000000000000000000000000000000.5", "0.0"])"}};
  const auto file = write_parquet(folder.path() / "t.parquet", columns);
  for (const auto& from : {file, packed_copy(file)}) {
    CHECK(selected({.input = {from, any_device()}}) ==
          "u,j,took,half,pair,price,huge\n"
          "30313233-3435-3637-3839-3a3b3c3d3e3f,[1],90000000,1.5,ab,1.500000000000000000,\n"
          ",2,,2.0,,,1000000000000000000000000000000000000000000.5\n"
          "7a7a7a7a-7a7a-7a7a-7a7a-7a7a7a7a7a7a,,-1,,\\x00c,-19.990000000000000001,0.0\n");
    CHECK(rows_where(from, "u = '30313233-3435-3637-3839-3A3B3C3D3E3F'") == "0");
    for (const char* name : {"out.parquet", "out.arrow"}) {
      selected({.input = {from, any_device()}, .out = folder.path() / name});
      check_holds(folder.path() / name, columns);
      CHECK(as_csv(folder.path() / name) == as_csv(file));
    }
  }
  check_error([&] { rows_where(file, "u = '3031'"); }, {"UUID", "32 hexadecimal digits"});
  CHECK(rows_where(write_parquet(folder.path() / "spark.parquet", {columns[0]}, Dialect::spark),
                   "u = '7a7a7a7a-7a7a-7a7a-7a7a-7a7a7a7a7a7a'") == "2");
}

TEST_CASE("a dictionary may hold a text twice") {
  const Scratch folder;
  const auto file = folder.path() / "t.parquet";
  const auto out = checked(arrow::io::FileOutputStream::Open(file));
  check(parquet::arrow::WriteTable(
      *arrow_table({{"s", arrow::utf8(), R"(["one", "two", null, "six", "ten"])"}}),
      arrow::default_memory_pool(), out));
  check(out->Close());
  std::string bytes = read_file(file);  // Its pages are not compressed.
  bytes.replace(bytes.find("two"), 3, "one");
  CHECK(as_csv(folder.write("t.parquet", bytes)) == "s\none\none\n\nsix\nten\n");
}

TEST_CASE("nested columns pass through") {
  const Scratch folder;
  const auto tags = arrow::list(arrow::field("element", arrow::utf8_view()));
  const auto point =
      arrow::struct_({arrow::field("x", arrow::float64()), arrow::field("on", arrow::date32())});
  const auto file = write_parquet(folder.path() / "t.parquet",
                                  {{"id", arrow::int64(), "[1, 2, 3, 4, 5]"},
                                   {"tags", tags, R"([["a"], ["b", "c"], null, [], ["\"", null]])"},
                                   {"at", point, "[[0.5, 1], null, [null, 2], [3, 3], [4, 4]]"}});
  for (const char* name : {"out.parquet", "out.arrow"}) {
    selected({.input = {file, any_device()}, .where = "id != 2 and id != 4", .out = folder.path() / name});
    check_holds(folder.path() / name, {{"id", arrow::int64(), "[1, 3, 5]"},
                                       {"tags", tags, R"([["a"], null, ["\"", null]])"},
                                       {"at", point, "[[0.5, 1], [null, 2], [4, 4]]"}});
    CHECK(as_csv(folder.path() / name, {}, 2) == R"(id,tags,at
1,"[""a""]","{""x"":0.5,""on"":""1970-01-02""}"
3,,"{""x"":null,""on"":""1970-01-03""}"
5,"[""\"""",null]","{""x"":4,""on"":""1970-01-05""}"
)");
  }
  selected({.input = {file, any_device()},
            .where = "id <= 2",
            .out = folder.path() / "at.arrow",
            .columns = {"at"}});
  check_holds(folder.path() / "at.arrow", {{"at", point, "[[0.5, 1], null]"}});
  CHECK(rows_where(file, "tags is null or at is null") == "12");
  check_error([&] { rows_where(file, "tags = 'a'"); }, {"list<", "IS NULL"});
  check_error([&] { reduced({.input = {file, any_device()}, .by = {"tags"}}); }, {"list<", "--by"});
  check_error([&] { packed_copy(file); }, {"'tags'", "--columns"});
}

TEST_CASE("wide decimals are compared, grouped and added exactly") {
  const Scratch folder;
  const std::vector<JsonColumn> columns = {
      {"x", arrow::decimal128(38, 2),
       R"(["1.50", "-0.05", null, "999999999999999999999999999999999999.99", "1.50", "-10.00"])"},
      {"small", arrow::decimal128(38, 2), R"(["1.50", "2.00", null, null, null, null])"}};
  const auto file = write_parquet(folder.path() / "t.parquet", columns);
  for (const auto& from :
       {file, packed_copy(file), write_parquet(folder.path() / "bare.parquet", columns, Dialect::spark)}) {
    const InputOptions input{from, any_device(), {}, 4};
    CHECK(rows_where(from, "x = 1.5 or x = 1.501") == "04");
    CHECK(rows_where(from, "x > -0.051 and x < 999999999999999999999999999999999999.985") == "014");
    CHECK(rows_where(from, "x between -inf and -0.049 or x > nan or x > 1e999") == "15");
    CHECK(reduced({.input = input,
                   .requests = {{Statistic::sum, "x"}, {Statistic::min, "x"}, {Statistic::mean, "x"}}}) ==
          "sum(x),min(x),mean(x)\n999999999999999999999999999999999992.94,-10.00,2e+35\n");
    CHECK(reduced({.input = input, .where = "x < 2", .by = {"x"}, .requests = {{Statistic::sum, "x"}}}) ==
          "x,sum(x)\n-10.00,-10.00\n-0.05,-0.05\n1.50,3.00\n");
    CHECK(reduced({.input = input, .histogram = {"small", 1}}) == "low,high,count\n1.50,2.00,2\n");
    check_error([&] { reduced({.input = input, .histogram = {"x"}}); }, {"18 digits"});
  }
}

TEST_CASE("keys, totals and quotients of wide decimals agree with other arithmetic") {
  std::mt19937_64 random(5);
  arrow::Decimal256 expected, last;
  WideTotal total;
  for (int i = 0; i < 500; ++i) {
    const auto any = [&] { return std::int64_t(random()) >> random() % 64; };
    const arrow::Decimal256 value =
        arrow::Decimal256(any()) * arrow::Decimal256(any()) * arrow::Decimal256(any());
    const std::string key = decimal_key(value.ToIntegerString());
    CHECK(integer_of_key(key) == value.ToIntegerString());
    CHECK((key < decimal_key(last.ToIntegerString())) == (value < last));
    total.add(WideTotal(value.ToIntegerString()));
    expected += last = value;
    CHECK(total.integer() == expected.ToIntegerString());
    // Both are doubles exactly, and their division is rounded once.
    const std::int64_t units = any() / 2048;
    const std::uint64_t count = 1 + random() % 1000;
    for (const int zeros : {0, 20})
      CHECK(nearest_quotient(std::to_string(units) + std::string(zeros, '0'), count, 9 + zeros) ==
            double(units) / (double(count) * 1e9));
    // Halfway between two doubles, and the least step to either side.
    const Int128 divisor = Int128{count} << 20, halfway = divisor * ((Int128{1} << 53) + 1);
    for (const int step : {-1, 0, 1})
      CHECK(nearest_quotient(format_decimal(halfway + step, 0), u64(divisor), 0) ==
            0x1p53 + (step > 0 ? 2 : 0));
  }
}

TEST_CASE("the files of a folder may differ in their columns and widths") {
  const Scratch folder;
  const auto table = folder.path() / "table";
  write_parquet(table / "a.parquet", {{"n", arrow::int32(), "[-1]"},
                                      {"note", arrow::null(), "[null]"},
                                      {"x", arrow::int64(), "[7]"},
                                      {"price", arrow::decimal128(5, 1), R"(["0.5"])"},
                                      {"at", arrow::timestamp(arrow::TimeUnit::MILLI), "[1]"}});
  write_parquet(table / "b.parquet", {{"refund", arrow::list(arrow::int8()), "[[5]]"},
                                      {"X", arrow::float64(), "[0.5]"},
                                      {"note", arrow::utf8_view(), R"(["x"])"},
                                      {"price", arrow::decimal128(38, 3), R"(["0.125"])"},
                                      {"at", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"), "[1]"},
                                      {"n", arrow::uint32(), "[4000000000]"}});
  CHECK(as_csv(table) ==
        "n,note,x,price,at,refund\n-1,,7.0,0.500,1970-01-01 00:00:00.001000,\n"
        "4000000000,x,0.5,0.125,1970-01-01 00:00:00.000001,[5]\n");
  write_parquet(table / "c.parquet", {{"x", arrow::int64(), "[9007199254740993]"}});
  check_error([&] { as_csv(table); }, {"c.parquet", "'x'", "9007199254740993"});
  write_parquet(table / "c.parquet", {{"x", arrow::utf8(), R"(["many"])"}});
  check_error([&] { as_csv(table); }, {"'x' is double in 'b.parquet' but string in 'c.parquet'"});
  CHECK(rows_where(table, "n is null") == "2");
  folder.write("table/c.parquet", "PAR1, and no more");
  check_error([&] { as_csv(table); }, {"c.parquet", "truncated"});
}

TEST_CASE("the name of a partition keeps its meaning") {
  const auto read = [](const std::vector<std::string>& names, const CsvOptions& options = {}) {
    const Scratch folder;
    for (const std::string& name : names)
      write_parquet(folder.path() / name / "0.parquet", {{"n", arrow::int8(), "[1]"}});
    return as_csv(folder.path(), options);
  };
  CHECK(read({"zip=007", "zip=7"}) == "n,zip\n1,007\n1,7\n");
  CHECK(read({"zip=007"}, {.numbers = {"ZIP"}}) == "n,zip\n1,7\n");
  CHECK(read({"dial=+44"}) == "n,dial\n1,+44\n");
  CHECK(read({"v=1.1", "v=1.10"}) == "n,v\n1,1.1\n1,1.10\n");
  CHECK(read({"v=1.50"}) == "n,v\n1,1.5\n");
  CHECK(read({"v=1.50"}, {.texts = {"v"}}) == "n,v\n1,1.50\n");
  CHECK(read({"_land=NA", "old"}) == "n,_land\n1,NA\n1,\n");
}

TEST_CASE("a folder whose log decides which files count is refused") {
  for (const auto& format : {std::pair("_delta_log/0.json", "Delta"), std::pair(".hoodie/x", "Hudi"),
                             std::pair("metadata/v1.metadata.json", "Iceberg")}) {
    const Scratch folder;
    write_parquet(folder.path() / "table/year=2024/0.parquet", {{"n", arrow::int8(), "[1]"}});
    folder.write(std::filesystem::path("table") / format.first, "{}");
    for (const char* part : {"", "table", "table/year=2024"})
      check_error([&] { as_csv(folder.path() / part); }, {format.second});
  }
}

TEST_CASE("compressed CSV is read, unless it is cut short") {
  const Scratch folder;
  const std::string csv = "a,b\n1,x\n2,y\n";
  for (const auto kind :
       {arrow::Compression::GZIP, arrow::Compression::ZSTD, arrow::Compression::LZ4_FRAME}) {
    std::array<std::uint8_t, 1024> bytes{};
    const std::int64_t size =
        checked(checked(arrow::util::Codec::Create(kind))
                    ->Compress(std::int64_t(csv.size()), reinterpret_cast<const std::uint8_t*>(csv.data()),
                               bytes.size(), bytes.data()));
    const std::string compressed(bytes.begin(), bytes.begin() + size);
    CHECK(as_csv(folder.write("t.csv.z", compressed)) == csv);
    check_error([&] { as_csv(folder.write("cut.csv.z", compressed.substr(0, size - 5))); },
                {"cut.csv.z", "Truncated"});
  }
}
