#pragma once

#include <functional>

#include "ir/interpreter.hpp"
#include "sennit/device.hpp"

namespace sennit::test {

using HostLaunch = std::function<void(i64 count, std::span<const ir::HostArgument>)>;

/// A device in host memory, with the traits of the kokkos target, that runs each kernel as `compile` says.
Device export_device(const std::function<HostLaunch(const ir::Kernel&)>& compile);

struct Exported {
  /// Made from its code, since different kernels may share their own name.
  std::string name;
  std::string header;
};

Exported export_uniquely(const ir::Kernel& kernel);

}  // namespace sennit::test
