#pragma once

#include <cstdint>
#include <string_view>

// What the generated file of exported kernels gives the tests. It is C++17, and free of Sennit's headers.
namespace sennit::test {

/// A buffer and its number of elements, or the bits of a scalar.
struct ExportedArgument {
  void* data;
  std::uint64_t value;
};

/// Runs a kernel that `export_uniquely` has named, and waits for it. Throws if there is none.
void launch_exported(std::string_view name, std::int64_t count, const ExportedArgument* given);

}  // namespace sennit::test
