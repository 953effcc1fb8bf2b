// Counter-based random numbers.

#include "sennit/random.hpp"

#include <algorithm>
#include <cmath>

#include "sennit/sennit.hpp"
#include "support/devices.hpp"

using namespace sennit;

namespace {

constexpr int sample_count = 4096;

/// The samples of `draw(i)`, which must be the same on all devices.
template <class V, class Draw>
std::vector<detail::Component<V>> samples_of(const Draw& draw) {
  using T = detail::Component<V>;
  const auto fill = for_each("samples", [&](Val<i64> i, Out<V> out) { out[i] = draw(i); });
  std::vector<T> first;
  test::on_each_device([&](const Device& device) {
    if (!device.traits().has_double || !device.traits().has_exact_floats) return;
    const Buffer<T> values(device, sample_count);
    device.launch(fill, values.template as<V>().size(), values.template as<V>());
    if (first.empty()) first = values.read();
    CHECK(values.read() == first);
  });
  return first;
}

/// By the inequality of Dvoretzky, Kiefer and Wolfowitz, true samples fail this once in a million.
template <class T, class Cumulative>
void check_distribution(std::vector<T> samples, const Cumulative& cumulative) {
  const double count = sample_count;
  double neighbours = 0;  // the mean product of two uniform numbers about their mean has deviation 1 / 12
  for (std::size_t i = 1; i < samples.size(); ++i)
    neighbours += (cumulative(samples[i - 1]) - 0.5) * (cumulative(samples[i]) - 0.5) / count;
  CHECK(std::abs(neighbours) < 5 / (12 * std::sqrt(count)));

  std::ranges::sort(samples);
  double distance = 0;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const double expected = cumulative(samples[i]);
    distance = std::max({distance, expected - i / count, (i + 1) / count - expected});
  }
  CHECK(distance < std::sqrt(std::log(2e6) / (2 * count)));
}

}  // namespace

TEST_CASE("philox gives Random123's known answers") {
  const auto answers = for_each("answers", [](Val<i64> i, In<uint4> counters, In<uint2> keys,
                                              Out<uint4> out) { out[i] = philox(counters[i], keys[i]); });
  const auto drawn = for_each("drawn", [](Val<i64>, Val<u64> seed, Out<uint4> out, Out<float4> fractions) {
    out[0] = random_bits(seed, 0x0370734413198a2e, 0x85a308d3243f6a88);
    fractions[0] = random_uniform<float4>(0, 0);
  });
  const std::vector<uint4> expected{{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8},
                                    {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd},
                                    {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}};
  test::on_each_device([&](const Device& device) {
    const Buffer counters(
        device,
        std::vector<uint4>{{}, {~0U, ~0U, ~0U, ~0U}, {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}});
    const Buffer keys(device, std::vector<uint2>{{}, {~0U, ~0U}, {0xa4093822, 0x299f31d0}});
    const Buffer<uint4> out(device, 3);
    const Buffer<float4> fractions(device, 1);
    device.launch(answers, 3, counters, keys, out);
    CHECK(out.read() == expected);
    device.launch(drawn, 1, 0x299f31d0a4093822, out, fractions);
    CHECK(out.read()[0] == expected[2]);
    CHECK(fractions.read()[0] == float4{0x0.6627e8p0f, 0x0.e169c5p0f, 0x0.bc57acp0f, 0x0.9b00dbp0f});
  });
}

TEST_CASE("uniform random numbers are uniform, and the same on every device") {
  const auto identity = [](double x) { return x; };
  check_distribution(samples_of<float4>([](Val<i64> i) { return random_uniform<float4>(1, i); }), identity);
  check_distribution(samples_of<double>([](Val<i64> i) { return random_uniform<double>(2, 7, i); }),
                     identity);
}

TEST_CASE("normal random numbers are normal, and the same on every device") {
  const auto normal = [](double x) { return std::erfc(-x / std::sqrt(2.0)) / 2; };
  check_distribution(samples_of<float4>([](Val<i64> i) { return random_normal<float4>(3, i); }), normal);
  check_distribution(samples_of<double2>([](Val<i64> i) { return random_normal<double2>(i, 0); }), normal);
}
