#pragma once

#include <array>
#include <string>
#include <vector>

#include "sennit/buffer.hpp"
#include "sennit/detail/element_type.hpp"

// Hand-written kernels, launched on our streams with our buffers.
namespace sennit {

struct ForeignCode {
  enum class Language : u8 { cuda, ptx, cubin, opencl };

  Language language;
  /// The source, or a cubin's bytes.
  std::string text;
  /// For NVRTC or the OpenCL compiler, such as "-DTILE=16" or "-Iinclude".
  std::vector<std::string> options = {};

  /// A .cu, .ptx, .cubin or .cl file.
  static ForeignCode read(const std::string& path, std::vector<std::string> options = {});
};

/// A count along up to three axes.
struct Dim3 {
  Dim3(i64 along_x = 1, i64 along_y = 1, i64 along_z = 1) : x(along_x), y(along_y), z(along_z) {}
  i64 x, y, z;
};

/// The shape of a foreign launch. In OpenCL's terms, the global size is `groups` times `items`.
struct ForeignGrid {
  Dim3 groups;
  Dim3 items;
  /// CUDA's dynamic shared memory.
  i64 shared_bytes = 0;
};

/// The argument for an OpenCL parameter that points to `local` memory.
struct LocalMemory {
  i64 bytes;
};

namespace backend {
class ForeignProgram;
}

namespace detail {

struct ForeignParameter {
  enum class Kind : u8 { value, buffer, local };
  Kind kind;
  /// Of a value, or of a buffer's elements.
  ElementType type;
};

template <class T>
inline constexpr ForeignParameter foreign_parameter{ForeignParameter::Kind::value, element_type<T>};
template <class T>
inline constexpr ForeignParameter foreign_parameter<Buffer<T>>{ForeignParameter::Kind::buffer,
                                                               element_type<T>};
template <>
inline constexpr ForeignParameter foreign_parameter<LocalMemory>{ForeignParameter::Kind::local,
                                                                 element_type<LocalMemory>};

template <class T>
Argument foreign_argument(const T& value) {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>,
                "a foreign kernel takes Buffers (see wrap_memory), LocalMemory and plain values");
  return {.value = &value};
}
template <class T>
Argument foreign_argument(const Buffer<T>& buffer) {
  return {.region = &buffer.region()};
}

using ForeignHandle = std::shared_ptr<const backend::ForeignProgram>;
ForeignHandle load_foreign(const Device& device, const ForeignCode& code, std::string_view name,
                           std::vector<ForeignParameter> parameters);
void launch_foreign(const Stream& stream, const ForeignHandle& program, const ForeignGrid& grid,
                    std::span<const Argument> arguments);

}  // namespace detail

/// A hand-written kernel on one device. Its parameters are `Buffer<T>` for a pointer, `LocalMemory`, and any
/// other type for a value: a number, a vector or a struct.
template <class... Parameters>
class ForeignKernel {
public:
  /// Compiles and loads the kernel, and throws if its own parameters differ from these, as far as the
  /// compiler and the driver can tell. In CUDA C++, `name` may be such as "physics::scale<float>".
  ForeignKernel(const Device& device, const ForeignCode& code, std::string_view name)
      : program_(detail::load_foreign(device, code, name, {detail::foreign_parameter<Parameters>...})) {}

  void launch(const Stream& stream, const ForeignGrid& grid, const Parameters&... arguments) const {
    const std::array<detail::Argument, sizeof...(Parameters)> list{detail::foreign_argument(arguments)...};
    detail::launch_foreign(stream, program_, grid, list);
  }

private:
  detail::ForeignHandle program_;
};

}  // namespace sennit
