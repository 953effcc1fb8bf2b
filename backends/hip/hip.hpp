#pragma once

#include "passes/passes.hpp"
#include "printer/printer.hpp"
#include "runtime/backend.hpp"

namespace sennit::backend {

/// Throws DeviceUnavailable if there is no runtime or no GPU.
std::vector<Candidate> find_hip_devices();

/// The items of a wavefront on an architecture such as "gfx942".
int wavefront_width(std::string_view architecture);

/// Its matrix instructions; null if it has none that we know.
std::shared_ptr<const passes::MatrixUnit> amd_matrix_unit(std::string_view architecture);

/// HIP for a GPU of that architecture, with wavefronts of that width.
Source hip_source(const ir::Kernel& kernel, std::string_view architecture, int wavefront_width);

/// What hiprtc makes of a source. It needs no GPU. The target is an architecture, perhaps with features, as
/// in "gfx90a:xnack-".
std::string compile_to_code_object(const Source& source, const std::string& target, bool is_cached = true);

/// Tells one build of hiprtc from another. Throws DeviceUnavailable if there is none.
std::string hiprtc_identity();

}  // namespace sennit::backend
