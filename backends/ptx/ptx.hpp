#pragma once

#include <optional>
#include <utility>

#include "printer/dialect.hpp"

// Inline PTX, which CUDA and NVIDIA's OpenCL both take.
namespace sennit::backend::ptx {

inline constexpr int warp_width = 32;

/// For `passes::Target`, on a GPU of this compute capability (90 for 9.0), or on none.
std::span<const ir::Op> short_conversions(int capability);

/// Gives a dialect shuffles, ballots and those conversions, and ways around faults of NVIDIA's compilers.
Dialect extend(Dialect dialect, const ir::Kernel& kernel);

/// NVIDIA's assembler takes a choice between 1 or -1 and -0.0 for a conversion of the condition, and loses
/// the zero's sign. Returns PTX in which those are choices of bits, or nothing if it has none.
std::optional<std::string> mended(std::string text);

/// Names what `mended` does. It is part of a cache key, so that code without a mend is not reused.
inline constexpr std::string_view mends = "negative zero";

/// Whether PTX for this compute capability (90 for 9.0) adds these floats to an array in one instruction.
bool has_reduction(int capability, const ir::Array& array, const ir::Instruction& atomic);

/// The statement that adds one float or a vector of them at `address`, with no result.
std::string reduction(const ir::Array& array, ir::Scalar type, const std::string& address,
                      std::span<const std::string> operands);

/// The name and the definition of a function that adds one float to a cell, and returns the old value.
std::pair<std::string, std::string> fetch_add(const ir::Array& array, ir::Scalar type,
                                              const Dialect& dialect);

}  // namespace sennit::backend::ptx
