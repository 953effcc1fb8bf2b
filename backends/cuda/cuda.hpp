#pragma once

#include "printer/printer.hpp"
#include "runtime/backend.hpp"

// In a build without the CUDA Toolkit, absent.cpp defines these to throw DeviceUnavailable.
namespace sennit::backend {

/// Throws DeviceUnavailable if there is no driver, no NVRTC or no GPU.
std::vector<Candidate> find_cuda_devices();

/// What NVRTC makes of a source. It needs no GPU.
std::string compile_to_cubin(const Source& source, int capability);
/// The PTX, followed by the assembler's report as comments.
std::string compile_to_ptx(const Source& source, int capability);

}  // namespace sennit::backend
