#pragma once

#include <Kokkos_Core.hpp>
#include <cstring>
#include <numeric>

#include "kokkos/dispatch.hpp"

// What the generated file of exported kernels is written with.
namespace sennit::test {

using Space = Kokkos::DefaultExecutionSpace;

/// On a threaded host, teams of two exercise the barriers. Elsewhere the header chooses.
constexpr int team_size([[maybe_unused]] int items) {
#if defined(KOKKOS_ENABLE_DEFAULT_DEVICE_TYPE_OPENMP)
  return std::gcd(items, 2);
#else
  return 0;
#endif
}

template <class T>
Kokkos::View<T*, Space, Kokkos::MemoryUnmanaged> buffer(const ExportedArgument& given,
                                                        int scalars_per_element) {
  return Kokkos::View<T*, Space, Kokkos::MemoryUnmanaged>(static_cast<T*>(given.data),
                                                          given.value * scalars_per_element);
}

/// The buffer is followed by its extents and strides.
template <class T>
Kokkos::View<T**, Kokkos::LayoutStride, Space, Kokkos::MemoryUnmanaged> matrix(
    const ExportedArgument* given) {
  const Kokkos::LayoutStride layout(given[1].value, given[3].value, given[2].value, given[4].value);
  return Kokkos::View<T**, Kokkos::LayoutStride, Space, Kokkos::MemoryUnmanaged>(static_cast<T*>(given->data),
                                                                                 layout);
}

template <class T>
T scalar(const ExportedArgument& given) {
  T value{};
  std::memcpy(&value, &given.value, sizeof value);
  return value;
}

}  // namespace sennit::test
