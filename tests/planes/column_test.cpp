// Packing, unpacking and storing columns.

#include <algorithm>
#include <cmath>

#include "planes/naive.hpp"
#include "sennit/kernels/text_dictionary.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

using namespace sennit;
using namespace sennit::test;

namespace {

HostColumn unpacked(const Device& device, const PackedColumn& column) {
  return HostColumn::read(unpack(device.stream(), column));
}

/// The largest share of the rows that a range between two of the column's values leaves in doubt.
double worst_doubt(const Device& device, const HostColumn& column) {
  const PackedColumn packed = column.pack(device);
  CHECK(packed.bits() <= 12);
  i64 worst = 0;
  for (i64 i = 0; i < 60; i += 2) {
    const auto [low, high] = std::minmax({column.at(i), column.at(i + 1)});
    worst =
        std::max(worst, Query(device.stream(), {packed}, ColumnAt{0}.between(low, high)).bounds().in_doubt());
  }
  return static_cast<double>(worst) / static_cast<double>(column.rows());
}

template <class Draw>
HostColumn drawn(const Draw& draw) {
  std::vector<decltype(draw(0))> values(50'000);
  for (int row = 0; row < std::ssize(values); ++row) values[row] = draw(row);
  return HostColumn::of(values);
}

}  // namespace

TEST_CASE("chosen rows come back decoded or packed, wherever the residuals are") {
  on_each_device([](const Device& device) {
    std::mt19937_64 random(1);
    for (const i64 budget : {no_budget, i64{0}}) {
      for (const ValueType type : {ValueType::i16, ValueType::f64}) {
        const HostColumn column = random_column(random, type, Spread::skewed, 2500, type == ValueType::f64);
        const PackedColumn packed = column.pack(device, {.bits = 5, .device_budget = budget});
        CHECK(packed.residuals_on_host() == (budget == 0));
        std::vector<i64> rows{2499, 0, 0};
        while (rows.size() < 1100) rows.push_back(static_cast<i64>(random() % 2500));
        const Buffer list(device, rows);
        CHECK(HostColumn::read(unpack(device.stream(), packed, list)) == column.take(rows));
        CHECK(unpacked(device, take(device.stream(), packed, list)) == column.take(rows));
        CHECK(take(device.stream(), packed, {}).rows() == 0);
        check_error(
            [&] {
              unpack(device.stream(), packed, Buffer(device, std::vector<i64>{3, 2500, -1}));
            },
            {"entry 1", "row 2500", "has 2500 rows"});
      }
    }
  });
}

TEST_CASE("integers unpack into any narrower type that holds their range") {
  on_each_device([](const Device& device) {
    const Stream& stream = device.stream();
    const PackedColumn packed = HostColumn::of<i64>({-32768, 7, 32767}).pack(device, {.bits = 3});
    CHECK(packed.integer_range().value().low == -32768);
    CHECK(packed.integer_range().value().high == 32767);
    CHECK(HostColumn::read(unpack_as(stream, packed, ValueType::i16)) ==
          HostColumn::of<i16>({-32768, 7, 32767}));
    check_error([&] { unpack_as(stream, packed, ValueType::u16); }, {"from -32768 to 32767", "0 to 65535"});
    check_error([&] { unpack_as(stream, packed, ValueType::f32); }, {"narrower type of integers"});
    CHECK(!HostColumn::of<u64>({0, ~u64{0}}).pack(device).integer_range());
    CHECK(!HostColumn::of<double>({1, 2}).pack(device).integer_range());
  });
}

TEST_CASE("codes and their ends give the bounds of each row") {
  on_each_device([](const Device& device) {
    std::mt19937_64 random(2);
    for (const ValueType type : {ValueType::i16, ValueType::f64}) {
      for (const Spread spread : all_spreads) {
        const PackedColumn packed = random_column(random, type, spread, 1100, true).pack(device, {.bits = 7});
        const CodedBounds coded = unpack_codes(device.stream(), packed, type);
        const HostColumn codes = HostColumn::read(coded.codes), ends = HostColumn::read({type, coded.ends});
        HostColumn low{type, {}, codes.present}, high = low;
        for (const u64 code : codes.values) {
          low.values.push_back(ends.values.at(2 * code));
          high.values.push_back(ends.values.at(2 * code + 1));
        }
        const ValueBounds bounds = unpack_bounds(device.stream(), packed);
        CHECK(low == HostColumn::read(bounds.low));
        CHECK(high == HostColumn::read(bounds.high));
      }
    }
    const PackedColumn wide =
        random_column(random, ValueType::f64, Spread::any_bits, 1100, false).pack(device);
    check_error([&] { unpack_codes(device.stream(), repack(device.stream(), wide, 17), wide.type()); },
                {"17 planes"});
  });
}

TEST_CASE("the budget decides where residuals stay") {
  on_each_device([](const Device& device) {
    std::mt19937_64 random(2);
    const HostColumn column = random_column(random, ValueType::i32, Spread::any_bits, 4096, false);
    const PackedColumn whole = column.pack(device, {.bits = 8});
    CHECK(whole.bits() == 8);
    CHECK(whole.residual_bits() == 24);
    CHECK(whole.device_bytes() < 4 * 4096 + 64);
    CHECK(column.pack(device, {.bits = 8, .device_budget = whole.device_bytes()}).host_bytes() == 0);
    const PackedColumn split = column.pack(device, {.bits = 8, .device_budget = whole.device_bytes() - 1});
    CHECK(split.host_bytes() == 3 * 4096);
    CHECK(split.device_bytes() < 4096 + 64);
  });
}

TEST_CASE("a column gets no more bits than make it exact") {
  on_each_device([](const Device& device) {
    const auto bits_of = [&](const HostColumn& column, int wanted) {
      const PackedColumn packed = column.pack(device, {.bits = wanted});
      CHECK(packed.residual_bits() == 0);
      CHECK(unpacked(device, packed) == column);
      return packed.bits();
    };
    CHECK(bits_of(HostColumn::of(std::vector<i64>(70, -5)), 0) == 1);
    CHECK(bits_of(drawn([](int row) { return i64{1'000'000'000'000} + row % 4000; }), 0) == 12);
    CHECK(bits_of(drawn([](int row) { return row % 13 * 0.1 - 0.35; }), 0) == 4);
    CHECK(bits_of(drawn([](int row) { return i64{row}; }), 1000) == 16);
  });
}

TEST_CASE("outliers, skew and floats of both signs do not crowd a bucket") {
  std::mt19937_64 random(3);
  std::normal_distribution normal;
  const std::vector columns{
      drawn([&](int row) {
        return row == 777 ? i64{4'000'000'000'000'000'000} : static_cast<i64>(random() % 100'000);
      }),
      drawn([&](int) { return static_cast<i64>(std::exp(12 + 4 * normal(random))); }),
      drawn([&](int) { return normal(random); }),
      drawn([&](int) { return random() % 10 < 7 ? 0.0 : std::exp(normal(random)); }),
      drawn([&](int row) { return row % 4999 == 100 ? normal(random) : std::round(normal(random)); }),
      drawn([&](int row) { return (row % 2 == 0 ? 1e-9 : 1e9) * (5 + normal(random)); })};
  on_each_real_device([&](const Device& device) {
    for (const HostColumn& column : columns) CHECK(worst_doubt(device, column) < 0.01);
  });
}

TEST_CASE("a stored column has the documented layout") {
  // Keys 10 to 17 make one segment; with 2 bits, each leaves one bit of residual.
  const HostColumn column{ValueType::u16,
                          {10, 17, 0, 13, 11, 12, 14, 15, 16},
                          {true, true, false, true, true, true, true, true, true}};
  std::vector<u32> words{0x50424E53, 1, 9, 0, 0x01020103, 1, 10, 0, 17, 0};
  for (const u32 first : {0b010011010U, 0b111000010U, 0b100101010U, 0b111111011U}) {
    words.push_back(first);
    words.resize(words.size() + 31);
  }
  words.push_back(0x00030000);
  const auto expected = std::as_bytes(std::span(words));
  on_each_device([&](const Device& device) {
    CHECK(std::ranges::equal(save_column(device.stream(), column.pack(device, {.bits = 2})), expected));
    CHECK(unpacked(device, load_column(device.stream(), expected)) == column);
    CHECK(unpacked(device, view_column(device.stream(), expected)) == column);
    CHECK(unpacked(device, load_column(device.stream(), expected, 0)) == column);
  });
}

TEST_CASE("a damaged column is refused, or at worst gives other values") {
  on_each_device([](const Device& device) {
    std::mt19937_64 random(4);
    const Stream& stream = device.stream();
    const HostColumn column = random_column(random, ValueType::f64, Spread::few_values, 300, true);
    const std::vector<std::byte> good = save_column(stream, column.pack(device, {.device_budget = 0}));
    const auto load_with = [&](std::size_t place, int value) {
      std::vector<std::byte> bytes = good;
      bytes.at(place) = static_cast<std::byte>(value);
      return load_column(stream, bytes);
    };
    check_error([&] { load_column(stream, std::span(good).first(10)); }, {"10 bytes", "header"});
    check_error([&] { load_column(stream, std::span(good).first(good.size() - 1)); }, {"calls for"});
    check_error([&] { load_with(0, 'X'); }, {"SNBP"});
    check_error([&] { load_with(4, 2); }, {"version 2", "later Sennit"});
    check_error([&] { load_with(15, 0xFF); }, {"row count"});
    check_error([&] { load_with(16, 10); }, {"type is 10"});
    check_error([&] { load_with(16, 0); }, {"highest key"});
    check_error([&] { load_with(18, 65); }, {"bit count is 65"});
    check_error([&] { load_with(31, 0xFF); }, {"segment 0 is out of order"});

    std::vector<std::byte> noisy = good;
    std::generate(noisy.end() - 4 * 128 - 4, noisy.end(), [&] { return static_cast<std::byte>(random()); });
    const PackedColumn damaged = load_column(stream, noisy);
    CHECK(unpacked(device, damaged).rows() == 300);
    CHECK(Query(stream, {damaged}, ColumnAt{0} != 3).count() <= 300);
  });
}

TEST_CASE("pack names what is wrong with its arguments") {
  const Device& device = devices().front();
  const Buffer<i32> values(device, std::vector<i32>(100));
  check_error([&] { pack(device.stream(), values, {.bits = -1}); }, {"bits is -1"});
  check_error(
      [&] {
        pack(device.stream(), {ValueType::i32, values.as<u8>(), Buffer<u32>(device, 3)});
      },
      {"3 words", "need 4"});
}

TEST_CASE("text compares through its sorted dictionary") {
  const std::vector<std::optional<std::string_view>> texts{"pear", std::nullopt, "apple", "",
                                                           "fig",  "pear",       "étrog"};
  const TextDictionary dictionary(texts);
  CHECK(dictionary.sorted() == std::vector<std::string>{"", "apple", "fig", "pear", "étrog"});
  on_each_device([&](const Device& device) {
    const PackedColumn column = dictionary.pack(device.stream(), texts);
    const auto rows = [&](const Predicate& predicate) {
      return Query(device.stream(), {column}, predicate).rows().read();
    };
    CHECK(rows(ColumnAt{0} == dictionary.constant("pear")) == std::vector<i64>{0, 5});
    CHECK(rows(ColumnAt{0} < dictionary.constant("grape")) == std::vector<i64>{2, 3, 4});
    CHECK(rows(ColumnAt{0} != dictionary.constant("grape")) == std::vector<i64>{0, 2, 3, 4, 5, 6});
    check_error([&] { TextDictionary(std::span(texts).first(2)).pack(device.stream(), texts); }, {"row 2"});
  });
}
