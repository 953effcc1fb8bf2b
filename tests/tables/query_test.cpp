// Whole queries: joins, several files, many queries, and TPC-H's.

#include <fmt/core.h>

#include <cmath>
#include <random>

#include "common/devices.hpp"
#include "support/program.hpp"
#include "tables/commands.hpp"
#ifdef SENNIT_MPIRUN
#include "support/ranks.hpp"
#endif

using namespace sennit;
using namespace sennit::app;
using namespace sennit::test;

TEST_CASE("joins follow keys from table to table, and drop the rows that find none") {
  const Scratch folder;
  const auto sales =
      folder.write("sales.csv", "shop,n,name\n1,10,p\n-5,20,q\n1,30,r\n7,40,s\n,50,t\n9000000000,60,u\n");
  const auto shops = folder.write(
      "shops.csv", "id,name,city,rent\n9000000000,far,x,\n1,one,y,2\n,none,x,3\n,none,x,3\n-5,less,z,4\n");
  const auto cities = folder.write("cities.csv", "city;land\ny;Y\nx;X\n");
  ReduceOptions options{.input = {sales, any_device(), {}, 4},
                        .by = {"shops.name"},
                        .requests = {{Statistic::sum, "n * rent as cost"}, {Statistic::distinct, "name"}},
                        .joins = {{shops, "shop=id"}}};
  CHECK(reduced(options) == "shops.name,cost,distinct(name)\nfar,,1\nless,80,1\none,80,2\n");
  options.joins.push_back({cities, "city"});
  options.by = {"land"};
  options.where = "n > 10 and (land = 'Y' or rent is null)";
  CHECK(reduced(options) == "land,cost,distinct(name)\nX,,1\nY,60,1\n");

  const auto count_with = [&](const char* csv, const char* on) {
    return reduced({.input = {sales, any_device()}, .joins = {{folder.write("other.csv", csv), on}}});
  };
  CHECK(count_with("k\n1.0\n7.5\n1e30\n", "shop=k") == "count\n2\n");
  CHECK(count_with("k\n18446744073709551611\n7\n", "shop=k") == "count\n1\n");  // -5, were it signed
  const auto counting_up = folder.write("up.csv", "k,w\n-5,3\n-4,0\n-3,0\n-2,0\n-1,0\n0,0\n1,100\n");
  CHECK(reduced({.input = {sales, any_device()},
                 .requests = {{Statistic::sum, "w"}},
                 .joins = {{counting_up, "shop=k"}}}) == "sum(w)\n203\n");
  CHECK(count_with("k\n2\n3\n4\n5\n6\n", "shop=k") == "count\n0\n");
  CHECK(count_with("k\n7\n", "shop=k") == "count\n1\n");
  CHECK(count_with("k,v\n", "shop=k") == "count\n0\n");
  check_error([&] { count_with("k\n3\n2\n3\n", "shop=k"); }, {"unique key", "other.csv", "'k'", "'3'"});
  check_error([&] { count_with("k,v\nq,1\nq,2\n", "name=k"); }, {"unique key", "'q'"});
  check_error([&] { count_with("k\n3\n", "name=k"); }, {"keys of one type", "'name' is text"});
  check_error([&] { count_with("k\n3\n", "k=shop"); }, {"--on 'k=shop'", "no column 'k'"});
}

TEST_CASE("a statistic changes neither the keys of a join nor another statistic") {
  const Scratch folder;
  ReduceOptions options{.input = {folder.write("t.csv", "zip,n\n007,1\n7,\n"), any_device()},
                        .requests = {{Statistic::min, "zip"}},
                        .joins = {{folder.write("zips.csv", "zip,city\n007,x\n"), "zip"}}};
  check_error([&] { reduced(options); }, {"'zip' is text", "--as-number"});
  options.requests = {{Statistic::count, "* as rows, n as values"}};
  check_error([&] { reduced(options); }, {"a --count of its own"});
}

TEST_CASE("many texts keep their groups from batch to batch") {
  std::string csv = "s,n\n";
  for (int row = 0; row < 3000; ++row) csv += fmt::format("t{},{}\n", row % 1000, row);
  const Scratch folder;
  const InputOptions input{folder.write("t.csv", csv), any_device(), {}, 700};
  CHECK(reduced({.input = input, .requests = {{Statistic::distinct, "s"}}}) == "distinct(s)\n1000\n");
  CHECK(reduced({.input = input,
                 .by = {"s"},
                 .requests = {{Statistic::sum, "n as \"all n\""}},
                 .order_by = {"\"all n\" desc"},
                 .limit = 2}) == "s,all n\nt999,5997\nt998,5994\n");
}

TEST_CASE("totals do not replace their table, and habits from SQL get advice") {
  const Scratch folder;
  const auto table = folder.write("t.csv", "k,n\n1,5\n"), joined = folder.write("j.csv", "k,w\n1,7\n");
  const InputOptions input{table, any_device()};
  for (const auto& out : {table, folder.path() / "." / "j.csv"})
    check_error([&] { reduced({.input = input, .out = out, .joins = {{joined, "k"}}}); }, {"is an input"});
  CHECK(reduced({.input = input, .by = {"n", "w"}, .joins = {{joined, "k"}}}) == "n,w,count\n5,7,1\n");
  check_error([&] { reduced({.input = input, .by = {"1"}}); }, {"not by its position"});
  check_error([&] { reduced({.input = input, .derived = {"2 * count(*)"}}); }, {"name it with AS"});
}

TEST_CASE("several files are one table, whatever types each would have alone") {
  const Scratch folder;
  const auto first = folder.write("1.csv", "k,x,s\na,1,\nb,2,\n"),
             second = folder.write("2.csv", "s,k,x\nu,a,0.5\n");
  const auto all_of = [&](const std::filesystem::path& one, const std::filesystem::path& other) {
    return selected(
        {.input = {.file = one, .device = any_device(), .more_files = {other}}, .where = "x > 0"});
  };
  const auto converted = [&](const std::filesystem::path& file, const std::string& extension) {
    std::filesystem::path out = file.string() + extension;
    std::ostringstream log;
    if (extension == ".sennit")
      run_pack({.input = {file, any_device()}, .out = out}, log);
    else
      selected({.input = {file, any_device()}, .out = out});
    return out;
  };
  const std::string expected = "k,x,s\na,1.0,\nb,2.0,\na,0.5,u\n";
  CHECK(all_of(first, second) == expected);
  CHECK(all_of(converted(first, ".parquet"), second) == expected);
  CHECK(all_of(converted(first, ".parquet"), converted(second, ".parquet")) == expected);
  const auto packed = converted(second, ".sennit");
  CHECK(selected({.input = {.file = packed, .device = any_device(), .more_files = {packed}},
                  .where = "x > 0",
                  .answer = SelectOptions::Answer::row_numbers}) == "0\n1\n");

  check_error([&] { all_of(packed, first); }, {"1.csv", "not packed"});
  check_error([&] { all_of(packed, converted(first, ".sennit")); }, {"differ in their columns"});
  check_error([&] { all_of(first, folder.write("3.csv", "k,x\na,1\n")); }, {"3.csv", "has 2"});
  check_error([&] { all_of(first, folder.write("4.csv", "k,x,s\na,few,\n")); },
              {"4.csv", "'x' is text", "int64"});
  check_error([&] { all_of(second, folder.write("5.csv", "k,x,s\na,9007199254740993,\n")); },
              {"5.csv", "would round"});
}

TEST_CASE("the command line joins, derives, bounds and answers many queries") {
  const Scratch folder;
  const std::string file = folder.write("t.csv", "k,n\n1,4\n2,6\n1,15\n"),
                    names = folder.write("names.csv", "id,name\n1,a\n2,b\n");
  const auto reduce = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {SENNIT_COMMAND, "reduce", file, "--device", any_device()});
    const Outcome outcome = run_program(arguments);
    return outcome.status == 0 ? outcome.output : outcome.errors;
  };
  CHECK(reduce({file, "--join", names, "--on", "k=id", "--by", "name", "--sum", "n as total", "--count",
                "* as rows", "--distinct", "n", "--derive", "total / rows as each", "--order-by", "each"}) ==
        "name,total,rows,distinct(n),each\nb,12,2,1,6.0\na,38,4,2,9.5\n");
  // One bit tells the values from 4 to 6 from the 15.
  CHECK(reduce({"--approx", "--bits", "1", "--where", "n > 5", "--count", "--sum", "n"}) ==
        "count_lower,count_upper,sum(n)_lower,sum(n)_upper\n1,3,15,27\n");
  CHECK(reduce({"--queries", folder.write("queries", "n > 5\n# none\nn < k\nname like 'a%'\n"), "--join",
                names, "--on", "k=id", "--by", "k", "--sum", "n * 2"}) ==
        "k,sum(n * 2)\n1,30\n2,12\n\nk,sum(n * 2)\n\nk,sum(n * 2)\n1,38\n\n");
  CHECK(reduce({"--histogram", "n % 2"}) == "low,high,count\n0,0,2\n1,1,1\n");
  const auto notes_of_join = [&](const char* where) {
    return run_program({SENNIT_COMMAND, "reduce", file, "--device", any_device(), "--where", where, "--join",
                        folder.write("one.csv", "k,w\n1,5\n"), "--on", "k"})
        .errors;
  };
  CHECK(notes_of_join("n > 0").starts_with("note: some rows are left out, because their 'k' is null or"));
  CHECK(notes_of_join("n != 6").empty());
  CHECK(reduce({"--join", names}).find("needs one --on") != std::string::npos);
}

TEST_CASE("any number of ranks gives the same answer") {
  std::mt19937_64 random(8);
  const Scratch folder;
  InputOptions input{.device = any_device()};
  for (int part = 0; part < 4; ++part) {  // Later files have keys that earlier ones lack.
    std::string csv = "k,s,x,n\n";
    for (int row = 0; row < 40; ++row)
      csv += fmt::format("{},t{},{:e},{}\n", random() % (2 + part), random() % (1 + part),
                         std::ldexp(double(i32(random())), int(random() % 200) - 100),
                         row % 5 == 0 ? "" : std::to_string(random() % 9));
    input.more_files.push_back(folder.write(fmt::format("{}.csv", part), csv));
  }
  input.file = input.more_files.back();
  // The first rank runs last, and finds what the others have left for each of its calls.
  const auto in_turn = [](std::size_t count, auto options, const auto& answer) {
    std::vector<std::vector<Ranks::Bytes>> calls(2, std::vector<Ranks::Bytes>(count));
    std::string output;
    for (std::size_t rank = count; rank-- > 0;) {
      std::size_t call = 0;
      options.input.ranks = {{rank, count}, [&](std::span<const std::byte> bytes) {
                               calls.at(call)[rank].assign(bytes.begin(), bytes.end());
                               return rank == 0 ? calls[call++] : (++call, std::vector<Ranks::Bytes>());
                             }};
      output += answer(options);
    }
    return output;
  };
  ReduceOptions options{.input = input,
                        .where = "x > -1e20",
                        .by = {"s", "k"},
                        .requests = {{Statistic::sum, "x, n"},
                                     {Statistic::mean, "x"},
                                     {Statistic::min, "x"},
                                     {Statistic::max, "n"},
                                     {Statistic::count, "n"},
                                     {Statistic::distinct, "n"}}};
  const std::string alone = reduced(options);
  for (const std::size_t count : {2, 6}) CHECK(in_turn(count, options, reduced) == alone);
  options.by.clear();
  CHECK(in_turn(3, options, reduced) == reduced(options));
  const SelectOptions counting{.input = input, .where = "k < n", .answer = SelectOptions::Answer::count};
  CHECK(in_turn(3, counting, selected) == selected(counting));
  const auto another_query = [](ReduceOptions own) {
    if (!own.input.ranks.is_first()) own.where = "x > 0";
    return reduced(own);
  };
  check_error([&] { in_turn(2, options, another_query); }, {"rank 1 has another"});
}

TEST_CASE("ranks share the devices of one model and back end, unless one is named") {
  const std::vector<DeviceInfo> present{{"cuda:0", "large"},
                                        {"cuda:1", "small"},
                                        {"cuda:2", "large"},
                                        {"cuda:3", "large", {}, "it is taken"},
                                        {"opencl:0", "large"}};
  using Names = std::vector<std::string>;
  CHECK(devices_like("cuda:0", "large", present) == Names{"cuda:0", "cuda:2"});
  CHECK(devices_for_ranks(Device::open("check:wave64"), "check:wave64", 4) == Names{"check:wave64"});
}

#ifdef SENNIT_MPIRUN
TEST_CASE("under mpirun, one rank prints what all have read") {
  const Scratch folder;
  const std::string first = folder.write("1.csv", "x\n1e16\n1\n"), second = folder.write("2.csv", "x\n1\n");
  CHECK(run_program(
            on_ranks(2, {SENNIT_COMMAND, "reduce", first, second, "--sum", "x", "--device", any_device()}))
            .output == "sum(x)\n10000000000000002\n");
}
#endif

// scripts/tpch.py checks the published answers, on the benchmark's own data.
TEST_CASE("a query like TPC-H's 14th agrees with a loop on every device, and packed") {
  std::mt19937_64 random(14);
  std::string items = "part,cents,discount,day\n", parts = "key,type\n";
  for (int key = 0; key < 50; ++key)
    parts += fmt::format("{},{} {}\n", 3 * key, key % 4 == 0 ? "PROMO" : "PLAIN", key);
  i64 promoted = 0, total = 0;
  for (int row = 0; row < 1500; ++row) {
    const auto part = i64(random() % 160), cents = i64(random() % 10'000'000), discount = i64(random() % 11),
               month = 1 + i64(random() % 12);
    items += fmt::format("{},{},{},1995-{:02}-{:02}\n", part, cents, discount, month, 1 + random() % 28);
    if (month != 9 || part % 3 != 0 || part >= 150) continue;
    total += cents * (100 - discount);
    promoted += part % 12 == 0 ? cents * (100 - discount) : 0;
  }
  const Scratch folder;
  const auto plain = folder.write("items.csv", items), packed = folder.path() / "items.sennit";
  std::ostringstream log;
  run_pack({.input = {plain, any_device()}, .out = packed}, log);
  const std::string revenue = "cents * 0.01 * (1 - discount * 0.01)";
  ReduceOptions options{
      .where = "day >= date '1995-09-01' and day < date '1995-09-01' + interval '1' month",
      .requests = {{Statistic::sum, "case when type like 'PROMO%' then " + revenue + " else 0 end as promo"},
                   {Statistic::sum, revenue + " as total"}},
      .joins = {{folder.write("parts.csv", parts), "part=key"}}};
  const std::string expected = fmt::format("promo,total\n{}.{:04},{}.{:04}\n", promoted / 10'000,
                                           promoted % 10'000, total / 10'000, total % 10'000);
  on_each_device([&](const Device& device) {
    options.input = {plain, device.name()};
    CHECK(reduced(options) == expected);
  });
  options.input = {packed, any_device()};
  CHECK(reduced(options) == expected);
}
