#pragma once

#include "runtime/backend.hpp"

namespace sennit::backend {

/// "cpu", which spreads groups over threads.
std::vector<Candidate> find_threaded_cpu();
/// "serial", which runs on the calling thread, and interprets if there is no compiler.
std::vector<Candidate> find_serial_cpu();
/// "kokkos", which spreads groups over Kokkos' host execution space, in a program that links Sennit::kokkos.
std::vector<Candidate> find_kokkos_cpu();

/// The driver of "cpu" as it is without a bundle.
std::unique_ptr<Driver> open_compiling_cpu();

}  // namespace sennit::backend
