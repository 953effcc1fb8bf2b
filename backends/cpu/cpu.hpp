#pragma once

#include "runtime/backend.hpp"

namespace sennit::backend {

/// "cpu", which spreads groups over OpenMP's threads.
std::vector<Candidate> find_threaded_cpu();
/// "serial", which runs on the calling thread, and interprets if there is no compiler.
std::vector<Candidate> find_serial_cpu();

}  // namespace sennit::backend
