// Local arrays and constant tables.

#include <algorithm>
#include <numeric>
#include <random>

#include "language/agreement.hpp"
#include "support/errors.hpp"

using namespace sennit;

struct TableEntry {
  u8 tag;
  double weight;
  bool is_set;
};
SENNIT_STRUCT(TableEntry, tag, weight, is_set);

namespace {

constexpr int row_length = 6;

/// An insertion sort of the row's positive values, which go to its front.
void sort_positives(const InOut<i32>& x, const Val<i64>& row) {
  const LocalArray<i32> sorted(row_length, 0);
  Var<i32> count;
  loop(0, row_length, [&](Val<i32> k) {
    const Val<i32> value = x[row * row_length + k];
    continue_if(value <= 0);
    Var<i32> place = count++;
    loop([&] {
      break_if(place == 0);
      break_if(sorted[place - 1] <= value);
      sorted[place] = sorted[place - 1];
      place--;
    });
    sorted[place] = value;
  });
  for (int k = 0; k < row_length; ++k) x[row * row_length + k] = sorted[k];
}

}  // namespace

TEST_CASE("each index has its own local array, in a for_each and in a phase") {
  constexpr int rows = 1100;
  std::mt19937 random(1);
  std::vector<i32> values(rows * row_length);
  for (i32& value : values) value = static_cast<i32>(random() % 100) - 30;
  std::vector<i32> expected = values;
  for (auto row = expected.begin(); row != expected.end(); row += row_length) {
    const auto end = std::remove_if(row, row + row_length, [](i32 value) { return value <= 0; });
    std::sort(row, end);
    std::fill(end, row + row_length, 0);
  }
  test::check_result(for_each("sort", [](Val<i64> i, InOut<i32> x) { sort_positives(x, i); }), rows, values,
                     expected);
  const auto grouped = kernel("sort", GroupSize{48}, [](Group g, InOut<i32> x) {
    for (const int first : {0, 55})
      g.each(55, [&](Val<i32> t) { sort_positives(x, g.id() * 110 + first + t); });
  });
  test::check_result(grouped, rows / 110, values, expected);
}

TEST_CASE("a local array can have 4 KiB") {
  const auto largest = for_each("largest", [](Val<i64> i, InOut<i32> x) {
    const LocalArray<int2> pairs(512);
    loop(0, 512, [&](Val<i32> k) { pairs[k] = Val<int2>(k, cast<i32>(i)); });
    const Val<int2> found = pairs[x[i]];
    x[i] = found.x + found.y;
  });
  test::check_result(largest, 3, {511, 7, 0}, {511, 8, 2});
}

TEST_CASE("mistakes with a local array are found") {
  const Device device = Device::open("check");
  const Buffer x(device, std::vector<i32>(100));
  // An earlier item has written the element in the same lane.
  const auto stale = for_each("stale", [](Val<i64> i, InOut<i32> out, Val<i32> place) {
    const LocalArray<i32> own(2);
    when(i != 99, [&] { own[1] = 1; });
    out[i] = own[place];
  });
  test::check_error([&] { device.launch(stale, 100, x, 1); },
                    {"nothing has written element 1 of 'local'", "A local array"});
  test::check_error([&] { device.launch(stale, 100, x, 2); }, {"out of bounds: element 2 of 'local'"});
  test::check_error([] { kernel("k", GroupSize{4}, [](Group) { const LocalArray<i32> own(2); }); },
                    {"locals.cpp:" + std::to_string(__LINE__ - 1), "between phases"});
}

TEST_CASE("a constant table is indexed when the kernel runs") {
  const ConstantTable<TableEntry> entries{{1, 0.5, true}, {2, -0.25, false}};
  const i32 primes[] = {2, 3, 5, 7};
  const auto look_up = for_each("look_up", [&](Val<i64> i, InOut<i32> x) {
    const ConstantTable table(primes);
    const ConstantTable limits{-INFINITY, 2.0f};
    const Val<TableEntry> entry = entries[i % entries.size()];
    x[i] = table[i] * 1000 + table.array().load_or(x[i], 0) * 100 +
           select(entry.is_set, cast<i32>(entry.tag), 0) * 10 + cast<i32>(limits[i / 2] > 0);
  });
  CHECK(look_up.state().code.arrays.size() == 4);
  test::check_result(look_up, 4, {3, 4, -1, 0}, {2710, 3000, 5011, 7201});

  const auto trace_table = [](std::size_t size) {
    return for_each("k", [&](Val<i64> i, Out<i32> x) { x[i] = ConstantTable(std::vector<i32>(size))[i]; });
  };
  test::check_error([&] { trace_table(0); }, {"locals.cpp", "is empty"});
  test::check_error([&] { trace_table(1 << 14); }, {"65536 bytes of constant tables", "In buffer"});
  const Device device = Device::open("check");
  test::check_error([&] { device.launch(trace_table(2), 3, Buffer<i32>(device, 3)); },
                    {"out of bounds: element 2 of 'table'"});
}
