#pragma once

#include <array>

#include "sennit/benchmark.hpp"
#include "sennit/buffer.hpp"

// What the programs of this folder share, besides their `main`.
namespace sennit::bench {

/// "opencl" is the first GPU that OpenCL has, and "pocl" its first CPU.
inline constexpr std::array device_names{"cuda", "opencl", "pocl", "cpu", "serial"};

Device open_device(const std::string& name);
inline bool is_gpu(std::string_view name) { return name == "cuda" || name == "opencl"; }

/// Adds a benchmark to the program's. Ours on "opencl" is also compared with "cuda", and on "cpu" with
/// "pocl". Returns true, so that a file can call it to initialise a static.
bool add(Benchmark benchmark);

/// Throws, to say that an answer is wrong.
void require(bool is_right);

}  // namespace sennit::bench
