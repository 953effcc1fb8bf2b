#pragma once

#include <memory>
#include <utility>

#include "sennit/kernel.hpp"

namespace sennit {

template <class T>
class Buffer;

namespace backend {
class Allocation;
}

namespace detail {

/// A range of device memory, in bytes. One with bytes and no allocation is *unbound*: its offset is the
/// address of a program's own memory, which the launch that it is passed to will wrap.
struct Region {
  std::shared_ptr<backend::Allocation> allocation;
  i64 offset = 0;
  i64 bytes = 0;
};

/// One argument of a launch: the regions of `length` buffers, or the bytes of as many values.
struct Argument {
  const Region* region = nullptr;
  const void* value = nullptr;
  std::size_t length = 1;
};

[[noreturn]] void argument_out_of_range(Scalar type, u64 bits, bool is_signed);

/// How another library's array passes as an argument. <sennit/kokkos.hpp> has one.
template <class Given>
struct Adapter;

template <class Given, class Parameter, class T>
concept AdaptsTo = std::is_same_v<typename Adapter<Given>::Element, T> &&
    (std::is_same_v<Parameter, In<T>> || !Adapter<Given>::is_read_only);

/// What a launch accepts for a parameter of type P.
template <class P>
class Passed;

template <template <class> class View, class T>
requires std::is_base_of_v<Array<T>, View<T>>
class Passed<View<T>> {
public:
  Passed(const Buffer<T>& buffer) : region_(&buffer.region()) {}
  template <AdaptsTo<View<T>, T> Given>
  Passed(const Given& array) : adapted_(Adapter<Given>::contiguous(array)) {}
  Argument argument() const { return {.region = region_ != nullptr ? region_ : &adapted_}; }

private:
  const Region* region_ = nullptr;
  Region adapted_;
};

template <class T>
class Passed<Val<T>> {
public:
  Passed(const T& value) requires(!Arithmetic<T>) : value_(value) {}
  template <class Host>
  requires(Arithmetic<T>&& Literal<Host, T> && !(Float<Host> && sizeof(Host) > sizeof(T))) Passed(Host value)
      : value_(static_cast<T>(value)) {
    if constexpr (Integer<T>) {
      if (std::cmp_not_equal(+value_, +value)) {
        argument_out_of_range(scalar_of<T>(), static_cast<u64>(value), std::is_signed_v<Host>);
      }
    }
  }
  Argument argument() const { return {.value = &value_}; }

private:
  T value_;
};

template <template <class> class View, class T>
class Passed<std::vector<View<T>>> {
public:
  Passed(const std::vector<Buffer<T>>& buffers) {
    for (const Buffer<T>& buffer : buffers) regions_.push_back(buffer.region());
  }
  Argument argument() const { return {.region = regions_.data(), .length = regions_.size()}; }

private:
  std::vector<Region> regions_;
};

template <class T>
class Passed<std::vector<Val<T>>> {
public:
  Passed(const std::vector<T>& values) : values_(&values) {}
  Argument argument() const { return {.value = values_->data(), .length = values_->size()}; }

private:
  const std::vector<T>* values_;
};

template <class Launched, class... Given>
inline constexpr bool passes_as = false;
template <class... P, class... Given>
requires(sizeof...(P) == sizeof...(Given)) inline constexpr bool passes_as<Kernel<P...>, Given...> =
    (std::is_convertible_v<const Given&, Passed<P>> && ...);

/// Says what is wrong with a launch whose arguments do not pass.
template <std::size_t Parameters, std::size_t Arguments>
void refuse_arguments() {
  static_assert(Parameters == Arguments,
                "a launch takes the count, then one argument for each parameter after the index or group");
  static_assert(
      Parameters != Arguments,
      "an argument does not suit its parameter. In<T>, Out<T>, InOut<T> and Accum<T> take a Buffer<T>; a "
      "Val<float> takes 0.5f but not 0.5, and a Val<i32> no float");
}

}  // namespace detail
}  // namespace sennit
