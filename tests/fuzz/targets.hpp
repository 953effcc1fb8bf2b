#pragma once

#include <vector>

#include "ir/kernel.hpp"
#include "sennit/device.hpp"

namespace sennit::test {

/// Whether `serial` is among the devices under test.
bool has_own_cpu();

/// A CPU device for each of g++ and clang++ with each of x86-64-v2, x86-64-v3 and native, as far as this
/// machine has them. Those that it lacks are reported as skipped.
const std::vector<Device>& compiler_targets();

/// On an x86 machine without AVX-512, compiles the kernel for it all the same.
void compile_for_widest(const ir::Kernel& kernel, bool with_clang);

}  // namespace sennit::test
