#pragma once

#include <optional>

#include "runtime/backend.hpp"
#include "sennit/foreign.hpp"

// The back ends' side of hand-written kernels.
namespace sennit::backend {

using detail::ForeignParameter;

/// What a compiler or driver tells of one of a kernel's own parameters.
struct DeclaredParameter {
  /// As in C, such as "float const*", and starting with "local " where that is the address space. May be
  /// empty.
  std::string type;
  /// Its size and its place among the packed parameters.
  std::optional<i64> bytes;
  std::optional<i64> offset;
};

struct ForeignRequest {
  const ForeignCode& code;
  std::string name;
  std::vector<ForeignParameter> parameters;
};

/// A launch's arguments, kept for as long as a recording needs them.
struct ForeignArguments {
  /// Each at its `packed_offsets`. A buffer is there as its address, if it has one.
  std::vector<std::byte> packed;
  /// One for each parameter; empty for those that are not buffers.
  std::vector<Region> regions;
};

class ForeignProgram {
public:
  explicit ForeignProgram(const ForeignRequest& request);
  virtual ~ForeignProgram() = default;

  /// Adds a launch to the vendor's queue. The grid is not empty.
  virtual void launch(void* queue, const ForeignGrid& grid, const ForeignArguments& arguments) const = 0;

  const std::string name;
  const std::vector<ForeignParameter> parameters;
  /// Where C would put each parameter in a struct, and then the end of the last.
  const std::vector<i64> packed_offsets;
  /// The most items that a group of this kernel can have.
  i64 max_items = 0;
  /// The most shared or local memory that a launch can add to the kernel's own.
  i64 max_shared_bytes = 0;
  /// The kernel's own parameters, unless nothing is known of them.
  std::optional<std::vector<DeclaredParameter>> declared;
  detail::DeviceState* device = nullptr;
};

/// Throws unless the parameters that the program was asked for agree with all that is declared.
void check_signature(const ForeignProgram& program);

}  // namespace sennit::backend
