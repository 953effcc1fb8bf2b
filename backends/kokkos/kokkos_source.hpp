#pragma once

#include <string>

#include "ir/kernel.hpp"

namespace sennit::backend {

/// A header that needs only Kokkos and C++17, with one function that launches the kernel on any execution
/// space. docs/kokkos.md describes that function.
std::string kokkos_header(const ir::Kernel& kernel);

}  // namespace sennit::backend
