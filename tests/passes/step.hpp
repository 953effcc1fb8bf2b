#pragma once

#include <doctest/doctest.h>

#include "passes/passes.hpp"
#include "sennit/sennit.hpp"

namespace sennit::test {

/// The parameters of every kernel that a `Step` runs. `n` is 50, and each buffer has 8,192 elements.
#define PARAMETERS [[maybe_unused]] Val<i64> n, [[maybe_unused]] In<i32> x, [[maybe_unused]] InOut<i32> y

passes::Target gpu_target();
passes::Target cpu_target(int vector_bytes = 32);

/// What the interpreter leaves in `y`.
std::vector<i32> interpreted(const ir::Kernel& kernel, i64 extent);

/// A kernel just before and just after the first run of a pass that changes it.
struct Step {
  /// Also checks that the interpreter gives for the pass's output, and for the last pass's, what it gives for
  /// the traced kernel, unless they have parameters that only the runtime can fill.
  Step(std::string_view pass, const AnyKernel& kernel, passes::Target target);

  ir::Kernel before;
  ir::Kernel after;
};

using Test = std::function<bool(const ir::Instruction&)>;

int count(const ir::Kernel& kernel, const Test& test);
int count(const ir::Kernel& kernel, ir::Op op);
int count(const ir::Kernel& kernel, ir::Op op, ir::Scalar type);
int count_arrays(const ir::Kernel& kernel, ir::Role role);
int gathers_in(const ir::Kernel& kernel);

/// A kernel that adds to a per-item array in two nested loops.
AnyKernel accumulating();

}  // namespace sennit::test
