#pragma once

#include "sennit/buffer.hpp"
#include "sennit/kernel.hpp"

// Shared by the small kernels that connect the commands to the library.
namespace sennit::app {

/// Launches `body` on `count` items. It is traced once for each device, so it must not capture anything.
template <class Body, class... Arguments>
void launch_each(const Stream& stream, std::string_view name, i64 count, Body body,
                 const Arguments&... arguments) {
  static_assert(std::is_empty_v<Body>);
  stream.launch(stream.device().cached("", [&] { return for_each(name, body); }), count, arguments...);
}

/// An empty bitmap stands for all ones.
inline Val<bool> is_set(In<u32> bitmap, Val<i64> row) {
  return (bitmap.load_or(row / 32, ~0U) >> cast<u32>(row % 32) & 1U) != 0U;
}

/// The last place in `sorted`, below `count`, whose value is not above `value`; or else 0.
template <class T>
Val<i32> place_among(In<T> sorted, Val<i32> count, Val<T> value) {
  Var<i32> place = 0;
  const Val<i32> steps = 32 - leading_zeros(count - 1);
  loop(0, steps, [&](Val<i32> step) {
    const Val<i32> next = min(place + (1 << (steps - 1 - step)), count - 1);
    place = select(sorted[next] <= value, next, place);
  });
  return place;
}

}  // namespace sennit::app
