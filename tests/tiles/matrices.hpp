#pragma once

#include <cstdlib>
#include <random>

#include "sennit/kernels/matmul.hpp"
#include "sennit/sennit.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace sennit::test {

/// How many random cases each test has; SENNIT_TILE_CASES asks for more.
inline int tile_cases(int usual) {
  const char* wanted = std::getenv("SENNIT_TILE_CASES");
  return wanted != nullptr ? std::atoi(wanted) : usual;
}

class Dice {
public:
  explicit Dice(int seed) : engine_(seed) {}
  int from(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  int among(std::initializer_list<int> values) {
    return values.begin()[from(0, static_cast<int>(values.size()) - 1)];
  }
  double real() { return std::uniform_real_distribution(-1.0, 1.0)(engine_); }

private:
  std::mt19937 engine_;
};

template <class T>
T number_of(double value) {
  return static_cast<T>(static_cast<std::conditional_t<detail::ShortFloat<T>, float, double>>(value));
}

/// A batch of matrices on the host, with any strides. What lies between its elements is random too.
template <class T>
struct Matrices {
  /// Packed, and of small whole numbers, so that every order of adding their products is exact.
  Matrices(Dice& dice, const std::array<i64, 3>& sizes)
      : Matrices(dice, sizes, {sizes[1] * sizes[2], sizes[2], 1}, 0) {}
  Matrices(Dice& dice, const std::array<i64, 3>& sizes, const std::array<i64, 3>& steps, int first)
      : extents(sizes),
        strides(steps),
        offset(first),
        all(first + sizes[0] * steps[0] + sizes[1] * steps[1] + sizes[2] * steps[2] + 1) {
    for (T& value : all) value = number_of<T>(dice.from(-5, 5));
  }

  /// By rows or by columns; packed, padded to 16 elements, padded oddly, or with gaps.
  static Matrices in_any_layout(Dice& dice, const std::array<i64, 3>& sizes, bool may_repeat) {
    const int inner = dice.from(1, 2);
    const int kind = dice.from(0, 5);
    std::array<i64, 3> steps{};
    steps[inner] = kind == 5 ? 2 : 1;
    steps[3 - inner] =
        std::max<i64>(kind < 3 ? (sizes[inner] + 15) / 16 * 16 : sizes[inner] * steps[inner] + kind - 3, 1);
    steps[0] = may_repeat && dice.from(0, 3) == 0 ? 0 : steps[3 - inner] * std::max<i64>(sizes[3 - inner], 1);
    return {dice, sizes, steps, kind == 4 ? 1 : 0};
  }

  T& cell(i64 batch, i64 row, i64 column) {
    return all[offset + batch * strides[0] + row * strides[1] + column * strides[2]];
  }
  double operator()(i64 batch, i64 row, i64 column) { return cast<double>(cell(batch, row, column)); }
  /// Zero outside.
  double padded(i64 row, i64 column) {
    return row < 0 || column < 0 || row >= extents[1] || column >= extents[2] ? 0 : (*this)(0, row, column);
  }

  View<T, 3> on(const Device& device) {
    buffer = Buffer(device, all);
    return {buffer.slice(offset, buffer.size() - offset), extents, strides};
  }
  View<T, 2> first_on(const Device& device) {
    return {on(device).buffer(), {extents[1], extents[2]}, {strides[1], strides[2]}};
  }

  /// Sets each element here to `value(batch, row, column)`.
  void assign(const std::function<double(i64, i64, i64)>& value) {
    for (i64 i = 0; i < extents[0] * extents[1] * extents[2]; ++i) {
      const i64 batch = i / extents[2] / extents[1], row = i / extents[2] % extents[1],
                column = i % extents[2];
      cell(batch, row, column) = number_of<T>(value(batch, row, column));
    }
  }
  /// How many elements of the device's copy, or of its gaps, differ from those here.
  i64 differences() const {
    const std::vector<T> found = buffer.read();
    i64 count = 0;
    for (std::size_t i = 0; i < all.size(); ++i) count += found[i] == all[i] ? 0 : 1;
    return count;
  }

  std::array<i64, 3> extents;
  std::array<i64, 3> strides;
  int offset;
  std::vector<T> all;
  Buffer<T> buffer;
};

template <class T>
double exact_product(Matrices<T>& a, Matrices<T>& b, i64 batch, i64 row, i64 column) {
  double sum = 0;
  for (i64 k = 0; k < a.extents[2]; ++k) sum += a(batch, row, k) * b(batch, k, column);
  return sum;
}

template <class T>
bool can_hold(const Device& device) {
  return !std::is_same_v<T, double> || device.traits().has_double;
}

}  // namespace sennit::test
