// Sorts and the top k against std::stable_sort.

#include "sennit/kernels/sort.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "support/devices.hpp"
#include "support/errors.hpp"

namespace sennit {
namespace {

/// Any bits, which for floats include NaNs; half of them repeat a few, with both zeros and both infinities.
template <class T>
std::vector<T> keys_to_sort(int count) {
  using Bits = ordering::Key<T>;
  constexpr u64 top = detail::radix::top_bit<T>, infinite = detail::radix::infinity_of<T>;
  const std::array<u64, 7> repeated{0, top, infinite, top | infinite, top - 1, ~u64{0}, 1};
  std::mt19937_64 random(count);
  std::vector<T> keys(count);
  for (T& key : keys)
    key = std::bit_cast<T>(static_cast<Bits>(random() % 2 == 0 ? random() : repeated[random() % 7]));
  return keys;
}

template <class T>
std::vector<i64> stable_order(const std::vector<T>& keys, SortOrder order) {
  const auto is_below = [&](i64 first, i64 second) {
    if constexpr (std::is_integral_v<T>) {
      return keys[first] < keys[second];
    } else {
      using Real = std::conditional_t<sizeof(T) == 8, double, float>;
      const auto a = static_cast<Real>(keys[first]), b = static_cast<Real>(keys[second]);
      return a < b || (std::isnan(b) && !std::isnan(a));
    }
  };
  std::vector<i64> rows(keys.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::stable_sort(rows.begin(), rows.end(), [&](i64 a, i64 b) {
    return order == SortOrder::ascending ? is_below(a, b) : is_below(b, a);
  });
  return rows;
}

template <class T>
bool has_bits_of(const Buffer<T>& found, const std::vector<T>& keys, const std::vector<i64>& rows) {
  using Bits = ordering::Key<T>;
  return std::ranges::equal(found.read(), rows, [&](T key, i64 row) {
    return std::bit_cast<Bits>(key) == std::bit_cast<Bits>(keys[row]);
  });
}

/// `sort_pairs(keys, values, order)` sorts by key.
template <class T, class Sort>
void check_pairs(const Device& device, int count, const Sort& sort_pairs) {
  INFO(count, " keys of ", sizeof(T), " bytes");
  const std::vector<T> keys = keys_to_sort<T>(count);
  std::vector<i64> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (const SortOrder order : {SortOrder::ascending, SortOrder::descending}) {
    const Buffer sorted(device, keys);
    const Buffer rows(device, numbers);
    sort_pairs(sorted, rows, order);
    const std::vector<i64> expected = stable_order(keys, order);
    CHECK(rows.read() == expected);
    CHECK(has_bits_of(sorted, keys, expected));
  }
}

template <class T>
void check_pairs(const Device& device, int count) {
  check_pairs<T>(device, count, [&](const Buffer<T>& keys, const Buffer<i64>& rows, SortOrder order) {
    sort_by_key(device.stream(), keys, rows, order);
  });
}

template <class T>
void check_top(const Device& device, const std::vector<T>& keys) {
  const Buffer on_device(device, keys);
  for (const SortOrder order : {SortOrder::ascending, SortOrder::descending}) {
    const std::vector<i64> all = stable_order(keys, order);
    for (const i64 k : {i64{0}, i64{1}, std::ssize(keys) / 3, std::ssize(keys) + 1}) {
      INFO("the first ", k, " of ", keys.size());
      const std::vector<i64> expected(all.begin(), all.begin() + std::min(k, std::ssize(all)));
      const TopK<T> top = top_k(device.stream(), on_device, k, order);
      CHECK(top.rows.read() == expected);
      CHECK(has_bits_of(top.keys, keys, expected));
    }
  }
}

TEST_CASE("sorts are stable, for each kind of key and in both orders") {
  test::on_each_device([](const Device& device) {
    const int many = device.is_simulated() ? 700 : 70'001;
    for (const int count : {0, 1, 2, many}) check_pairs<float>(device, count);
    check_pairs<i8>(device, many);
    check_pairs<u8>(device, many);
    check_pairs<half>(device, many);
    check_pairs<i64>(device, many);

    const std::vector<double> keys = keys_to_sort<double>(many);
    const Buffer alone(device, keys);
    sort(device.stream(), alone);
    CHECK(has_bits_of(alone, keys, stable_order(keys, SortOrder::ascending)));
    test::check_error([&] { sort_by_key(device.stream(), Buffer<float>(device, 3), Buffer<i64>(device, 2)); },
                      {"sort_by_key", "values"});
  });
}

/// With the layout of a GPU, in small.
void check_tiled_sorts(const Device& device, detail::radix::Ranking ranking, bool is_chained) {
  using namespace detail::radix;
  const Sorter<i16, i64> sorter(
      Layout{.ranking = ranking, .items = 96, .rows = 2, .max_groups = 2, .is_chained = is_chained});
  for (const int count : {31, 192, 193, 1000}) {
    check_pairs<i16>(device, count, [&](const Buffer<i16>& keys, const Buffer<i64>& rows, SortOrder order) {
      sorter(device.stream(), keys.as<u16>(), rows, flip_for<i16>(order == SortOrder::descending));
    });
  }
}

TEST_CASE("a GPU's sorts are right on every device, around the ends of tiles and spans") {
  test::on_each_device([](const Device& device) {
    check_tiled_sorts(device, detail::radix::Ranking::by_atomics, false);
    // A simulated GPU may end a loop that waits for long.
    if (!device.is_simulated()) check_tiled_sorts(device, detail::radix::Ranking::by_ballots, true);
  });
}

TEST_CASE("a sort is stable even if groups start, and atomics are served, in a random order") {
  const Device device = Device::open("check");
  const CheckOptions usual = check_options(device);
  set_check_options(device, {.seed = 7});
  for (const bool is_chained : {false, true})
    check_tiled_sorts(device, detail::radix::Ranking::by_atomics, is_chained);
  using namespace detail::radix;
  const Sorter<u64, u64> in_turns(Layout{
      .ranking = Ranking::by_atomics, .items = 32, .rows = 2, .is_chained = true, .takes_turns = true});
  check_pairs<u64>(device, 150, [&](const Buffer<u64>& keys, const Buffer<i64>& rows, SortOrder order) {
    in_turns(device.stream(), keys, rows.as<u64>(), flip_for<u64>(order == SortOrder::descending));
  });
  set_check_options(device, usual);
}

TEST_CASE("the top k are the start of a stable sort") {
  test::on_each_device([](const Device& device) {
    const int many = device.is_simulated() ? 300 : 70'001;
    check_top(device, keys_to_sort<float>(many));
    check_top(device, std::vector<float>(100, 2.5f));
    check_top(device, std::vector<float>());
    test::check_error([&] { top_k(device.stream(), Buffer<float>(device, 3), -1); }, {"top_k: k is -1"});
  });
}

}  // namespace
}  // namespace sennit
