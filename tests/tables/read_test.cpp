#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <iomanip>
#include <random>
#include <set>
#include <sstream>

#include "table/sort_texts.hpp"
#include "tables/support.hpp"

using namespace sennit::app;
using namespace sennit::test;

namespace {

std::string cleaned(std::string_view csv, const CsvOptions& options = {}) {
  const Scratch folder;
  return as_csv(folder.write("table.csv", csv), options);
}

/// What the first column is, and why.
std::string first_column(std::string_view csv, const CsvOptions& options = {}) {
  const Scratch folder;
  return describe(Table(folder.write("table.csv", csv), options).fields(std::array<std::size_t, 1>{0})[0]);
}

template <class T>
std::string npy(std::string_view type, std::string_view shape, const std::vector<T>& values,
                bool by_column = false) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n", type,
                                         by_column ? "True" : "False", shape);
  return std::string("\x93NUMPY\x01\0", 8) + char(header.size()) + '\0' + header +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

void convert(const std::filesystem::path& from, const std::filesystem::path& to) {
  Table table(from);
  create_directories(to.parent_path());
  copy_table(table, *file_writer(to, table.fields(every_column(table))), 2);
}

}  // namespace

TEST_CASE("a CSV file reads the same however it was saved") {
  const std::string clean = "day,n,x,who\n2024-01-31,1,-1.5,ann\n2024-02-01,2,1250.25,bo b\n";
  for (const std::string_view saved : {
           "day,n,x,who\r\n2024-01-31,1,-1.5,ann\r\n2024-02-01,2,1250.25,bo b",
           "day,n,x,who\r2024-01-31,1,-1.5,ann\r2024-02-01,2,1250.25,bo b\r",
           "\xef\xbb\xbf\"day\",n,x,who\n2024-01-31,\"1\",-1.5,\"ann\"\n2024-02-01,2,+1.25025E+03,bo b\n",
           "day\tn\tx\twho\n2024/01/31\t1\t-1.5\tann\n2024/02/01\t2\t1,250.25\tbo b\n",
           "day;n;x;who\n31.01.2024;1;-1,5;ann\n01.02.2024;2;1.250,25;bo b\n",
           "sep=|\nday|n|x|who\n1/31/2024|1|\u22121.5|ann\n2/1/2024|2|1250.25|bo b\n",
           "day , n, x, who\n31/01/2024, 1, -1.5, \"ann\"\n01/02/2024, 2, 1250.25,  bo b \n",
           "\nday,n,x,who\n\n31 Jan 2024,1,-1.5,ann\n   \n,,,\n\"February 1, 2024\",2,1250.25,bo b\n,,,\n\n",
           "Sales,,,\nYear,2024,,\n,,,\nday,n,x,who\n2024-01-31,1,-1.5,ann\n2024-02-01,2,1250.25,bo b\n",
           "# made today\nday,n,x,who\n2024-01-31,1,-1.5,ann\n2024-02-01,2,1250.25,bo b\n",
       }) {
    CAPTURE(std::string(saved));
    CHECK(cleaned(saved) == clean);
  }
  CHECK(cleaned("a,b\n\"two\nlines, \"\"quoted\"\"\",1\n") == "a,b\n\"two\nlines, \"\"quoted\"\"\",1\n");
  CHECK(cleaned("a,,c\n1,2,3\n") == "a,column2,c\n1,2,3\n");
  CHECK(cleaned("land,2019,2020\nfr,1,2\n") == "land,2019,2020\nfr,1,2\n");
  CHECK(cleaned("1,2\n3,4\n", {.header_row = 0}) == "column1,column2\n1,2\n3,4\n");
  CHECK(cleaned("a,b\n") == "a,b\n");
  CHECK(cleaned("n,land\nNA,NA\n2,FR\n\"\",\n") == "n,land\n,NA\n2,FR\n\"\",\n");
  CHECK(cleaned("t\n2024-01-31T01:00:00+02:00\n1969-12-31 11:59:59.5 pm\n") ==
        "t\n2024-01-30 23:00:00Z\n1969-12-31 23:59:59.500Z\n");
}

TEST_CASE("a CSV column's type follows all its rows, across chunks") {
  std::string csv = "n,note\r\n";
  constexpr int rows = 100'000;
  for (int row = 0; row < rows; ++row) csv += fmt::format("{},\"a line\r\nand, another\"\r\n", row);
  CHECK(first_column(csv) == "column 'n' is int64");
  CHECK(first_column(csv + "0.5,x\n") == "column 'n' is float64");
  CHECK(first_column(csv + "18446744073709551615,x\n") == "column 'n' is uint64");
  CHECK(first_column(csv + "\n \nn.a.,x\n") ==
        fmt::format("column 'n' is text, because row {} holds 'n.a.'", rows + 4));
  check_error([&] { cleaned(csv + "1,2,3\n"); },
              {"table.csv", "row 100002 has 3 cells where the header has 2"});
}

TEST_CASE("what is ambiguous in a CSV file is named, with the way out") {
  const auto says = [](const std::string& text, std::string_view part) {
    return text.find(part) != std::string::npos;
  };
  CHECK(says(first_column("d\n01/02/2024\n"),
             "row 2 holds '01/02/2024', which may start with the day or the month"));
  CHECK(cleaned("d\n01/02/2024\n", {.date_order = DateOrder::month_first}) == "d\n2024-01-02\n");
  CHECK(says(first_column("x;y\n1,234;a\n"), "--decimal"));
  CHECK(cleaned("x;y\n1,234;a\n", {.decimal_mark = '.'}) == "x,y\n1234.0,a\n");
  CHECK(cleaned("x;y\n1,234;0,5\n") == "x,y\n1.234,0.5\n");
  CHECK(says(first_column("x;y\n1.234;0,5\n"), "--decimal"));
  CHECK(says(first_column("x;y\n1.250;a\n900;b\n"), "--decimal"));
  CHECK(cleaned("x;y\n1.250;0.5\n") == "x,y\n1.25,0.5\n");
  CHECK(cleaned("name,city,\nann,rome,\nbob,oslo,moved\n").starts_with("name,city,"));
  CHECK(cleaned("zip\n00501\n") == "zip\n00501\n");
  CHECK(cleaned("zip\n00501\n", {.numbers = {"ZIP"}}) == "zip\n501\n");
  CHECK(cleaned("x,X,y\n1.50,1.50,1.50\n", {.texts = {"x, Y"}}) == "x,X,y\n1.50,1.5,1.50\n");
  check_error([] { cleaned("zip\n00501\n", {.numbers = {"zap"}}); }, {"no column 'zap'"});
  CHECK(cleaned("id\n123456789012345678901234\n") == "id\n123456789012345678901234\n");

  check_error([] { cleaned("k,v\na,1\nTotal,1\n"); }, {"row 3", "--totals skip"});
  CHECK(cleaned("k,v\na,1\nTotal,1\n", {.totals = Totals::skip}) == "k,v\na,1\n");
  check_error([] { cleaned("1,2\n3,4\n"); }, {"--header-row 0"});
  check_error([] { cleaned("y\n1,5\n2,5\n"); }, {"row 2 has 2 cells where the header has 1", "quote any"});
  check_error([] { cleaned("a,b\n1,2\n3,4\nSource: us\n"); }, {"row 4 has 1 cell where", "remove the row"});
  check_error([] { cleaned("a,b\n1,x\n2,\"open\n3,y\n"); }, {"row 3 opens a quote"});
  check_error([] { cleaned(""); }, {"empty"});
  check_error([] { cleaned(std::string_view("\xff\xfex\0", 4)); }, {"UTF-16"});
}

TEST_CASE("a cell keeps its meaning") {
  for (const std::string_view csv : {
           "dial,n\n+4400000001,1\n100,2\n",
           "code,n\n007,1\n0.5,2\n",
           "code,n\n-07,1\n",
           "code,n\n01.5,1\n",
           "id,n\n9007199254740993,1\n0.5,2\n",
           "list,n\n\"1,2\",1\n\"3,40\",2\n5,3\n",
           "land,n\nNA,1\n,2\n",
           "s,n\na,1\n\"\",2\n,3\n",
           "s,n\n\"\",1\n",
           "lap,n\n12:30.5,1\n",
       })
    CHECK(cleaned(csv) == csv);
  CHECK(cleaned("x\n-5\n0.5\n+1.5E+00\n0\n\"\"\n") == "x\n-5.0\n0.5\n1.5\n0.0\n\"\"\n");
  CHECK(cleaned("x\n+5\n007\n", {.numbers = {"x"}}) == "x\n5\n7\n");
  CHECK(cleaned("x\n007\n", {.measured = {"x"}}) == "x\n7\n");
  CHECK(cleaned("x\n007\n", {.measured = {"x"}, .keys = {"X"}}) == "x\n007\n");
  CHECK(first_column("x\nNA\n", {.measured = {"x"}}) == "column 'x' is empty");
  CHECK(cleaned("x,n\n\"3,40\",1\n", {.decimal_mark = ','}) == "x,n\n3.4,1\n");
  CHECK(cleaned("x;n\n\"3,40\";1\n") == "x,n\n3.4,1\n");
  CHECK(cleaned("x\tn\n\"3,40\"\t1\n") == "x,n\n\"3,40\",1\n");
  CHECK(first_column("t\n9:05:00\n") == "column 't' is time");
  CHECK(cleaned("t\n9:05\n1:05:09.25 pm\n") == "t\n09:05:00\n13:05:09.250\n");
}

TEST_CASE("quotes inside a cell are kept") {
  CHECK(cleaned("s,n\n\"Big\" Joe,1\n5\" pipe,2\n \"a, \"\"b\"\"\" ,3\n \"open,4\nsay \"hi\",5\n") ==
        "s,n\n\"\"\"Big\"\" Joe\",1\n\"5\"\" pipe\",2\n\"a, \"\"b\"\"\",3\n\"\"\"open\",4\n\"say "
        "\"\"hi\"\"\",5\n");
  CHECK(cleaned("n, \"a, b\"\n1, x\n") == "n,\"a, b\"\n1,x\n");
  check_error([] { cleaned("n\ts\n1\tok\n2\t\"open\n3\t12\" pipe\n"); },
              {"row 3", "after its closing quote"});
}

TEST_CASE("no row is lost") {
  for (const std::string_view csv :
       {"red,1,2.5\nblue,2,3.5\n", "red,1\n", "?,5\n7,6\n", "ann,2000\nbob,35\n", "ann,true\nbob,false\n",
        "x,2024-01-31\ny,2024-02-01\n", "fr,2019,2020\nde,2018,2021\n", "red,a\nred,b\n", "bob,NA\nal,3\n",
        "bob,,x\nal,3,y\n"})
    check_error([&] { cleaned(csv); }, {"row 1", "--header-row 0"});
  CHECK(cleaned("red,1\nblue,2\n", {.header_row = 0}) == "column1,column2\nred,1\nblue,2\n");
  CHECK(cleaned("id,n,2\n7,3,4\n") == "id,n,2\n7,3,4\n");
  CHECK(cleaned("word,n\nword,3\n") == "word,n\nword,3\n");
  CHECK(cleaned("land,2024-01-31\nfr,4\n") == "land,2024-01-31\nfr,4\n");

  const CsvOptions keep{.totals = Totals::skip, .empty_rows = EmptyRows::keep};
  CHECK(cleaned("x\n1\n\n3\n\n", keep) == "x\n1\n\"\"\n3\n\"\"\n");
  CHECK(cleaned("x,y\r\n \r\n1,\"\n\n\"\r\n\r\n,\r\n3,c\r\n", keep) == "x,y\n1,\"\n\n\"\n\"\",\n3,c\n");
  CHECK(cleaned("k,v\na,1\nTotal,1\n,\n", keep) == "k,v\na,1\n");
}

TEST_CASE("the header of a second file is no row") {
  for (const std::string_view csv :
       {"k,n\na,1\nk,n\nb,2\n", "k,n\r\na,1\r\n\xef\xbb\xbf\"k\",\"n\"\r\nb,2\r\n", ",n\n0,1\n,n\n0,2\n",
        "n\n1\nn\n2\n3\n"})
    check_error([&] { cleaned(csv); }, {"row 3 repeats the header"});
  check_error([] { cleaned("k,v\na,b\nk,v\n", {.header_row = 1}); }, {"row 3 repeats the header"});
  CHECK(cleaned("k,v\nk,b\na,v\n", {.header_row = 1}) == "k,v\nk,b\na,v\n");
  CHECK(cleaned("word\na\nword\n", {.header_row = 1}) == "word\na\nword\n");
}

TEST_CASE("other encodings and formats are refused by name") {
  check_error([] { cleaned("city,n\n\"a\nb\",1\nZ\xfcrich,2\n"); },
              {"row 3 is not UTF-8", "Z\\xfcrich", "Latin-1"});
  check_error([] { cleaned("caf\xe9,n\na,1\n"); }, {"row 1 is not UTF-8"});
  for (const std::string_view json :
       {"{\"a\":1,\"b\":2}\n{\"a\":2,\"b\":3}\n", "[\n  {\"a\": 1}\n]\n", "[[1,2],\n[3,4]]"})
    check_error([&] { cleaned(json); }, {"JSON"});
  CHECK(cleaned("[id],{x}\n1,2\n") == "[id],{x}\n1,2\n");
  check_error([] { cleaned("<!DOCTYPE html>\n<p>Not found\n"); }, {"web page"});
}

TEST_CASE("columns are found in any letter case, or listed") {
  const std::vector<std::string> names = {"Fare", "x", "X", "twin", "twin"};
  CHECK(find_column(names, "fare") == 0);
  CHECK(find_column(names, "X") == 2);
  check_error([&] { find_column(names, "tip"); }, {"no column 'tip'", "Fare, x, X"});
  check_error([&] { find_column(names, "twin"); }, {"2 columns"});
}

TEST_CASE("many texts sort as a set of strings does") {
  std::mt19937_64 random(3);
  Dictionary texts, sorted;
  std::set<std::string> distinct;
  for (int i = 0; i < 60'000; ++i) {
    std::string text = i % 3 == 0 ? "a long start that many share" : "";
    for (u64 left = random() % 12; left > 0; --left) text += std::array{'\0', 'a', '\xe9'}[random() % 3];
    texts.add(*distinct.insert(text).first);
  }
  const std::vector<std::int32_t> codes = sort_texts(texts, sorted);
  std::vector<std::string> found;
  for (std::size_t code = 0; code < sorted.size(); ++code) found.emplace_back(sorted[code]);
  CHECK(std::ranges::equal(found, distinct));
  std::size_t wrong = 0;
  for (std::size_t code = 0; code < texts.size(); ++code) wrong += sorted[codes[code]] != texts[code];
  CHECK(wrong == 0);
}

TEST_CASE("doubles read back exactly") {
  std::mt19937_64 random(1);
  std::vector<double> values;
  std::ostringstream csv;
  csv << std::scientific << std::setprecision(16);
  for (int i = 0; i < 2000; ++i) {
    const double any = std::bit_cast<double>(random());
    const double value = i % 2 == 0 && !std::isnan(any) ? any : std::ldexp(double(random()), i % 90 - 90);
    values.push_back(value);
    csv << value << '\n';
  }
  std::istringstream written(cleaned("x\n" + csv.str()).substr(2));
  for (const double value : values) {
    std::string line;
    std::getline(written, line);
    CHECK(parse_real(line, '.') == value);
  }
  CHECK(cleaned("x\n-0.0\n1e999\nNaN\n5e-324\n10000000000000002\n") ==
        "x\n-0.0\ninf\nnan\n5e-324\n10000000000000002\n");
}

TEST_CASE("a table survives Parquet and Arrow, in batches of any size") {
  const Scratch folder;
  const std::string csv =
      "n,u,x,flag,day,at,word,none\n"
      "-9223372036854775808,18446744073709551615,0.1,true,1969-12-31,2024-01-31 01:02:03.000000004,b,\n"
      ",0,,,,,,\n"
      "7,,inf,false,2024-02-29,1969-01-01 00:00:00,\"a,\"\"\",\n";
  const auto original = folder.write("table.csv", csv);
  for (const char* name : {"copy.parquet", "copy.ARROW", "copy.tsv"}) {
    convert(original, folder.path() / name);
    for (const std::size_t batch_rows : {1, 100}) CHECK(as_csv(folder.path() / name, {}, batch_rows) == csv);
  }
  for (const char* name : {"copy.parquet", "copy.ARROW"}) {
    const std::string whole = read_file(folder.path() / name);
    check_error([&] { as_csv(folder.write("cut", whole.substr(0, whole.size() / 2))); },
                {"cut", "truncated"});
  }
  check_error([&] { convert(original, folder.path() / "copy.xlsx"); }, {".csv", ".parquet"});
}

TEST_CASE("a folder of Parquet files is one table, with columns from KEY=VALUE folders") {
  const Scratch folder;
  const auto table = folder.path() / "table";
  convert(folder.write("a.csv", "k,v\nx,1\ny,2\nz,\n"), table / "year=2023/city=New%20York/0.parquet");
  convert(folder.write("b.csv", "v,k\n4,y\n"), table / "year=2024/city=__HIVE_DEFAULT_PARTITION__/0.parquet");
  folder.write("table/_SUCCESS", "");
  CHECK(as_csv(table) ==
        "k,v,city,year\nx,1,New York,2023\ny,2,New York,2023\nz,,New York,2023\ny,4,,2024\n");
}

TEST_CASE(".npy files of one or two dimensions are read, in either byte order") {
  const Scratch folder;
  const auto read = [&](const std::string& bytes) { return as_csv(folder.write("a.npy", bytes)); };
  CHECK(read(npy<float>("<f4", "(2,)", {0.1F, -2})) == "value\n0.1\n-2.0\n");
  CHECK(read(npy<std::uint16_t>(">i2", "(1,)", {0x0201})) == "value\n258\n");
  CHECK(read(npy<std::int8_t>("|i1", "(2, 2)", {1, 2, 3, 4})) == "column1,column2\n1,2\n3,4\n");
  CHECK(read(npy<std::int8_t>("|i1", "(2, 2)", {1, 2, 3, 4}, true)) == "column1,column2\n1,3\n2,4\n");
  CHECK(read(npy<std::int64_t>("<M8[D]", "(2,)", {1, INT64_MIN})) == "value\n1970-01-02\n\"\"\n");
  check_error([&] { read(npy<double>("<f8", "(3,)", {1, 2})); }, {"truncated", "3 rows"});
  check_error([&] { read(npy<double>("<c16", "(1,)", {1, 2})); }, {"'c16'"});
}
