// Lesson 9: the gradient of a long simulation, in little memory.
// It finds the ripples on a pond that come together, 90 time steps later, as a face.
// Given a file's name, it draws them there as a PGM image: at the start, half way, and at the end.

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <sennit/sennit.hpp>
#include <sennit/tape.hpp>
#include <vector>

using namespace sennit;

constexpr i64 side = 160;
constexpr i64 steps = 90;

int main(int argc, char** argv) {
  // The sine makes the wave nonlinear, so the adjoint needs the heights of every step.
  const auto kick = for_each_2d("kick", [](Val<i64> y, Val<i64> x, In<float> height, InOut<float> speed) {
    const auto at = [&](int down, int right) {
      return height[clamp(y + down, 0, side - 1) * side + clamp(x + right, 0, side - 1)];
    };
    speed[y * side + x] +=
        0.2f * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1) - 4 * at(0, 0)) - 0.002f * sin(at(0, 0));
  });
  const auto drift = for_each(
      "drift", [](Val<i64> i, InOut<float> x, Val<float> by, In<float> rate) { x[i] += by * rate[i]; });
  const auto compare =
      for_each_2d("compare", [](Val<i64> y, Val<i64> x, In<float> height, Accum<float> misfit) {
        const Val<float2> place{abs(cast<float>(x) - 79.5f), cast<float>(y) - 79.5f};
        const auto line = [](Val<float> distance) { return exp(-distance * distance / 8); };
        const Val<float> face = line(length(place) - 44) + line(length(place - Val<float2>{15, -13}) / 2) +
                                line(length(place) - 25) * clamp(place.y / 4 - 2, 0, 1);
        misfit.add(0, pow(height[y * side + x] - face, 2) / 2);
      });

  const Device device = Device::open();
  const auto zeros = [&](i64 count) { return Buffer(device, std::vector<float>(count)); };
  const Dual height(zeros(side * side), zeros(side * side));
  const Dual speed(zeros(side * side), zeros(side * side));
  const Dual misfit(zeros(1), Buffer(device, std::vector<float>{1}));
  const Buffer guess = zeros(side * side);

  const auto start = [&] {
    device.stream().copy(guess, height.value);
    for (const Buffer<float>& buffer : {speed.value, misfit.value, height.shadow, speed.shadow})
      buffer.fill(0);
  };
  const auto step = [&](Tape& tape, i64 n) {
    tape.launch(kick, {side, side}, height, speed);
    tape.launch(drift, side * side, height, 1.0f, speed);
    if (n == steps - 1) tape.launch(compare, {side, side}, height, misfit);
  };

  // One tape for all steps would take 9 MiB. This repeats steps from as many checkpoints as fit in 2 MiB.
  std::vector<float> misfits;
  for (int iteration = 0; iteration < 25; ++iteration) {
    start();
    reverse_steps(device.stream(), steps, MemoryLimit{2 << 20}, {height.value, speed.value, misfit.value},
                  step);
    device.launch(drift, side * side, guess, -1.0f, height.shadow);
    misfits.push_back(misfit.value.read()[0]);
  }
  std::printf("The misfit fell from %g to %g.\n", misfits.front(), misfits.back());

  if (argc > 1) {
    start();
    Tape tape(device.stream());
    std::vector<std::vector<float>> frames{guess.read()};
    for (i64 n = 0; n < steps; ++n) {
      step(tape, n);
      if ((n + 1) % (steps / 2) == 0) frames.push_back(height.value.read());
    }
    std::ofstream picture(argv[1]);
    picture << "P2 " << 3 * side << ' ' << side << " 255\n";
    for (i64 i = 0; i < 3 * side * side; ++i) {
      const float value = frames[i / side % 3][i / (3 * side) * side + i % side];
      picture << std::clamp(static_cast<int>(128 + 110 * value), 0, 255) << '\n';
    }
    if (!picture.flush()) return 1;
  }
  return misfits.back() < misfits.front() / 10 ? 0 : 1;
}
