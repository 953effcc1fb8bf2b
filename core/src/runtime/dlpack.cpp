#include "sennit/dlpack.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/state.hpp"
#include "runtime/versioned_tensor.hpp"
#include "sennit/error.hpp"
#include "sennit/native.hpp"

namespace sennit::detail {
namespace {

/// kDLBool, which headers before DLPack 0.8 lack.
constexpr u8 boolean_code = 6;

DLDataType data_type_of(const ElementType& type) {
  const auto bits = static_cast<u8>(ir::bits_of(type.scalar));
  const auto lanes = static_cast<u16>(type.lanes);
  if (type.encoding == ElementType::Encoding::half) return {kDLFloat, bits, lanes};
  if (type.encoding == ElementType::Encoding::bfloat16) return {kDLBfloat, bits, lanes};
  if (type.is_complex) return {kDLComplex, static_cast<u8>(2 * bits), 1};
  if (type.scalar == Scalar::boolean) return {boolean_code, bits, lanes};
  if (ir::is_float(type.scalar)) return {kDLFloat, bits, lanes};
  return {static_cast<u8>(ir::is_signed(type.scalar) ? kDLInt : kDLUInt), bits, lanes};
}

std::string name_of(DLDataType type) {
  constexpr std::array codes{"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  const std::string name =
      fmt::format("{}{}", type.code < codes.size() ? codes[type.code] : "unknown", type.bits);
  return type.lanes == 1 ? name : fmt::format("{}x{}", name, type.lanes);
}

/// Fills in dense strides if there are none, and returns how many bytes the elements reach over.
i64 complete(Tensor<std::byte>& tensor, const ElementType& type, std::string_view operation) {
  const auto refuse = [&](std::string_view why) { throw Error(fmt::format("{}: {}", operation, why)); };
  const std::size_t rank = tensor.shape.size();
  const bool is_dense = tensor.strides.empty();
  if (is_dense) tensor.strides.assign(rank, 1);
  if (tensor.strides.size() != rank)
    refuse(fmt::format("the shape has {} axes and the strides {}", rank, tensor.strides.size()));

  ir::Wide reach = 1;
  bool is_empty = false;
  for (std::size_t axis = rank; axis-- > 0;) {
    const i64 extent = tensor.shape[axis];
    if (is_dense) tensor.strides[axis] = static_cast<i64>(reach);
    if (extent < 0 || (extent > 1 && tensor.strides[axis] < 0)) {
      refuse(fmt::format(
          "axis {} has extent {} and stride {}, and neither may be negative; pass a contiguous copy", axis,
          extent, tensor.strides[axis]));
    }
    is_empty = is_empty || extent == 0;
    reach += static_cast<ir::Wide>(std::max<i64>(extent - 1, 0)) * tensor.strides[axis];
    if (reach > ir::max_buffer_bytes / type.bytes)
      refuse("the shape and strides reach over more than 2^56 bytes");
  }
  return is_empty ? 0 : static_cast<i64>(reach) * type.bytes;
}

Region wrap_data(const Device& device, const DLTensor& tensor, i64 bytes, const ElementType& type) {
  const auto offset = static_cast<i64>(tensor.byte_offset);
  if (bytes == 0) return allocate(device, 0, 1, {});
  if (device.state().driver().native().api.has_addresses)
    return wrap_memory(device, static_cast<std::byte*>(tensor.data) + offset, bytes, type.alignment, {});
  const Region whole = wrap_object(device, tensor.data);
  return reinterpret(slice(whole, offset, bytes, 1), type.bytes, type.alignment);
}

template <class Managed>
Tensor<std::byte> take_over(const Device& device, Managed* managed, const ElementType& type) {
  if (managed == nullptr || managed->dl_tensor.ndim < 0) throw Error("from_dlpack: this is not a tensor");
  const DLTensor& given = managed->dl_tensor;
  if (const std::string wanted = name_of(data_type_of(type)); name_of(given.dtype) != wanted) {
    throw Error(
        fmt::format("from_dlpack: the tensor holds {}, and {} was asked for", name_of(given.dtype), wanted));
  }
  if (std::ranges::count(device.state().driver().native().api.dlpack_devices, given.device.device_type) ==
      0) {
    throw Error(
        fmt::format("from_dlpack: {} cannot reach memory of DLDeviceType {}; open the tensor's own device",
                    device.name(), static_cast<int>(given.device.device_type)));
  }
  Tensor<std::byte> tensor{.shape = {given.shape, given.shape + given.ndim}};
  if (given.strides != nullptr) tensor.strides.assign(given.strides, given.strides + given.ndim);
  Region region = wrap_data(device, given, complete(tensor, type, "from_dlpack"), type);
  region.allocation->owner = std::shared_ptr<Managed>(managed, [](Managed* done) {
    if (done->deleter != nullptr) done->deleter(done);
  });
  tensor.buffer = Buffer<std::byte>(std::move(region));
  return tensor;
}

template <class Managed>
Managed* hand_out(Tensor<std::byte> tensor, const ElementType& type) {
  struct Exported {
    Tensor<std::byte> tensor;
    Managed managed{};
  };
  const Region region = tensor.buffer.region();
  if (const i64 bytes = complete(tensor, type, "to_dlpack"); bytes > region.bytes) {
    throw Error(fmt::format("to_dlpack: the shape and strides reach over {} elements, and {} has {}",
                            bytes / type.bytes, describe(region), region.bytes / type.bytes));
  }
  const backend::NativeDevice native = device_of(region).state().driver().native();
  if (native.api.dlpack_devices.empty()) {
    throw Error(
        fmt::format("to_dlpack: memory on {} cannot be shared; read the buffer, or use another device",
                    device_of(region).name()));
  }
  auto exported = std::make_unique<Exported>(Exported{std::move(tensor)});
  DLTensor& described = exported->managed.dl_tensor;
  if (native.api.has_addresses) {
    described.data = native_pointer(region);  // consumers expect the offset to be zero
  } else {
    described.data = region.allocation->object;
    described.byte_offset = region.offset;
  }
  described.device = {static_cast<DLDeviceType>(native.api.dlpack_devices[0]), native.ordinal};
  described.ndim = static_cast<int>(exported->tensor.shape.size());
  described.dtype = data_type_of(type);
  described.shape = exported->tensor.shape.data();
  described.strides = exported->tensor.strides.data();
  exported->managed.manager_ctx = exported.get();
  exported->managed.deleter = [](Managed* self) { delete static_cast<Exported*>(self->manager_ctx); };
  return &exported.release()->managed;
}

}  // namespace

Tensor<std::byte> from_dlpack(const Device& device, DLManagedTensor* managed, const ElementType& type) {
  return take_over(device, managed, type);
}

Tensor<std::byte> from_dlpack(const Device& device, DLManagedTensorVersioned* managed,
                              const ElementType& type) {
  // In another major version, the rest may lie elsewhere.
  if (managed != nullptr && managed->version.major != dlpack_major_version) {
    throw Error(fmt::format(
        "from_dlpack: the tensor is of DLPack {}.{}, and only {}.x is known; ask for that with max_version",
        managed->version.major, managed->version.minor, dlpack_major_version));
  }
  Tensor<std::byte> tensor = take_over(device, managed, type);
  if ((managed->flags & dlpack_read_only) != 0) forbid_writes(tensor.buffer.region());
  return tensor;
}

DLManagedTensor* to_dlpack(Tensor<std::byte> tensor, const ElementType& type) {
  return hand_out<DLManagedTensor>(std::move(tensor), type);
}

DLManagedTensorVersioned* to_dlpack_versioned(Tensor<std::byte> tensor, const ElementType& type) {
  const auto allocation = tensor.buffer.region().allocation;
  auto* const managed = hand_out<DLManagedTensorVersioned>(std::move(tensor), type);
  managed->version = {dlpack_major_version, 0};
  managed->flags = allocation->is_read_only ? dlpack_read_only : 0;
  return managed;
}

}  // namespace sennit::detail
