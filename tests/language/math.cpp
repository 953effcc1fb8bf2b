// Conversions, and the cases that C leaves undefined.

#include <cfenv>
#include <cmath>

#include "sennit/sennit.hpp"
#include "support/devices.hpp"

using namespace sennit;
using test::on_each_device;

namespace {

/// The conversion that the processor itself makes in that rounding mode.
template <class To, class From>
To hardware_cast(From value, Rounding mode) {
  constexpr std::array modes{FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD};
  std::fesetround(modes[static_cast<int>(mode)]);
  const volatile From given = value;
  const volatile To result =
      std::is_integral_v<To> ? static_cast<To>(std::nearbyint(given)) : static_cast<To>(given);
  std::fesetround(FE_TONEAREST);
  return result;
}

constexpr std::array all_modes{Rounding::nearest, Rounding::toward_zero, Rounding::up, Rounding::down};

template <class To, class From>
void check_rounding(const std::vector<From>& values) {
  std::vector<To> expected;
  std::vector<To> on_host;
  for (const From value : values) {
    for (const Rounding mode : all_modes) {
      expected.push_back(hardware_cast<To>(value, mode));
      on_host.push_back(cast<To>(value, mode));
    }
  }
  CHECK(on_host == expected);
  const auto convert = for_each("convert", [](Val<i64> i, In<From> x, Out<To> y) {
    for (int k = 0; k < 4; ++k) y[4 * i + k] = cast<To>(x[i], all_modes[k]);
  });
  on_each_device([&](const Device& device) {
    const Buffer<To> found(device, std::ssize(expected));
    device.launch(convert, std::ssize(values), Buffer(device, values), found);
    CHECK(found.read() == expected);
  });
}

/// Collects values with the bits that they must have. Inputs come from memory, so that nothing is folded.
class Expectations {
public:
  Expectations(In<u64> zero, Out<u64> out, Val<i64> i) : zero_(zero[i]), out_(out), i_(i) {}

  template <class T>
  Val<T> operator()(T value) const {
    return bit_cast<T>(cast<Word<T>>(zero_) | std::bit_cast<Word<T>>(value));
  }
  template <class T>
  void expect(Val<T> found, std::type_identity_t<T> wanted, int line = __builtin_LINE()) {
    out_[std::ssize(list) * items + i_] = bit_cast<Word<T>>(found);
    list.emplace_back(std::bit_cast<Word<T>>(wanted), line);
  }

  /// Enough for whole vectors and a remainder.
  static constexpr int items = 67;
  std::vector<std::pair<u64, int>> list;

private:
  template <class T>
  using Word = std::conditional_t<sizeof(T) == 8, u64, std::conditional_t<sizeof(T) == 4, u32, u8>>;

  Val<u64> zero_;
  Out<u64> out_;
  Val<i64> i_;
};

void expect_edge_cases(Expectations& v) {
  v.expect(v(INT32_MAX) + v(1), INT32_MIN);
  v.expect(cast<i32>(v(INT32_MAX) + 1 < v(INT32_MAX)), 1);
  v.expect(v(u8{200}) * v(u8{2}), 144);
  v.expect(abs(v(INT64_MIN)), INT64_MIN);
  v.expect(cast<i32>(-cast<i16>(v(32768))), -32768);
  v.expect(v(7) / v(0), 0);
  v.expect(v(7) % v(0), 7);
  v.expect(v(-7) / v(2), -3);
  v.expect(v(INT32_MIN) / v(-1), INT32_MIN);
  v.expect(v(INT64_MIN) % v(i64{-1}), 0);
  v.expect(v(1u) << v(32), 0);
  v.expect(v(u8{1}) << v(256), 0);
  v.expect(v(-8) >> v(i64{1} << 40), -1);
  v.expect(v(8u) >> v(-1), 0);
  v.expect(cast<i32>(v(3e9f)), INT32_MAX);
  v.expect(cast<u8>(v(-1.5)), 0);
  v.expect(cast<u64>(v(1e30)), UINT64_MAX);
  v.expect(cast<i64>(v(NAN)), 0);
  v.expect(min(v(NAN), v(2.0f)), 2);
  v.expect(max(v(-2.0), v(double{NAN})), -2);
  v.expect(min(v(0.0f), v(-0.0f)), -0.0f);
  v.expect(max(v(0.0), v(-0.0)), 0.0);
  v.expect(max(v(-0.0f), v(0.0f)), 0.0f);
  v.expect(v(0x1.001p0f) * v(0x1.001p0f) - v(0x1.002p0f), 0);  // fused, this would be 2^-24
  v.expect(fma(v(0x1.001p0f), v(0x1.001p0f), -v(0x1.002p0f)), 0x1p-24f);
  v.expect(v(0x1p-126f) / v(8.0f), 0x1p-129f);
  v.expect(popcount(v(i8{-1})), 8);
  v.expect(leading_zeros(v(u8{3})), 6);
  v.expect(leading_zeros(v(u64{0})), 64);
  v.expect(trailing_zeros(v(40)), 3);
  v.expect(mul_high(v(-2), v(3)), -1);
  v.expect(mul_high(v(UINT64_MAX), v(UINT64_MAX)), UINT64_MAX - 1);
  v.expect(funnel_shift_left(v(0xab000000u), v(0x12345678u), v(40)), 0x345678ab);
  v.expect(funnel_shift_right(v(0x12345678u), v(0xabu), v(8)), 0xab123456);
  v.expect(funnel_shift_right(v(5u), v(9u), v(0)), 5);
  v.expect(cast<float>(cast<half>(v(1e9f), Rounding::toward_zero)), 65504);
  v.expect(cast<float>(cast<bfloat16>(v(-1.001f), Rounding::down)), -0x1.02p0f);
}

}  // namespace

TEST_CASE("conversions round as the processor does in each mode") {
  check_rounding<i32, float>({0.5f, 1.5f, 2.5f, -0.5f, -2.7f, 1e9f, 0.49999997f});
  check_rounding<float, double>(
      {0.1, -0.1, 1, 1e-50, -1e-50, 1e50, -1e50, 0x1.000001p0, 0x1.8p-149, HUGE_VAL});
  check_rounding<float, i64>({0, 16777217, -16777217, 16777219, INT64_MAX, INT64_MIN, INT64_MIN + 1});
}

TEST_CASE("nothing is left undefined") {
  std::vector<std::pair<u64, int>> expected;
  const auto edges = for_each("edges", [&](Val<i64> i, In<u64> zero, Out<u64> out) {
    Expectations expectations(zero, out, i);
    expect_edge_cases(expectations);
    expected = expectations.list;
  });
  on_each_device([&](const Device& device) {
    constexpr int items = Expectations::items;
    const Buffer<u64> out(device, std::ssize(expected) * items);
    device.launch(edges, items, Buffer(device, std::vector<u64>(items)), out);
    const std::vector<u64> found = out.read();
    for (std::size_t k = 0; k < expected.size(); ++k) {
      for (const int item : {0, items - 1})
        CHECK_MESSAGE(found[k * items + item] == expected[k].first, "line ", expected[k].second);
    }
  });
}

TEST_CASE("the host has the functions that <cmath> lacks") {
  CHECK(cast<i32>(3e9f) == INT32_MAX);
  CHECK(cast<u8>(NAN) == 0);
  CHECK(saturate(NAN) == 0);
  CHECK(rsqrt(0.25f) == 2);
  CHECK(mul_high(-2, 3) == -1);
  CHECK(popcount(i8{-1}) + leading_zeros(u8{3}) + trailing_zeros(40) == 17);
  CHECK(funnel_shift_left(0xab000000u, 0x12345678u, 40) == 0x345678ab);
}
