#pragma once

#include <algorithm>

#include "derivatives/structure.hpp"

namespace sennit::derivatives {

inline Buffer<u8> copy_of(const Stream& stream, const Buffer<u8>& bytes) {
  Buffer<u8> copy = stream.temporary<u8>(bytes.size());
  stream.copy(bytes, copy);
  return copy;
}

/// The arguments of a launch, in which buffers can be replaced, and to which more can be added.
class Arguments {
public:
  Arguments(Stream stream, std::span<const detail::Argument> given)
      : stream_(std::move(stream)), all_(given.begin(), given.end()) {}

  std::span<const detail::Argument> all() const { return all_; }
  void add(const void* value) { all_.push_back({.value = value}); }
  void add(const detail::Region& region) { all_.push_back({.region = keep(std::vector{region}).data()}); }

  Buffer<u8> bytes_of(const Parameter& buffer) const {
    return Buffer<u8>(on_device(stream_, all_[buffer.argument].region[buffer.offset]));
  }

  void replace(const Parameter& buffer, const detail::Region& region) {
    detail::Argument& argument = all_[buffer.argument];
    std::vector<detail::Region> regions(argument.region, argument.region + argument.length);
    regions[buffer.offset] = region;
    argument.region = keep(std::move(regions)).data();
  }

  void use_copy_of(const Parameter& buffer) { replace(buffer, copy_of(stream_, bytes_of(buffer)).region()); }

  /// Takes its own copies of the regions, and of the scalars that `kernel` has, to outlast the given ones.
  void hold_all(const Signature& kernel) {
    std::vector<std::size_t> sizes(all_.size());
    for (const Parameter& each : kernel.parameters) {
      if (each.is_buffer() || all_[each.argument].length != static_cast<std::size_t>(each.length)) continue;
      sizes[each.argument] =
          std::max<std::size_t>(sizes[each.argument], each.offset + ir::bytes_of(each.type));
    }
    for (std::size_t i = 0; i < all_.size(); ++i) {
      detail::Argument& argument = all_[i];
      const auto* const bytes = static_cast<const std::byte*>(argument.value);
      argument.value = keep(std::vector(bytes, bytes + sizes[i])).data();
      if (argument.region != nullptr)
        argument.region = keep(std::vector(argument.region, argument.region + argument.length)).data();
    }
  }

private:
  template <class T>
  const std::vector<T>& keep(std::vector<T> list) {
    const auto kept = std::make_shared<const std::vector<T>>(std::move(list));
    kept_.push_back(kept);
    return *kept;
  }

  Stream stream_;
  std::vector<detail::Argument> all_;
  std::vector<std::shared_ptr<const void>> kept_;
};

inline bool writes(const Kernel& kernel, const Parameter& buffer) {
  return any_of(kernel, kernel.body,
                [&](const Instruction& each) { return is_write(each) && each.access.array == buffer.array; });
}

}  // namespace sennit::derivatives
