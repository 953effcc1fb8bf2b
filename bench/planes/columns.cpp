#include "planes/columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>

#include "sennit/kernels/reduce.hpp"
#include "sennit/sennit.hpp"

namespace sennit::bench {
namespace {

std::vector<i32> taxi_totals() {
  constexpr int total_field = 7;
  const char* folder = std::getenv("SENNIT_REFERENCE_DATA");
  std::ifstream file(fmt::format("{}/columns/taxis.csv", folder != nullptr ? folder : "."));
  std::string line;
  if (!std::getline(file, line)) throw DeviceUnavailable("SENNIT_REFERENCE_DATA has no columns/taxis.csv");
  std::vector<i32> cents;
  while (std::getline(file, line)) {
    std::istringstream fields(line);
    std::string field;
    for (int i = 0; i <= total_field; ++i) std::getline(fields, field, ',');
    cents.push_back(static_cast<i32>(std::lround(100 * std::stod(field))));
  }
  return cents;
}

Val<i32> value_at(const std::string& column, Val<i64> row, i64 rows, In<i32> totals) {
  const Val<u64> first = cast<u64>(row + 1) * 0x9E3779B97F4A7C15U;
  const Val<u64> second = (first ^ (first >> 30)) * 0xBF58476D1CE4E5B9U;
  const Val<u64> random = (second ^ (second >> 27)) * 0x94D049BB133111EBU;
  if (column == "uniform") return cast<i32>(random >> 32);
  if (column == "sorted") return cast<i32>(row * INT32_MAX / rows);
  if (column == "real") return totals[cast<i64>(random >> 32) * totals.size() >> 32];
  const Val<i32> size = cast<i32>(random >> 33 >> (cast<u32>(random >> 8 & 0xFFFF) % 31));
  return select((random >> 30 & 3) == 0, -size, size);
}

Column make_column(const Device& device, const std::string& name, i64 rows) {
  const Buffer totals(device, name == "real" ? taxi_totals() : std::vector<i32>(1));
  const auto generate = for_each("generate", [&](Val<i64> i, Val<i64> step, In<i32> drawn, Out<i32> values) {
    values[i] = value_at(name, i * step, rows, drawn);
  });
  const auto every = [&](i64 step) {
    Buffer<i32> values(device, rows / step);
    device.launch(generate, values.size(), step, totals, values);
    return values;
  };
  std::vector<i32> sample = every(rows >> 17).read();
  std::sort(sample.begin(), sample.end());
  Column column{name, every(1), sample[sample.size() * 87 / 100], sample[sample.size() * 88 / 100]};
  column.matches = transform_reduce(device.stream(), column.values, i64{0}, Plus{}, [&](Val<i32> value) {
    return cast<i64>((value >= column.low) & (value <= column.high));
  });
  return column;
}

}  // namespace

Column column_on(const std::string& device, const std::string& name) {
  static auto& last = *new std::map<std::string, Column>;  // never destroyed, like the devices
  if (last[device].name != name) {
    last[device] = {};
    last[device] = make_column(open_device(device), name, rows_on(device));
  }
  return last[device];
}

void enter(const std::string& column, const std::string& work, const std::string& device,
           const std::string& peer, const std::function<Timed(const Column&)>& prepare) {
  add({column + "/" + work, device, peer, static_cast<double>(rows_on(device)), "row",
       [=] { return prepare(column_on(device, column)); }});
}

}  // namespace sennit::bench
