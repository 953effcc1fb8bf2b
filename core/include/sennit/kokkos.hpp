#pragma once

#include <Kokkos_Core.hpp>

#include "sennit/error.hpp"
#include "sennit/native.hpp"
#include "sennit/view.hpp"

// With this header a launch takes a Kokkos::View, without a copy, wherever it takes a View or, if the
// Kokkos::View is contiguous, a Buffer. The device must be able to reach its memory space.
namespace sennit {

template <class Data, class... Properties>
struct detail::Adapter<Kokkos::View<Data, Properties...>> {
  using Given = Kokkos::View<Data, Properties...>;
  using Element = typename Given::non_const_value_type;
  static constexpr int rank = Given::rank;
  static constexpr bool is_read_only = std::is_const_v<typename Given::value_type>;

  /// All from the first element to the last.
  static std::span<Element> memory(const Given& view) {
    std::size_t last = 0;
    for (int d = 0; d < rank; ++d) last += (view.extent(d) - 1) * view.stride(d);
    return {const_cast<Element*>(view.data()), view.size() == 0 ? 0 : last + 1};
  }

  static Region unbound(const Given& view) {
    return {nullptr, reinterpret_cast<std::intptr_t>(view.data()),
            static_cast<i64>(memory(view).size_bytes())};
  }

  static Region contiguous(const Given& view) {
    if (memory(view).size() == view.size()) return unbound(view);
    throw Error(
        "launch: the Kokkos::View '" + view.label() +
        "' is not contiguous, and the kernel takes a buffer; declare the parameter as a view, such as "
        "InView<T, Rank, Contiguous::none>");
  }

  static View<Element, rank> shaped(const Given& view, const Buffer<Element>& on) {
    std::array<i64, rank> extents{};
    std::array<i64, rank> strides{};
    for (int d = 0; d < rank; ++d) {
      extents[d] = static_cast<i64>(view.extent(d));
      strides[d] = static_cast<i64>(view.stride(d));
    }
    return {on, extents, strides};
  }

  static View<Element, rank> shaped(const Given& view) {
    return shaped(view, Buffer<Element>(unbound(view)));
  }
};

/// A `View` of the same memory, which it keeps alive. Its `buffer()` is what the library's functions take.
template <class Data, class... Properties>
auto wrap_view(const Device& device, const Kokkos::View<Data, Properties...>& view) {
  using Adapter = detail::Adapter<Kokkos::View<Data, Properties...>>;
  return Adapter::shaped(
      view, wrap_memory(device, Adapter::memory(view), std::make_shared<typename Adapter::Given>(view)));
}

}  // namespace sennit
