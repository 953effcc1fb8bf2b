#pragma once

#include "ir/kernel.hpp"

namespace sennit::ir {

/// Checks the IR's rules, and throws a TraceError for the first that is broken. Those that a user can break
/// are worded for the user, with the line.
void verify(const Kernel& kernel);

/// Whether a pure operation is defined on `count` operands, the last of which has this type.
bool accepts(Op op, Scalar type, std::size_t count);

}  // namespace sennit::ir
