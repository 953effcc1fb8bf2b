#pragma once

#include "printer/printer.hpp"

namespace sennit::backend {

/// Keeps the source in the cache folder, and throws a CompileError with its path and the compiler's words.
[[noreturn]] void compiler_refused(std::string_view compiler, const Source& source, std::string_view log,
                                   std::string_view way_out = "please report this, with that file");

}  // namespace sennit::backend
