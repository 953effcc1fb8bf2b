#pragma once

#include "ir/interpreter.hpp"
#include "passes/passes.hpp"
#include "printer/printer.hpp"

namespace sennit::backend {

struct CppTarget {
  int vector_bytes;
  /// Whether groups run at the same time, so that atomics between them must be real.
  bool is_threaded;
  bool has_amx = false;
};

/// Runs the groups from `first` up to `last`.
using CppEntry = void (*)(const ir::HostArgument* arguments, i64 extent, i64 first, i64 last);

passes::Target lowering_for(const CppTarget& target);

/// C++ for GCC and Clang, with no includes and one function of type CppEntry.
Source cpp_source(const ir::Kernel& kernel, const CppTarget& target);

}  // namespace sennit::backend
