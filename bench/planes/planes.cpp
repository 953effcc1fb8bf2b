// Queries of one packed int32 column, timed on the host's clock from making the query to having its answer.

#include <fmt/core.h>

#include <map>

#include "planes/columns.hpp"
#include "sennit/kernels/query.hpp"
#include "sennit/sennit.hpp"

namespace sennit::bench {
namespace {

/// 8 bits put the bounds about 1% of the rows apart. A CPU gets the default.
PackedColumn pack_column(const Column& column, i64 device_budget = no_budget) {
  const Device device = column.values.device();
  const int bits = device.traits().kind == Traits::Kind::gpu ? 8 : 0;
  return pack(device.stream(), column.values, {.bits = bits, .device_budget = device_budget});
}

/// The works on one column follow each other, and share one packing.
PackedColumn kept_packing(const Column& column) {
  static auto& last = *new std::map<std::string, std::map<std::string, PackedColumn>>;
  auto& kept = last[column.values.device().name()];
  if (!kept.contains(column.name)) {
    kept.clear();
    kept.emplace(column.name, pack_column(column));
  }
  return kept.at(column.name);
}

Query query_of(const Column& column, const PackedColumn& packed) {
  return {column.values.device().stream(), {packed}, ColumnAt{0}.between(column.low, column.high)};
}

Timed bounds(const Column& column) {
  const PackedColumn packed = kept_packing(column);
  const CountBounds found = query_of(column, packed).bounds();
  require(found.lower <= column.matches && column.matches <= found.upper);
  const auto share = [&](i64 count) {
    return static_cast<double>(count) / static_cast<double>(column.values.size());
  };
  fmt::print(stderr, "{}: {:.2f}% match, {:.2f}% in doubt, {:.2f} bits read a row\n", column.name,
             100 * share(column.matches), 100 * share(found.in_doubt()), 8 * share(found.bytes_read));
  return timed_on_host([=] { query_of(column, packed).bounds(); });
}

Timed count_in(const Column& column, const PackedColumn& packed) {
  return timed_on_host([=] { require(query_of(column, packed).count() == column.matches); });
}

Timed rows(const Column& column) {
  const Device device = column.values.device();
  const PackedColumn packed = kept_packing(column);
  const auto find_wrong = for_each(
      "find_wrong", [](Val<i64> i, In<i64> found, In<i32> values, Val<int2> range, Accum<u32> wrong) {
        const Val<i32> value = values[found[i]];
        when((value < range.x) | (value > range.y) | (found[i] <= found.load_or(i - 1, -1)),
             [&] { wrong.add(0, 1); });
      });
  const Buffer<i64> found = query_of(column, packed).rows();
  const Buffer wrong(device, std::vector{0U});
  device.launch(find_wrong, found.size(), found, column.values, int2{column.low, column.high}, wrong);
  require(wrong.read()[0] == 0);
  return timed_on_host([=] {
    require(query_of(column, packed).rows().size() == column.matches);
    device.synchronize();
  });
}

void enter_ours(const std::string& column, const std::string& work, Timed (*prepare)(const Column&)) {
  for (const char* device : device_names) enter(column, work, device, "", prepare);
}

[[maybe_unused]] const bool added = [] {
  for (const std::string name : column_names) {
    enter_ours(name, "bounds", bounds);
    enter_ours(name, "count", [](const Column& column) { return count_in(column, kept_packing(column)); });
    enter_ours(name, "rows", rows);
    enter_ours(name, "pack",
               [](const Column& column) { return timed_on_host([=] { pack_column(column); }); });
    if (name != "uniform") continue;
    enter(name, "host_count", "cuda", "",
          [](const Column& column) { return count_in(column, pack_column(column, 0)); });
  }
  return true;
}();

}  // namespace
}  // namespace sennit::bench
