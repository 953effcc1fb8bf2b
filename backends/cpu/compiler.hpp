#pragma once

#include <filesystem>
#include <optional>

#include "printer/printer.hpp"

namespace sennit::backend {

/// The program that SENNIT_CXX names, or else the first of c++, g++ and clang++ on the PATH.
std::optional<std::filesystem::path> find_compiler();

/// Compiles for this machine, unless the cache has it, and returns the path of the shared library.
std::filesystem::path compile_to_library(const std::filesystem::path& compiler, const Source& source);

}  // namespace sennit::backend
