// Vectors, 16-bit floats, structs and views.

#include <cmath>
#include <numeric>
#include <random>

#include "sennit/sennit.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

using namespace sennit;
using test::check_error;
using test::on_each_device;

struct Tag {
  u8 kind;
  bool alive;
  friend bool operator==(const Tag&, const Tag&) = default;
};
SENNIT_STRUCT(Tag, kind, alive);

struct Particle {
  Tag tag;
  double mass;
  float3 position;
  i16 charge;
  float4 velocity;
  friend bool operator==(const Particle&, const Particle&) = default;
};
SENNIT_STRUCT(Particle, tag, mass, position, charge, velocity);

// As in the CUDA C++ Programming Guide's table of alignments.
template <class T>
constexpr bool is_laid_out(std::size_t size, std::size_t alignment) {
  return sizeof(T) == size && alignof(T) == alignment;
}
static_assert(is_laid_out<char2>(2, 2) && is_laid_out<uchar3>(3, 1) && is_laid_out<uchar4>(4, 4) &&
              is_laid_out<short4>(8, 8));
static_assert(is_laid_out<float2>(8, 8) && is_laid_out<float3>(12, 4) && is_laid_out<int4>(16, 16) &&
              is_laid_out<uint4>(16, 16));
static_assert(is_laid_out<double2>(16, 16) && is_laid_out<double3>(24, 8) && is_laid_out<double4>(32, 16));
static_assert(is_laid_out<half>(2, 2) && is_laid_out<bfloat16>(2, 2));
static_assert(2 * float3{1, 2, 3} - float3{1, 1, 1} / 2 == float3{1.5f, 3.5f, 5.5f});

namespace {

/// The value of a 16-bit float with this many bits of fraction, from the format's definition.
double decode(int bits, int fraction_bits) {
  const int top = (1 << (15 - fraction_bits)) - 1;
  const int exponent = bits >> fraction_bits & top;
  const int fraction = bits & ((1 << fraction_bits) - 1);
  double size = std::ldexp(exponent == 0 ? fraction : fraction + (1 << fraction_bits),
                           std::max(exponent, 1) - top / 2 - fraction_bits);
  if (exponent == top) size = fraction == 0 ? HUGE_VAL : NAN;
  return bits >= 0x8000 ? -size : size;
}

template <class Short>
void check_short_float(int fraction_bits) {
  // Every value; the midpoint to the next, which goes to the even one; and a float to each side of that.
  std::vector<float> values;
  std::vector<u16> nearest;
  for (int bits = 0; bits < 0x10000; ++bits) {
    const double value = decode(bits, fraction_bits);
    if (!std::isfinite(value)) continue;
    const double next = decode(bits + 1, fraction_bits);
    const auto middle = static_cast<float>(
        value + (std::isinf(next) ? value - decode(bits - 1, fraction_bits) : next - value) / 2);
    values.insert(values.end(), {static_cast<float>(value), std::nextafter(middle, 0.0f), middle,
                                 std::nextafter(middle, middle * HUGE_VALF)});
    for (const int expected : {bits, bits, bits + bits % 2, bits + 1}) nearest.push_back(expected);
  }
  std::vector<u16> on_host;
  std::vector<float> widened;
  for (std::size_t i = 0; i < values.size(); ++i) {
    on_host.push_back(Short(values[i]).bits);
    widened.push_back(static_cast<float>(decode(nearest[i], fraction_bits)));
  }
  CHECK(on_host == nearest);
  CHECK(std::isnan(static_cast<float>(Short(NAN))));

  const auto round_trip =
      for_each("round_trip", [](Val<i64> i, In<float> x, Out<Short> stored, Out<float> back) {
        const Val<Short> value = cast<Short>(x[i]);
        stored[i] = value;
        back[i] = cast<float>(value);
      });
  on_each_device([&](const Device& device) {
    const Buffer<Short> stored(device, std::ssize(values));
    const Buffer<float> back(device, std::ssize(values));
    device.launch(round_trip, stored.size(), Buffer(device, values), stored, back);
    CHECK(stored.template as<u16>().read() == nearest);
    CHECK(back.read() == widened);
  });
}

}  // namespace

TEST_CASE("16-bit floats round to nearest, ties to even") {
  check_short_float<half>(10);
  check_short_float<bfloat16>(7);
}

TEST_CASE_TEMPLATE("arithmetic on 16-bit floats is correctly rounded", Short, half, bfloat16) {
  constexpr int fraction_bits = std::is_same_v<Short, half> ? 10 : 7;
  constexpr int results = 6;
  const auto compute = for_each("short_arithmetic", [](Val<i64> i, In<Short> x, Out<Short> y) {
    const Val<Short> a = x[2 * i];
    const Val<Short> b = x[2 * i + 1];
    Var<Short> sum = a;
    sum += b;
    y.store_chunk(i, {sum, -a - b, a * b, a / b, sqrt(abs(a)), select(a < b, 3 * a, max(a, b))});
  });
  // A double holds these sums and products exactly, and its quotients and roots come nowhere near a tie.
  const auto nearest = [](double x) {
    const int last_digit = std::ilogb(x) - fraction_bits;
    return x == 0 ? 0 : static_cast<float>(std::ldexp(std::rint(std::ldexp(x, -last_digit)), last_digit));
  };
  std::mt19937 random(1);
  std::vector<Short> given;
  std::vector<float> expected;
  for (int i = 0; i < 500; ++i) {
    const auto draw = [&] {
      given.emplace_back(std::uniform_real_distribution(0.25f, 9.0f)(random) * (random() % 2 == 0 ? 1 : -1));
      return static_cast<double>(static_cast<float>(given.back()));
    };
    const double a = draw();
    const double b = draw();
    for (const double exact : {a + b, -a - b, a * b, a / b, std::sqrt(std::abs(a)), a < b ? 3 * a : a})
      expected.push_back(nearest(exact));
  }
  CHECK(static_cast<float>(given[0] * given[1]) == expected[2]);
  on_each_device([&](const Device& device) {
    const Buffer<Short> y(device, std::ssize(expected));
    device.launch(compute, y.size() / results, Buffer(device, given), y);
    std::vector<float> found;
    for (const Short value : y.read()) found.push_back(static_cast<float>(value));
    CHECK(found == expected);
  });
}

TEST_CASE("a constant that a half cannot hold is refused") {
  CHECK_THROWS_WITH(for_each("large", [](Val<i64> i, InOut<half> x) { x[i] *= 100000; }),
                    doctest::Contains("does not fit a 16-bit float"));
}

TEST_CASE("structs are elements, arguments, variables, and live in shared memory") {
  const auto push = kernel("push", GroupSize{16}, [](Group g, Val<Particle> kick, InOut<Particle> particles) {
    auto staged = g.shared<Particle>("staged", 16);
    auto own = g.per_item<Particle>();
    g.each([&](Val<i32> t) { staged[t] = particles[t]; });
    g.each([&](Val<i32> t) { own[0] = staged[15 - t]; });
    g.each([&](Val<i32> t) {
      Var<Particle> p = own[0];
      when(p.tag.alive, [&] {
        p.position += kick.position;
        p.velocity *= kick.velocity;
        p.tag = {kick.tag.kind, false};
      });
      p.mass += kick.mass;
      p.charge -= kick.charge;
      particles[t] = p;
    });
  });
  const Particle kick{{200, true}, 0.5, {1, 2, 3}, 7, {2, 2, 2, -1}};
  std::vector<Particle> before;
  std::vector<Particle> after(16);
  for (int i = 0; i < 16; ++i) {
    const auto x = static_cast<float>(i);
    Particle p = before.emplace_back(
        Particle{{static_cast<u8>(i), i % 3 == 0}, x, {x, 0, -x}, static_cast<i16>(-i), {1, x, 3, 4}});
    if (p.tag.alive)
      p = {{200, false}, p.mass, p.position + kick.position, p.charge, p.velocity * kick.velocity};
    p.mass += 0.5;
    p.charge -= 7;
    after[15 - i] = p;
  }
  on_each_device([&](const Device& device) {
    const Buffer particles(device, before);
    device.launch(push, 1, kick, particles);
    CHECK(particles.read() == after);
  });
}

TEST_CASE("grids cover views, windows and transposes") {
  constexpr int depth = 3;
  constexpr int height = 11;
  constexpr int width = 70;
  const auto number = for_each_3d("number", [](Val<i64> z, Val<i64> y, Val<i64> x, OutView<i32, 3> out) {
    out(z, y, x) = cast<i32>(10000 * z + 100 * y + x);
  });
  const auto add =
      for_each_2d("add", [](Val<i64> y, Val<i64> x, InView<i32, 2, Contiguous::none> from,
                            InOutView<i32, 2> to) { to(y, x) += from(y, x) + cast<i32>(from.extent(1)); });
  on_each_device([&](const Device& device) {
    const Buffer<i32> cube(device, depth * height * width);
    device.launch(number, {depth, height, width}, View<i32, 3>(cube, {depth, height, width}));
    const View<i32, 2> transposed(cube.slice(2 * height * width, height * width), {width, height},
                                  {1, width});
    const View<i32, 2> sheet(Buffer(device, std::vector<i32>(80 * 20)), {80, 20});
    device.launch(add, transposed.extents(), transposed, sheet.window({4, 5}, transposed.extents()));
    device.launch(add, {0, 5}, transposed, sheet);

    std::vector<i32> expected(80 * 20);
    for (int x = 0; x < width; ++x) {
      for (int y = 0; y < height; ++y) expected[(4 + x) * 20 + 5 + y] = 20000 + 100 * y + x + height;
    }
    CHECK(sheet.buffer().read() == expected);
    check_error([&] { device.launch(add, {1, 1}, sheet, transposed); }, {"strides 1, 70", "Contiguous"});
    check_error([&] { View<i32, 2>(cube, {100, 100}); }, {"100 x 100", "2310"});
    check_error([&] { sheet.window({70, 0}, {11, 1}); }, {"11 elements from 70", "80"});
  });
}
