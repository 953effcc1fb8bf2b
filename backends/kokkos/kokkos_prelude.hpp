#pragma once

#include <string_view>

namespace sennit::backend {

/// What every exported header starts with. Headers from different releases can meet in one program, so a
/// change here must also change the guard and the name of the inner namespace.
inline constexpr std::string_view kokkos_prelude = R"(#ifndef SENNIT_EXPORTED_V1
#define SENNIT_EXPORTED_V1

#include <Kokkos_Core.hpp>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace sennit_exported {
inline namespace v1 {

using i8 = std::int8_t; using i16 = std::int16_t; using i32 = std::int32_t; using i64 = std::int64_t;
using u8 = std::uint8_t; using u16 = std::uint16_t; using u32 = std::uint32_t; using u64 = std::uint64_t;
using f32 = float; using f64 = double;

// One array may be accessed as several types.
template <class T> struct __attribute__((may_alias)) Cell { T value; };
template <class T> KOKKOS_FORCEINLINE_FUNCTION T load(const T* from) { return reinterpret_cast<const Cell<T>*>(from)->value; }
template <class T, class V> KOKKOS_FORCEINLINE_FUNCTION void store(T* to, V value) { reinterpret_cast<Cell<T>*>(to)->value = value; }

template <class To, class From> KOKKOS_FORCEINLINE_FUNCTION To bits_as(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}
template <class T> KOKKOS_FORCEINLINE_FUNCTION T min_number(T a, T b) { return a < b || b != b || (a == b && std::signbit(a)) ? a : b; }
template <class T> KOKKOS_FORCEINLINE_FUNCTION T max_number(T a, T b) { return a > b || b != b || (a == b && std::signbit(b)) ? a : b; }

KOKKOS_FORCEINLINE_FUNCTION int count_ones(u64 bits) {
#ifdef __CUDA_ARCH__
  return __popcll(bits);
#else
  return __builtin_popcountll(bits);
#endif
}
KOKKOS_FORCEINLINE_FUNCTION int leading_zeros(u64 bits) {
#ifdef __CUDA_ARCH__
  return __clzll(bits);
#else
  return bits == 0 ? 64 : __builtin_clzll(bits);
#endif
}
KOKKOS_FORCEINLINE_FUNCTION u64 mul_high(u64 a, u64 b) {
  const u64 low = 0xffffffff;
  const u64 middle = (a >> 32) * (b & low) + ((a & low) * (b & low) >> 32);
  return (a >> 32) * (b >> 32) + (middle >> 32) + (((middle & low) + (a & low) * (b >> 32)) >> 32);
}
KOKKOS_FORCEINLINE_FUNCTION i64 mul_high(i64 a, i64 b) {
  return i64(mul_high(u64(a), u64(b)) - (a < 0 ? u64(b) : 0) - (b < 0 ? u64(a) : 0));
}

// A host thread plays all of a group's items; on a device each item is a thread.
template <class Space> constexpr int team_size(int asked, int items) {
  return asked > 0 ? asked : Kokkos::SpaceAccessibility<Space, Kokkos::HostSpace>::accessible ? 1 : items;
}

inline void require(bool holds, const char* kernel, const char* rule) {
  if (!holds) throw std::invalid_argument(std::string(kernel) + ": " + rule);
}

// The data of a View whose values are an element's scalars, or whole elements of a vector or struct.
template <class Space, class Scalar, int ElementBytes, class View> Scalar* data_of(const View& view) {
  using Value = typename View::value_type;
  static_assert(Kokkos::SpaceAccessibility<Space, typename View::memory_space>::accessible, "the space cannot reach this View");
  static_assert(std::is_const<Scalar>::value || !std::is_const<Value>::value, "the kernel writes to this View");
  static_assert(std::is_same<const Value, const Scalar>::value || (std::is_class<Value>::value && sizeof(Value) == ElementBytes),
                "this View holds another type than the kernel's parameter");
  return reinterpret_cast<Scalar*>(view.data());
}
template <int ElementBytes, class View> i64 elements_of(const View& view) {
  return view.span() * sizeof(typename View::value_type) / ElementBytes;
}

template <class Body, class Space> void run_teams(const char* label, const Space& space, i64 teams, Body body) {
  using Policy = typename Body::Policy;
  const int bytes = Body::shared_bytes + 16;
  body.level = bytes <= Policy::scratch_size_max(0) ? 0 : 1;
  Policy policy(space, int(teams), Body::threads);
  if (Body::shared_bytes > 0) policy.set_scratch_size(body.level, Kokkos::PerTeam(bytes));
  Kokkos::parallel_for(label, policy, body);
}

}  // namespace v1
}  // namespace sennit_exported
#endif
)";

}  // namespace sennit::backend
