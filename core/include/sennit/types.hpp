#pragma once

#include <cstddef>
#include <cstdint>

namespace sennit {

using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

/// Two to four scalars with CUDA's size and alignment, for host code and buffers alike.
template <class T, int N>
struct Vec;

template <class T>
struct alignas(2 * sizeof(T)) Vec<T, 2> {
  T x, y;
  friend bool operator==(const Vec&, const Vec&) = default;
};

template <class T>
struct Vec<T, 3> {
  T x, y, z;
  friend bool operator==(const Vec&, const Vec&) = default;
};

template <class T>
struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) Vec<T, 4> {
  T x, y, z, w;
  friend bool operator==(const Vec&, const Vec&) = default;
};

#define SENNIT_VECTOR_NAMES(name, T) \
  using name##2 = Vec<T, 2>;         \
  using name##3 = Vec<T, 3>;         \
  using name##4 = Vec<T, 4>;
SENNIT_VECTOR_NAMES(char, i8)
SENNIT_VECTOR_NAMES(uchar, u8)
SENNIT_VECTOR_NAMES(short, i16)
SENNIT_VECTOR_NAMES(ushort, u16)
SENNIT_VECTOR_NAMES(int, i32)
SENNIT_VECTOR_NAMES(uint, u32)
SENNIT_VECTOR_NAMES(long, i64)
SENNIT_VECTOR_NAMES(ulong, u64)
SENNIT_VECTOR_NAMES(float, float)
SENNIT_VECTOR_NAMES(double, double)
#undef SENNIT_VECTOR_NAMES

/// A place in the user's source. As a default argument, `Where::here()` is the place of the call.
struct Where {
  const char* file = "";
  int line = 0;

  static constexpr Where here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }
};

/// Who else may update a cell while an atomic operation does.
enum class Scope : u8 {
  device,  ///< Any item of the launch.
  group,   ///< Only items of the same group. On a CPU such an update costs no more than a plain one.
};

}  // namespace sennit
