#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "sennit/group.hpp"

namespace sennit {

struct GroupSize {
  int items;
  /// If above zero, a GPU's compiler limits registers so that this many groups fit on one compute unit.
  int resident_groups = 0;
};

struct KernelOptions {
  /// Names for the parameters after the index or group, in order. They appear in errors and generated source.
  std::vector<std::string> labels;
  /// For each parameter that is a list, such as `std::vector<In<u32>>` or `std::vector<Val<float>>`, its
  /// length.
  std::vector<int> lengths;
  /// Lets a device fuse `a * b + c` and approximate float division, roots and library functions.
  bool fast_math = false;
  /// Uses only what every device has, such as compare-and-swap loops for atomics. The results are the same.
  bool portable = false;
  /// Makes an access out of bounds throw a CheckError on every device. SENNIT_CHECK_BOUNDS=1 sets it for all.
  bool check_bounds = false;
};

namespace detail {

struct KernelState;

struct Definition {
  std::string_view name;
  const GroupSize* size;  // null for a `for_each` kernel
  const KernelOptions& options;
  Where where;
};

/// Records the kernel that `body(context)` describes.
std::shared_ptr<KernelState> trace(const Definition& definition, void (*body)(void*), void* context);
/// Opens the one phase of a `for_each` kernel, and returns its index.
Node open_items();

}  // namespace detail

/// A traced kernel, whatever its parameters. It belongs to no device, and copies share their compiled code.
class AnyKernel {
public:
  explicit AnyKernel(std::shared_ptr<detail::KernelState> state) : state_(std::move(state)) {}

  const std::string& name() const;
  detail::KernelState& state() const { return *state_; }

private:
  std::shared_ptr<detail::KernelState> state_;
};

/// A kernel with its parameter types, such as `Kernel<Val<float>, In<float>, InOut<float>>`.
template <class... Parameters>
class Kernel : public AnyKernel {
public:
  using AnyKernel::AnyKernel;
};

namespace detail {

template <class P>
struct Parameter {
  static_assert(sizeof(P) == 0,
                "a kernel takes Val, In, Out, InOut and Accum parameters, and vectors of them");
};

template <class T>
struct Parameter<Val<T>> {
  static Val<T> declare() {
    Val<T> value;
    declare_value(shape_of<T>, value.parts());
    return value;
  }
};

template <template <class> class View, class T, Role Use>
struct BufferParameter {
  static View<T> declare() { return View<T>(declare_buffer(Use, shape_of<T>)); }
};

template <class T>
struct Parameter<In<T>> : BufferParameter<In, T, Role::in> {};
template <class T>
struct Parameter<Out<T>> : BufferParameter<Out, T, Role::out> {};
template <class T>
struct Parameter<InOut<T>> : BufferParameter<InOut, T, Role::in_out> {};
template <class T>
struct Parameter<Accum<T>> : BufferParameter<Accum, T, Role::accum> {};

template <class P>
P declare_argument(std::type_identity<P>) {
  begin_argument(false);
  return Parameter<P>::declare();
}

template <class P>
std::vector<P> declare_argument(std::type_identity<std::vector<P>>) {
  std::vector<P> list;
  for (int left = begin_argument(true); left > 0; --left) list.push_back(Parameter<P>::declare());
  return list;
}

template <class Expected, class Body, class First, class... P>
auto define(const Definition& definition, const Body& body, void (Body::*)(First, P...) const) {
  static_assert(std::is_same_v<First, Expected>, "for_each passes a Val<i64> first, and kernel a Group");
  auto run = [&body] {
    const std::tuple<std::remove_cvref_t<P>...> parameters{
        declare_argument(std::type_identity<std::remove_cvref_t<P>>{})...};  // braces fix the order
    if constexpr (std::is_same_v<First, Group>) {
      std::apply([&](const auto&... each) { body(Group{}, each...); }, parameters);
    } else {
      std::apply([&](const auto&... each) { body(Val<i64>(open_items()), each...); }, parameters);
      close_region();
    }
  };
  return Kernel<std::remove_cvref_t<P>...>(trace(
      definition, [](void* context) { (*static_cast<decltype(run)*>(context))(); }, &run));
}

}  // namespace detail

/// A kernel that calls `body(i, parameters...)` for each i below the launch's count, in no order.
/// The lambda is run once, here and now.
template <class Body>
auto for_each(std::string_view name, const Body& body, const KernelOptions& options = {},
              Where where = Where::here()) {
  return detail::define<Val<i64>>({name, nullptr, options, where}, body, &Body::operator());
}

/// A kernel that calls `body(group, parameters...)` for each of the launch's groups, in no order.
/// The lambda is run once, here and now.
template <class Body>
auto kernel(std::string_view name, GroupSize size, const Body& body, const KernelOptions& options = {},
            Where where = Where::here()) {
  return detail::define<Group>({name, &size, options, where}, body, &Body::operator());
}

}  // namespace sennit
