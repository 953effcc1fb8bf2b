#pragma once

#include "derivatives/structure.hpp"

namespace sennit::derivatives {

/// The arguments of a launch, in which buffers can be replaced, and to which more can be added.
class Arguments {
public:
  Arguments(const Stream& stream, std::span<const detail::Argument> given)
      : stream_(stream), all_(given.begin(), given.end()) {}

  std::span<const detail::Argument> all() const { return all_; }
  void add(const void* value) { all_.push_back({.value = value}); }
  void add(const detail::Region& region) { all_.push_back({.region = keep({region}).data()}); }

  Buffer<u8> bytes_of(const Parameter& buffer) const {
    return Buffer<u8>(on_device(stream_, all_[buffer.argument].region[buffer.offset]));
  }

  void replace(const Parameter& buffer, const detail::Region& region) {
    detail::Argument& argument = all_[buffer.argument];
    std::vector<detail::Region> regions(argument.region, argument.region + argument.length);
    regions[buffer.offset] = region;
    argument.region = keep(std::move(regions)).data();
  }

  void use_copy_of(const Parameter& buffer) {
    const Buffer<u8> copy = stream_.temporary<u8>(bytes_of(buffer).size());
    stream_.copy(bytes_of(buffer), copy);
    replace(buffer, copy.region());
  }

private:
  const std::vector<detail::Region>& keep(std::vector<detail::Region> regions) {
    return *kept_.emplace_back(std::make_shared<const std::vector<detail::Region>>(std::move(regions)));
  }

  const Stream& stream_;
  std::vector<detail::Argument> all_;
  std::vector<std::shared_ptr<const std::vector<detail::Region>>> kept_;
};

inline bool writes(const Kernel& kernel, const Parameter& buffer) {
  return any_of(kernel, kernel.body,
                [&](const Instruction& each) { return is_write(each) && each.access.array == buffer.array; });
}

}  // namespace sennit::derivatives
