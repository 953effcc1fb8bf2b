#pragma once

// What the stand-in for hiprtc puts before a kernel, so that it compiles for the CPU. It includes no header,
// which keeps that quick.

/// What the runtime gives a kernel.
struct Item {
  unsigned thread;
  unsigned block;
  void (*wait_for_block)();
  /// Waits for the wavefront, and gives the values of all its lanes. Those that are absent have 0.
  const unsigned* (*share_with_wavefront)(unsigned value);
};

/// What a module tells the runtime, under the name of its kernel.
struct Entry {
  void (*run)(const char* arguments);
  unsigned long argument_bytes;
  unsigned most_items;
  bool waits;
  const Item** current;
};

#ifdef WAVEFRONT
typedef unsigned long size_t;
static const Item* current;

#define __global__ [[gnu::visibility("hidden")]]
#define __device__
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(items)
#define __builtin_assume(truth) ((truth) ? void() : __builtin_trap())

struct Index {
  unsigned x;
};
#define threadIdx (Index{current->thread})
#define blockIdx (Index{current->block})

inline void __syncthreads() { current->wait_for_block(); }

inline unsigned __shfl(unsigned value, int lane, int width) {
  if (lane < 0 || lane >= width || width > WAVEFRONT) __builtin_trap();
  const unsigned first = current->thread % WAVEFRONT / width * width;
  return current->share_with_wavefront(value)[first + lane];
}

inline unsigned long long __ballot(int flag) {
  const unsigned* flags = current->share_with_wavefront(flag != 0);
  unsigned long long votes = 0;
  for (int lane = 0; lane < WAVEFRONT; ++lane) votes |= (unsigned long long)flags[lane] << lane;
  return votes;
}

// Matrix instructions, for blocks of 16 by 16 sums. A lane has one row of the left factor, and one column of
// the right one and of the sums. Its terms of the factors follow those of the lane 16 before, if `parts` is
// above 1.
struct Bfloat {
  unsigned short bits;
  operator float() const { return __builtin_bit_cast(float, (unsigned)bits << 16); }
};
template <class T, class Factor, class Sums>
Sums multiply_add(Factor a, Factor b, Sums sums, int parts, int row_step, int team_step) {
  constexpr int words = sizeof(Factor) / 4, terms = sizeof(Factor) / sizeof(T);
  T all[2][WAVEFRONT][terms];
  const Factor own[2] = {a, b};
  for (int i = 0; i < 2 * words; ++i) {
    unsigned word;
    __builtin_memcpy(&word, (const char*)own + 4 * i, 4);
    const unsigned* given = current->share_with_wavefront(word);
    for (int lane = 0; lane < WAVEFRONT; ++lane)
      __builtin_memcpy((char*)all[i / words][lane] + i % words * 4, &given[lane], 4);
  }
  const int column = current->thread % 16, team = current->thread % WAVEFRONT / 16;
  for (int i = 0; i < sizeof sums / sizeof sums[0]; ++i) {
    for (int k = 0; k < parts * terms; ++k) {
      const int first_lane = 16 * (parts > 1 ? k / terms : team);
      sums[i] += (double)all[0][first_lane + team * team_step + i * row_step][k % terms] *
                 (double)all[1][first_lane + column][k % terms];
    }
  }
  return sums;
}
#define __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, ...) multiply_add<_Float16>(a, b, c, 4, 1, 4)
#define __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a, b, c, ...) multiply_add<Bfloat>(a, b, c, 4, 1, 4)
#define __builtin_amdgcn_mfma_i32_16x16x16i8(a, b, c, ...) multiply_add<signed char>(a, b, c, 4, 1, 4)
#define __builtin_amdgcn_mfma_f32_16x16x4f32(a, b, c, ...) multiply_add<float>(a, b, c, 4, 1, 4)
#define __builtin_amdgcn_mfma_f64_16x16x4f64(a, b, c, ...) multiply_add<double>(a, b, c, 4, 4, 1)
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, c) multiply_add<_Float16>(a, b, c, 1, 2, 1)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(a, b, c) multiply_add<Bfloat>(a, b, c, 1, 2, 1)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(signed_a, a, signed_b, b, c, clamps) \
  multiply_add<signed char>(a, b, c, 1, 2, 1)

// One item runs at a time, so plain updates are atomic.
#define __HIP_MEMORY_SCOPE_AGENT 4
#define UPDATE(name, result)               \
  template <class T, class V>              \
  T name(T* cell, V given, int, int) {     \
    const T old = *cell, value = (T)given; \
    *cell = result;                        \
    return old;                            \
  }
// Clang knows the builtins' names on any target.
#define __hip_atomic_fetch_add fetch_add
#define __hip_atomic_fetch_min fetch_min
#define __hip_atomic_fetch_max fetch_max
#define __hip_atomic_fetch_and fetch_and
#define __hip_atomic_fetch_or fetch_or
#define __hip_atomic_fetch_xor fetch_xor
#define __hip_atomic_exchange exchange
#define __hip_atomic_store exchange
#define __hip_atomic_load(cell, order, scope) (*(cell))
UPDATE(fetch_add, old + value)
UPDATE(fetch_min, value < old ? value : old)
UPDATE(fetch_max, value > old ? value : old)
UPDATE(fetch_and, old& value)
UPDATE(fetch_or, old | value)
UPDATE(fetch_xor, old ^ value)
UPDATE(exchange, value)

template <class T, class E, class V>
T atomicCAS(T* cell, E expected, V value) {
  const T old = *cell;
  if (old == (T)expected) *cell = value;
  return old;
}

// An access through these traps unless it is aligned, as the compiler is told to check that.
#define VECTORS(name, T)                                     \
  struct alignas(2 * sizeof(T)) name##2 {                    \
    T x, y;                                                  \
  };                                                         \
  struct alignas(4 * sizeof(T)) name##4 {                    \
    T x, y, z, w;                                            \
  };                                                         \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTORS(char, signed char)
VECTORS(uchar, unsigned char)
VECTORS(short, short)
VECTORS(ushort, unsigned short)
VECTORS(int, int)
VECTORS(uint, unsigned)
VECTORS(longlong, long long)
VECTORS(ulonglong, unsigned long long)
VECTORS(float, float)
VECTORS(double, double)

#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))
#define __popc __builtin_popcount
#define __popcll __builtin_popcountll
#define signbit __builtin_signbit
inline int __clz(unsigned x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(unsigned long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}

/// Where each argument lies: in order, and aligned to its size.
template <class... Arguments>
struct Layout {
  constexpr Layout() {
    int i = 0;
    ((offsets[i++] = bytes = (bytes + sizeof(Arguments) - 1) & -sizeof(Arguments),
      bytes += sizeof(Arguments)),
     ...);
  }
  size_t offsets[sizeof...(Arguments)] = {};
  size_t bytes = 0;
};

template <auto Kernel, class... Arguments>
constexpr Entry entry_for(void (*)(Arguments...), unsigned most_items, bool waits) {
  struct Call {
    Call(Arguments... arguments) { Kernel(arguments...); }
  };
  const auto run = [](const char* packed) {
    constexpr Layout<Arguments...> layout;
    const size_t* offset = layout.offsets;
    Call{*(const Arguments*)(packed + *offset++)...};  // braces keep the order
  };
  return {run, Layout<Arguments...>().bytes, most_items, waits, &current};
}
#endif
