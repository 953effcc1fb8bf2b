// Exact sums, against rational arithmetic.

#include <gmpxx.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <map>
#include <random>

#include "sennit/kernels/by_key.hpp"
#include "sums/quick_devices.hpp"
#include "support/errors.hpp"

using namespace sennit;
using test::on_each_device;
using test::on_each_quick_device;

namespace {

constexpr double infinity = HUGE_VAL;
constexpr double no_number = NAN;

/// The T nearest to `exact`, found by comparing neighbours.
template <class T = double>
T nearest(const mpq_class& exact) {
  using Limits = std::numeric_limits<T>;
  if (exact < 0) return -nearest<T>(-exact);
  auto below = static_cast<T>(exact >= Limits::max() ? Limits::max() : exact.get_d());
  if (below > exact) below = std::nextafter(below, T{0});
  const T above = std::nextafter(below, Limits::infinity());
  const mpq_class step = std::isinf(above) ? below - std::nextafter(below, T{0}) : above - below;
  const int side = cmp(exact, below + step / 2);
  const bool is_even = mpq_class(below / step / 2).get_den() == 1;
  return side < 0 || (side == 0 && is_even) ? below : above;
}

template <class T>
mpq_class rational_sum(const std::vector<T>& values) {
  mpq_class sum;
  for (const T value : values) sum += value;
  return sum;
}

bool is_same(double a, double b) {
  return std::bit_cast<u64>(a) == std::bit_cast<u64>(b) || (std::isnan(a) && std::isnan(b));
}

/// Full significands of both signs, with exponents from `low` up to `high`.
template <class T = double>
std::vector<T> random_values(std::mt19937_64& random, int count, int low, int high) {
  std::vector<T> values(count);
  for (T& value : values) {
    const auto significand = static_cast<double>(static_cast<i64>(random()));
    value = static_cast<T>(std::ldexp(significand, low - 63 + static_cast<int>(random() % (high - low))));
  }
  return values;
}

/// Adds the negative of all but a few values, so that the total is in bits that any rounding would lose.
template <class T>
void cancel(std::mt19937_64& random, std::vector<T>& values) {
  std::sort(values.begin(), values.end(), [](T a, T b) { return std::abs(a) < std::abs(b); });
  const std::size_t count = values.size();
  for (std::size_t i = 3; i < count; ++i) values.push_back(-values[i]);
  std::shuffle(values.begin(), values.end(), random);
}

template <class T>
struct Groups {
  std::vector<u32> keys;
  std::vector<T> values;

  void add(u32 key, const std::vector<T>& more) {
    keys.insert(keys.end(), more.size(), key);
    values.insert(values.end(), more.begin(), more.end());
  }
  ExactSumByKey<T> sums(const Device& device, i64 key_count) const {
    ExactSumByKey<T> result(device.stream(), key_count);
    result.add(Buffer(device, keys), Buffer(device, values));
    return result;
  }
};

/// Checks each list's sum, taken whole and as one key among the others.
template <class T>
void check_sums(const std::vector<std::pair<std::vector<T>, T>>& cases) {
  Groups<T> groups;
  for (u32 key = 0; key < cases.size(); ++key) groups.add(key, cases[key].first);
  const auto check = [&](const Device& device) {
    const std::vector<T> by_key = groups.sums(device, std::ssize(cases)).results().read();
    for (std::size_t key = 0; key < cases.size(); ++key) {
      const T whole = exact_sum(device.stream(), Buffer(device, cases[key].first));
      INFO("case ", key, ": ", whole, " and ", by_key[key], " for ", cases[key].second);
      CHECK(is_same(whole, cases[key].second));
      CHECK(is_same(by_key[key], cases[key].second));
    }
  };
  std::is_same_v<T, double> ? on_each_device(check) : on_each_quick_device(check);
}

}  // namespace

TEST_CASE("sums of doubles are rounded once, at every corner") {
  constexpr double tiny = DBL_TRUE_MIN;
  check_sums<double>({{{}, 0},
                      {{-2.5}, -2.5},
                      {{-0.0, -0.0}, 0},
                      {{1e16, 1, 1}, 10000000000000002.0},
                      {{1e300, 1e-300, -1e300}, 1e-300},
                      {{1, 0x1p-53}, 1},
                      {{1, 0x1p-53, tiny}, 1 + 0x1p-52},
                      {{1 + 0x1p-52, 0x1p-53}, 1 + 0x1p-51},
                      {{-1 - 0x1p-52, -0x1p-53, tiny}, -1 - 0x1p-52},
                      {{2, -0x1p-53}, 2},
                      {{tiny, tiny, tiny}, 3 * tiny},
                      {{DBL_MIN, -tiny}, DBL_MIN - tiny},
                      {{DBL_MAX, DBL_MAX, DBL_MAX, -DBL_MAX, -DBL_MAX}, DBL_MAX},
                      {{DBL_MAX, 0x1p970, -tiny}, DBL_MAX},
                      {{DBL_MAX, 0x1p970}, infinity},
                      {std::vector(20000, -DBL_MAX), -infinity},
                      {{1, infinity, -DBL_MAX, -DBL_MAX}, infinity},
                      {{-infinity, -infinity, 1}, -infinity},
                      {{infinity, -infinity}, no_number},
                      {{1, no_number, infinity}, no_number}});
}

TEST_CASE("sums of floats are not rounded twice") {
  check_sums<float>({{{1, 0x1p-24f, 0x1p-100f}, 1 + 0x1p-23f},
                     {{1, 0x1p-24f}, 1},
                     {{FLT_MAX, FLT_MAX, -FLT_MAX}, FLT_MAX},
                     {{FLT_MAX, FLT_MAX}, HUGE_VALF},
                     {{FLT_TRUE_MIN, 1e30f, FLT_TRUE_MIN, -1e30f}, 2 * FLT_TRUE_MIN},
                     {{NAN, 1}, NAN}});
}

TEST_CASE_TEMPLATE("random sums are the nearest to the truth, with and without cancellation", T, float,
                   double) {
  constexpr int top = std::numeric_limits<T>::max_exponent - 1;
  std::mt19937_64 random(1);
  std::vector<std::pair<std::vector<T>, T>> cases;
  for (const auto& [low, high] :
       {std::pair{0, 1}, {-20, 20}, {-top - 20, -top + 9}, {top - 9, top}, {-top, top}}) {
    for (const int count : {5, 100, 9001}) {
      std::vector<T> values = random_values<T>(random, count, low, high);
      cases.emplace_back(values, nearest<T>(rational_sum(values)));
      cancel(random, values);
      cases.emplace_back(values, nearest<T>(rational_sum(values)));
    }
  }
  check_sums(cases);
}

TEST_CASE("complex sums are exact in both parts") {
  using Complex = std::complex<double>;
  std::mt19937_64 random(2);
  std::vector<double> real = random_values(random, 4500, -200, 200);
  cancel(random, real);
  const std::vector<double> imag = random_values(random, static_cast<int>(real.size()), -9, 9);
  std::vector<Complex> values;
  for (std::size_t i = 0; i < real.size(); ++i) values.emplace_back(real[i], imag[i]);
  const Complex expected(nearest(rational_sum(real)), nearest(rational_sum(imag)));
  const Complex seventh(nearest(rational_sum(real) / 7), nearest(rational_sum(imag) / 7));
  Groups<Complex> groups;
  groups.add(1, values);
  groups.add(0, {{infinity, 2}, {1, 3}});
  groups.add(1u << 31, {{5, 5}});
  on_each_quick_device([&](const Device& device) {
    CHECK(exact_sum(device.stream(), Buffer(device, values)) == expected);
    const auto sums = groups.sums(device, 2);
    CHECK(sums.results().read() == std::vector<Complex>{{infinity, 5}, expected});
    CHECK(sums.divided_by(Buffer(device, std::vector<u64>{2, 7})).read() ==
          std::vector<Complex>{{infinity, 2.5}, seventh});
    const std::vector<std::complex<float>> floats{{1e9f, 1}, {1, 2}, {-1e9f, 4}};
    CHECK(exact_sum(device.stream(), Buffer(device, floats)) == std::complex<float>(1, 7));
  });
}

TEST_CASE_TEMPLATE("integer sums do not wrap", T, i8, u32, i64, u64) {
  using Limits = std::numeric_limits<T>;
  std::mt19937_64 random(3);
  std::vector<T> mixed(20011);
  for (T& value : mixed) value = static_cast<T>(static_cast<T>(random()) >> random() % Limits::digits);
  const std::vector<std::vector<T>> lists{std::vector(9000, Limits::max()), std::vector(9000, Limits::min()),
                                          mixed};
  Groups<T> groups;
  for (u32 key = 0; key < lists.size(); ++key) groups.add(key, lists[key]);
  on_each_quick_device([&](const Device& device) {
    const auto sums = groups.sums(device, 3);
    for (std::size_t key = 0; key < lists.size(); ++key) {
      i128 expected = 0;
      for (const T value : lists[key]) expected += value;
      CHECK((exact_sum(device.stream(), Buffer(device, lists[key])) == expected));
      CHECK((sums.results().read()[key] == expected));
      CHECK(sums.as_doubles().read()[key] == nearest(rational_sum(lists[key])));
    }
  });
}

TEST_CASE("quotients are rounded once") {
  std::mt19937_64 random(4);
  Groups<double> groups;
  std::vector<u64> divisors;
  std::vector<double> expected;
  const auto add = [&](const std::vector<double>& values, u64 divisor) {
    groups.add(static_cast<u32>(divisors.size()), values);
    divisors.push_back(divisor);
    expected.push_back(divisor == 0 ? no_number : nearest(rational_sum(values) / divisor));
  };
  add({DBL_MAX, DBL_MAX, DBL_MAX}, 3);
  add({3, 0x3p-53}, 3);
  add({3, 0x3p-53, 0x1p-900}, 3);
  add({DBL_TRUE_MIN}, 2);
  add({-3 * DBL_TRUE_MIN}, 2);
  add({-DBL_TRUE_MIN}, ~u64{0});
  add({}, 5);
  add({1}, 0);
  for (int i = 0; i < 500; ++i) {
    const int low = static_cast<int>(random() % 2000) - 1080;
    add(random_values(random, 4, low, low + 100), (random() >> i % 64) + 1);
  }
  on_each_device([&](const Device& device) {
    const auto found = groups.sums(device, std::ssize(divisors)).divided_by(Buffer(device, divisors)).read();
    CHECK(std::equal(found.begin(), found.end(), expected.begin(), expected.end(), is_same));
    ExactSum<double> whole(device.stream());
    whole.add(Buffer(device, std::vector{DBL_MAX, DBL_MAX}));
    CHECK(whole.divided_by(2) == DBL_MAX);
    test::check_error([&] { whole.divided_by(-1); }, {"divisor is -1"});
  });
}

TEST_CASE("sums by key are exact where several groups share the keys out") {
  constexpr u32 key_count = 25013;
  std::mt19937_64 random(6);
  Groups<double> rows{.values = random_values(random, 150001, -20, 20)};
  std::vector<mpq_class> truth(key_count + 1);
  for (const double value : rows.values) truth[rows.keys.emplace_back(random() % (key_count + 1))] += value;
  std::vector<double> expected(key_count);
  for (u32 key = 0; key < key_count; ++key) expected[key] = truth[key] == 0 ? 0 : nearest(truth[key]);
  on_each_device(
      [&](const Device& device) { CHECK(rows.sums(device, key_count).results().read() == expected); });
}

TEST_CASE("sums by key are exact where a GPU reads the rows once for each half of the keys") {
  constexpr u32 key_count = 1 << 20;
  std::mt19937_64 random(7);
  Groups<double> rows{.values = random_values(random, 30001, -20, 20)};
  std::map<u32, mpq_class> truth;
  for (const double value : rows.values) {  // around the middle, and past the end
    const u32 key =
        random() % 2 == 0 ? key_count / 2 - 10000 + random() % 20000 : key_count - random() % 9000;
    truth[rows.keys.emplace_back(key)] += value;
  }
  truth.erase(key_count);
  on_each_device([&](const Device& device) {
    if (device.is_simulated()) return;
    const std::vector<double> found = rows.sums(device, key_count).results().read();
    CHECK(std::ranges::count(found, 0.0) == key_count - truth.size());
    CHECK(std::ranges::all_of(
        truth, [&](const auto& entry) { return found[entry.first] == nearest(entry.second); }));
  });
}

TEST_CASE("sums by many keys are exact where some stretches of rows have hot keys, and others none") {
  constexpr u32 key_count = 1 << 20, stretch = 1 << 15;
  std::mt19937_64 random(8);
  std::vector<u32> keys;
  std::vector<i64> values;
  std::vector<i128> expected(key_count);
  for (u32 row = 0; row < 4 * stretch; ++row) {
    const bool is_hot = row / stretch % 2 == 0 && random() % 32 != 0;
    keys.push_back(is_hot ? random() % 16 * (key_count / 16) : random() % key_count);
    expected[keys.back()] += values.emplace_back(static_cast<i64>(random()));
  }
  test::on_each_quick_device([&](const Device& device) {
    ExactSumByKey<i64> sums(device.stream(), key_count);
    sums.add(Buffer(device, keys), Buffer(device, values));
    CHECK((sums.results().read() == expected));
  });
}

TEST_CASE("sums by key take batches with new exponents and new keys, hot or not") {
  constexpr u32 key_count = 70000;
  std::mt19937_64 random(5);
  std::vector<Groups<double>> batches;
  std::vector<mpq_class> truth(key_count);
  for (const auto& [keys, low] : {std::pair{7u, 0}, {3000u, -300}, {key_count, 100}}) {
    Groups<double>& batch = batches.emplace_back();
    batch.values = random_values(random, 20000, low, low + 40);
    for (const double value : batch.values) {
      const u32 key = random() % 9 == 0 ? ~0u : static_cast<u32>(random() % keys >> random() % 16);
      batch.keys.push_back(key);
      if (key < key_count) truth[key] += value;
    }
  }
  std::vector<double> expected(key_count);
  for (u32 key = 0; key < key_count; ++key) expected[key] = truth[key] == 0 ? 0 : nearest(truth[key]);
  on_each_device([&](const Device& device) {
    auto sums = batches[0].sums(device, 7);
    sums.resize(3000);
    sums.add(Buffer(device, batches[1].keys), Buffer(device, batches[1].values));
    sums.merge(batches[2].sums(test::devices().front(), key_count));
    CHECK(sums.results().read() == expected);
    sums.resize(1);
    sums.resize(2);
    CHECK(sums.results().read() == std::vector{expected[0], 0.0});
    test::check_error([&] { sums.add(Buffer<u32>(device, 2), Buffer<double>(device, 3)); },
                      {"2 keys", "3 values"});
    test::check_error([&] { sums.resize(i64{1} << 31); }, {"2147483648", "KeyIndex"});
  });
}

TEST_CASE("exponents that a long column shows late are not lost, and cost little memory") {
  Groups<double> groups;
  groups.add(0, std::vector(300000, 0.1));
  groups.add(1, {1e300, 0.1, 1e-300, -1e300, -0.1});
  on_each_device([&](const Device& device) {
    const auto sums = groups.sums(device, 100);
    CHECK(sums.results().slice(0, 2).read() == std::vector{nearest(mpq_class(0.1) * 300000), 1e-300});
    CHECK(sums.bytes() == 100 * 80);
  });
}

TEST_CASE("saved sums merge under other keys, and lose nothing") {
  Groups<double> here, there;
  here.add(0, {1e300, 1});
  there.add(0, {0.1, 0.2});
  there.add(1, {-1e300, 0x1p-53, 1e-300});
  on_each_quick_device([&](const Device& device) {
    auto sums = here.sums(device, 1);
    const std::vector<std::byte> saved = there.sums(device, 2).save();
    sums.merge(saved, std::vector<u32>{2, 0});
    CHECK(sums.results().read() == std::vector{1 + 0x1p-52, 0.0, 0.1 + 0.2});
    test::check_error([&] { sums.merge(saved, std::vector<u32>{1, 1}); }, {"1 twice"});
    test::check_error([&] { sums.merge(std::span(saved).first(saved.size() - 8)); }, {"save()"});
    test::check_error([&] { ExactSum<i64>(device.stream()).merge(saved); }, {"save()"});
  });
}

TEST_CASE("merging carries, up to the most values that a sum can take") {
  const std::vector<double> values{0x1.fffffffffffffp13, -0x1.fffffffffffffp-51};
  on_each_quick_device([&](const Device& device) {
    Groups<double> groups;
    groups.add(0, values);
    auto by_key = groups.sums(device, 1);
    ExactSum<i64> integers(device.stream());
    integers.add(Buffer(device, std::vector{INT64_MIN + 1, i64{-1}}));
    for (int i = 0; i < 61; ++i) {
      by_key.merge(by_key);
      integers.merge(integers);
    }
    CHECK(by_key.results().read()[0] == nearest(rational_sum(values) * 0x1p61));
    CHECK((integers.total() == -(i128{1} << 124)));
    test::check_error([&] { integers.merge(integers); }, {"exact sum", "more than"});
  });
}
