// Queries against a naive scan.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "planes/naive.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

using namespace sennit;
using namespace sennit::test;

namespace {

constexpr ColumnAt x{0};

/// Checks every kind of answer.
void check_query(const Query& query, const std::vector<i64>& expected) {
  const Approximation approximation = query.approximate();
  const std::vector<i64> certain = rows_of(approximation.certain);
  const std::vector<i64> candidates = rows_of(approximation.candidates);
  CHECK(std::ranges::includes(expected, certain));
  CHECK(std::ranges::includes(candidates, expected));
  CHECK(approximation.bounds.lower == std::ssize(certain));
  CHECK(approximation.bounds.upper == std::ssize(candidates));

  const Matches refined = query.refine(approximation);
  CHECK(refined.count == std::ssize(expected));
  CHECK(rows_of(refined.bitmap) == expected);
  CHECK(query.count() == std::ssize(expected));
  CHECK(query.rows().read() == expected);
}

Predicate random_comparison(std::mt19937_64& random, const HostColumn& column, int index) {
  const auto kind = static_cast<Predicate::Kind>(random() % (static_cast<int>(Predicate::Kind::between) + 1));
  Predicate comparison{kind, index, {random_constant(random, column)}};
  if (kind == Predicate::Kind::between) comparison.constants.push_back(random_constant(random, column));
  return random() % 4 == 0 ? !comparison : comparison;
}

Predicate random_list(std::mt19937_64& random, const HostColumn& column, int index, std::size_t length) {
  std::vector<Predicate::Constant> values(length);
  std::ranges::generate(values, [&] { return random_constant(random, column); });
  return ColumnAt{index}.in(values);
}

template <class T>
std::vector<i64> rows_where(const Device& device, const std::vector<T>& values, const Predicate& predicate,
                            int bits) {
  return Query(device.stream(), {pack(device.stream(), Buffer(device, values), {.bits = bits})}, predicate)
      .rows()
      .read();
}

}  // namespace

TEST_CASE("every type at every width unpacks and compares as a naive scan does") {
  on_each_device([](const Device& device) {
    std::mt19937_64 random(10);
    const int step = device.is_simulated() ? 21 : 1;
    for (const ValueType type : all_types) {
      for (int bits = step / 4; bits <= HostColumn{type, {}}.width(); bits += step) {
        // Only values that use all of their type reach the higher widths.
        const Spread spread =
            bits > 12 && bits % 4 != 1 ? Spread::any_bits : all_spreads.at(random() % all_spreads.size());
        INFO("type ", static_cast<int>(type), ", bits ", bits, ", spread ", static_cast<int>(spread));
        const auto rows = static_cast<i64>(random() % (bits > 12 ? 1100 : 3200));
        const HostColumn column = random_column(random, type, spread, rows, random() % 2 == 0);
        const PackedColumn packed =
            column.pack(device, {.bits = bits, .device_budget = random() % 3 == 0 ? 0 : no_budget});
        CHECK(packed.bits() <= (bits == 0 ? 12 : bits));
        CHECK(HostColumn::read(unpack(device.stream(), packed)) == column);
        for (int i = 0; i < 3; ++i) {
          const Predicate predicate = random_comparison(random, column, 0);
          check_query(Query(device.stream(), {packed}, predicate), matching_rows({column}, predicate));
        }
      }
    }
  });
}

TEST_CASE("formulas over several columns follow SQL's logic of nulls") {
  on_each_device([](const Device& device) {
    std::mt19937_64 random(11);
    for (int round = 0; round < (device.is_simulated() ? 2 : 20); ++round) {
      INFO("round ", round);
      std::vector<HostColumn> columns;
      std::vector<PackedColumn> packed;
      for (int i = 0; i < 3; ++i) {
        columns.push_back(random_column(random, all_types.at(random() % all_types.size()),
                                        all_spreads.at(random() % all_spreads.size()), 2200,
                                        random() % 3 != 0));
        const int bits = static_cast<int>(random() % (round % 3 == 0 ? 40 : 7));
        packed.push_back(
            columns.back().pack(device, {.bits = bits, .device_budget = random() % 6 == 0 ? 0 : no_budget}));
      }
      const auto compare = [&](int index) { return random_comparison(random, columns[index], index); };
      const Predicate list = random_list(random, columns[1], 1, 5 + random() % 60);
      const Predicate small = !(compare(2) && (compare(0) || !compare(1)));
      const Predicate large = (compare(0) && (round % 2 == 0 ? list : !list)) ||
                              !(ColumnAt{2}.is_null() || compare(1) || random_list(random, columns[0], 0, 2));
      // The smallest budget makes refinement take several rounds.
      for (const Predicate& predicate : {small, large})
        check_query(Query(device.stream(), packed, predicate, {.staging_bytes = 32 << 10}),
                    matching_rows(columns, predicate));
    }
  });
}

TEST_CASE("the cases that approximate selects are known to get wrong") {
  using Rows = std::vector<i64>;
  const double nan = std::nan("");
  on_each_device([&](const Device& device) {
    for (const int bits : {0, 1, 8}) {
      CHECK(rows_where<i64>(device, {-6'000'000'000'000'000'000, 4'000'000'000'000'000'000}, x > 0, bits) ==
            Rows{1});
      CHECK(rows_where<float>(device, {500.2F, 500.3F, 1}, x <= 500.2, bits) == Rows{0, 2});
      CHECK(rows_where<double>(device, {3, nan, 3}, x == 3, bits) == Rows{0, 2});
      CHECK(rows_where<double>(device, {3, nan, -nan}, x != 3, bits) == Rows{1, 2});
      CHECK(rows_where<double>(device, {-0.0, 0.0, 5e-324, -5e-324}, x == 0, bits) == Rows{0, 1});
      CHECK(rows_where<double>(device, {-0.0, 0.0, 5e-324, -5e-324}, x < 0, bits) == Rows{3});
      CHECK(rows_where<u64>(device, {0, ~u64{0}, ~u64{1}}, x >= ~u64{0}, bits) == Rows{1});
      CHECK(rows_where<i32>(device, {}, x != 0, bits).empty());
    }
    const HostColumn nulls{ValueType::i32, std::vector<u64>(40), std::vector<bool>(40)};
    CHECK(Query(device.stream(), {nulls.pack(device)}, x != 1).count() == 0);
    CHECK(Query(device.stream(), {nulls.pack(device)}, x.is_null()).count() == 40);
    CHECK(Query(device.stream(), {nulls.pack(device)}, Predicate::all_of({})).count() == 40);
  });
}

TEST_CASE("a scan skips tiles, stops early, and refines only the rows in doubt") {
  constexpr i64 rows = 200 << 10;
  std::vector<i32> values(rows);
  std::iota(values.begin(), values.end(), 0);
  std::vector<i32> shuffled = values;
  std::ranges::shuffle(shuffled, std::mt19937_64(12));
  for (i32& value : shuffled) value *= 10'000;
  on_each_real_device([&](const Device& device) {
    const auto query = [&](const std::vector<i32>& column, int bits, const Predicate& predicate) {
      return Query(device.stream(), {pack(device.stream(), Buffer(device, column), {.bits = bits})},
                   predicate);
    };
    const CountBounds sorted = query(values, 18, x.between(1500, 150'000)).bounds();
    CHECK(sorted.lower == 148'501);
    CHECK(sorted.bytes_read <= 2 * 18 * 128 + 200 * 4);

    const CountBounds wide = query(shuffled, 31, x.between(15'000'001, 1'500'000'001)).bounds();
    CHECK(wide.upper == 148'500);
    CHECK(wide.bytes_read < rows * 16 / 8);

    const Query coarse = query(shuffled, 8, x.between(15'000'001, 1'500'000'001));
    const Matches matches = coarse.matches();
    CHECK(matches.count == 148'500);
    CHECK(matches.residual_bytes_read == (coarse.bounds().in_doubt() * 23 + 7) / 8);
    CHECK(row_numbers(device.stream(), matches.bitmap).read() == rows_of(matches.bitmap));
  });
}

TEST_CASE("the last row of a column longer than 2^32 bits") {
  // At 4 bits the residuals pass 2^32 bits, and at 64 the planes do.
  constexpr i64 rows = (i64{1} << 32) / 60 + 12'345;
  static constexpr u64 step = 0x9E3779B97F4A7C15;
  const auto fill = for_each("fill", [](Val<i64> i, Out<u64> values) { values[i] = cast<u64>(i) * step; });
  const Device device = Device::open();
  const Buffer<u64> values(device, rows);
  device.launch(fill, rows, values);
  const u64 last = static_cast<u64>(rows - 1) * step;
  for (const PackOptions options :
       {PackOptions{.bits = 4}, PackOptions{.bits = 4, .device_budget = 0}, PackOptions{.bits = 64}}) {
    const PackedColumn column = pack(device.stream(), values, options);
    const Buffer<i64> found = Query(device.stream(), {column}, x == last).rows();
    CHECK(found.read() == std::vector{rows - 1});
    CHECK(unpack(device.stream(), column, found).bytes.as<u64>().read() == std::vector{last});
  }
}

TEST_CASE("a query names what is wrong with its arguments") {
  const Device& device = devices().front();
  const Stream& stream = device.stream();
  const PackedColumn three = HostColumn::of<i32>({1, 2, 3}).pack(device);
  const PackedColumn two = HostColumn::of<i32>({1, 2}).pack(device);
  check_error([&] { Query(stream, {}, x > 0); }, {"no columns"});
  check_error([&] { Query(stream, {three, two}, x > 0); }, {"column 1 has 2 rows", "3"});
  check_error([&] { Query(stream, {three}, ColumnAt{1} > 0); }, {"column 1", "1 were given"});
  check_error(
      [&] {
        Query(stream, {three}, {Predicate::Kind::between, 0, {1}});
      },
      {"1 constants", "takes 2"});
  check_error([&] { Query(stream, {three}, x > 0, {.staging_bytes = 100}); }, {"staging_bytes is 100"});
  check_error([&] { Query(stream, {three}, x > 0).refine({}); }, {"0 and 0 words"});
  check_error([&] { Query(stream, {three}, Predicate::any_of(std::vector(257, x > 0))); },
              {"more than 256 comparisons"});
  Predicate deep = x > 0;
  for (int i = 0; i < Query::max_depth; ++i) deep = !deep;
  check_error([&] { Query(stream, {three}, deep); }, {"more than 256 levels"});
}
