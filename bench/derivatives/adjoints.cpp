// What an adjoint costs. Its peer is the kernel itself, so a ratio of 0.25 means four times as long.
// peers.py adds JAX and Warp, and has the same work and sizes.

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <sennit/derivative.hpp>
#include <sennit/sennit.hpp>

#include "support/suite.hpp"

namespace sennit::bench {
namespace {

using Floats = Dual<Buffer<float>, Buffer<float>>;

Floats floats(const Device& device, i64 count) {
  static const auto waves = for_each("waves", [](Val<i64> i, Out<float> value, Out<float> shadow) {
    value[i] = sin(cast<float>(i * i % 10007));
    shadow[i] = 0;
  });
  Floats made(Buffer<float>(device, count), Buffer<float>(device, count));
  device.launch(waves, count, made.value, made.shadow);
  return made;
}

/// One core is timed by its own clock, which other programs do not disturb.
Timed timed(const Device& device, const std::function<void()>& launch) {
  if (!device.name().starts_with("serial")) return timed_on(device.stream(), launch);
  return [=] {
    const std::clock_t start = std::clock();
    launch();
    device.synchronize();
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  };
}

/// The last is the one that assigns, of the kernel with fast math.
enum class Pass : u8 { forward, adjoint, assigning, fast };

KernelOptions options_for(Pass pass) { return {.fast_math = pass == Pass::fast}; }

/// Prints evenly spaced floats of a gradient, for peers.py to compare.
template <class T>
void print_sample(const std::string& name, const Buffer<T>& shadow) {
  constexpr std::size_t samples = 1021;
  const std::vector<float> all = shadow.template as<float>().read();
  std::printf("gradient %s", name.c_str());
  for (std::size_t k = 0; k < samples; ++k) std::printf(" %.9g", all[k * all.size() / samples]);
  std::printf("\n");
}

void print_sample(const std::string& name, const View<float, 2>& shadow) {
  print_sample(name, shadow.buffer());
}

template <class Traced, class Count, class Argument>
Timed prepare(const Device& device, Pass pass, const Traced& forward, const Count& count, const Argument& x,
              const Argument& y, const Floats& results) {
  if (pass == Pass::forward) return timed(device, [=] { device.launch(forward, count, x.value, y.value); });
  const auto backward = adjoint(forward, {.assigns = pass != Pass::adjoint});
  if (pass == Pass::adjoint && std::getenv("SENNIT_PRINT_GRADIENTS") != nullptr) {
    device.stream().copy(results.value, results.shadow);
    device.launch(backward, count, x, y);
    print_sample(forward.name(), x.shadow);
  }
  return [=, run = timed(device, [=] { device.launch(backward, count, x, y); })] {
    device.stream().copy(results.value, results.shadow);  // the last run used it up
    return run();
  };
}

Timed elementwise(const Device& device, Pass pass, i64 count) {
  const auto swish = for_each(
      "elementwise", [](Val<i64> i, In<float> x, Out<float> y) { y[i] = x[i] / (1 + exp(-x[i])); },
      options_for(pass));
  const Floats y = floats(device, count);
  return prepare(device, pass, swish, count, floats(device, count), y, y);
}

/// With `Clamps`, the input has no border, and the adjoint also has the edges to put right.
template <bool Clamps>
Timed stencil(const Device& device, Pass pass, i64 count) {
  const auto laplace = for_each_2d(
      Clamps ? "clamped_stencil" : "stencil",
      [](Val<i64> y, Val<i64> x, InView<float, 2> u, OutView<float, 2> v) {
        const auto at = [&](int down, int right) {
          if (!Clamps) return u(y + (1 + down), x + (1 + right));
          return u(down == 0 ? y : clamp(y + down, 0, u.extent(0) - 1),
                   right == 0 ? x : clamp(x + right, 0, u.extent(1) - 1));
        };
        v(y, x) = at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1) - 4 * at(0, 0);
      },
      options_for(pass));
  const auto square = [](const Floats& flat, i64 side) {
    return Dual(View<float, 2>(flat.value, {side, side}), View<float, 2>(flat.shadow, {side, side}));
  };
  const auto side = static_cast<i64>(std::sqrt(count));
  const i64 wider = side + (Clamps ? 0 : 2);
  const Floats u = floats(device, wider * wider), v = floats(device, side * side);
  return prepare(device, pass, laplace, std::array{side, side}, square(u, wider), square(v, side), v);
}

Timed bodies(const Device& device, Pass pass, i64 pairs) {
  const auto forces = for_each(
      "bodies",
      [](Val<i64> i, In<float4> places, Out<float4> pulls) {
        const Val<float4> own = places[i];
        Var<float3> pull;
        loop(0, places.size(), [&](Val<i64> j) {
          const Val<float4> other = places[j];
          const Val<float3> apart{other.x - own.x, other.y - own.y, other.z - own.z};
          pull += apart * (other.w * pow(rsqrt(dot(apart, apart) + 0.01f), 3));
        });
        pulls[i] = Val<float4>{pull.x, pull.y, pull.z, 0};
      },
      options_for(pass));
  const auto count = static_cast<i64>(std::sqrt(pairs));
  const auto vectors = [](const Floats& flat) {
    return Dual(flat.value.as<float4>(), flat.shadow.as<float4>());
  };
  const Floats pulls = floats(device, 4 * count);
  return prepare(device, pass, forces, count, vectors(floats(device, 4 * count)), vectors(pulls), pulls);
}

/// The result does not depend on the maximum that is subtracted. JAX's softmax says so, and this can.
template <bool SaysSo>
Timed softmax(const Device& device, Pass pass, i64 count) {
  static constexpr int columns = 1024;
  const auto rows = kernel(
      SaysSo ? "softmax" : "plain_softmax", GroupSize{128},
      [](Group g, In<float> x, Out<float> y) {
        const auto values = g.per_item<float>(columns / g.size());
        const auto on_each = [&](const auto& body) {
          g.each([&](Val<i32> t) {
            for (int k = 0; k < columns / g.size(); ++k) body(k, g.id() * columns + k * g.size() + t);
          });
        };
        const auto own = g.per_item<float>();
        on_each([&](int k, Val<i64> at) {
          values[k] = x[at];
          own[0] = k == 0 ? Val<float>(values[k]) : max(own[0], values[k]);
        });
        const Val<float> largest = g.reduce(own, Maximum{});
        const Val<float> top = SaysSo ? without_derivative(largest) : largest;
        on_each([&](int k, Val<i64>) {
          values[k] = exp(values[k] - top);
          own[0] = k == 0 ? Val<float>(values[k]) : own[0] + values[k];
        });
        const Val<float> scale = 1 / g.reduce(own);
        on_each([&](int k, Val<i64> at) { y[at] = values[k] * scale; });
      },
      options_for(pass));
  const Floats y = floats(device, count);
  return prepare(device, pass, rows, count / columns, floats(device, count), y, y);
}

/// The same for rows of any length, which it reads three times.
Timed any_softmax(const Device& device, Pass pass, i64 count) {
  const auto rows = kernel(
      "any_softmax", GroupSize{256},
      [](Group g, In<float> x, Out<float> y) {
        const Val<i32> columns = cast<i32>(x.size() / g.count());
        const Val<i64> first = g.id() * columns;
        const auto own = g.per_item<float>();
        g.each([&](Val<i32>) { own[0] = -INFINITY; });
        g.each(columns, [&](Val<i32> c) { own[0] = max(own[0], x[first + c]); });
        const Val<float> top = without_derivative(g.reduce(own, Maximum{}));
        g.each([&](Val<i32>) { own[0] = 0; });
        g.each(columns, [&](Val<i32> c) { own[0] += exp(x[first + c] - top); });
        const Val<float> scale = 1 / g.reduce(own);
        g.each(columns, [&](Val<i32> c) { y[first + c] = exp(x[first + c] - top) * scale; });
      },
      options_for(pass));
  const Floats y = floats(device, count);
  return prepare(device, pass, rows, count / 1024, floats(device, count), y, y);
}

bool add_adjoints() {
  const std::array works{
      std::pair{"elementwise", &elementwise},       std::pair{"stencil", &stencil<false>},
      std::pair{"clamped_stencil", &stencil<true>}, std::pair{"bodies", &bodies},
      std::pair{"softmax", &softmax<true>},         std::pair{"plain_softmax", &softmax<false>},
      std::pair{"any_softmax", &any_softmax}};
  const std::array passes{std::pair{Pass::adjoint, ""}, std::pair{Pass::forward, "forward"},
                          std::pair{Pass::assigning, "assigning"}, std::pair{Pass::fast, "fast"}};
  for (const auto& [name, make] : works) {
    for (const std::string device : {"cuda", "cpu", "serial"}) {
      const i64 count = i64{1} << (!is_gpu(device) ? 24 : make == &bodies ? 32 : 26);
      for (const auto& [pass, peer] : passes) {
        add({.work = std::string("adjoint/") + name,
             .device = device,
             .peer = peer,
             .amount = static_cast<double>(count),
             .unit = "value",
             .prepare = [=, make = make, pass = pass] { return make(open_device(device), pass, count); }});
      }
    }
  }
  return true;
}

[[maybe_unused]] const bool added = add_adjoints();

}  // namespace
}  // namespace sennit::bench
