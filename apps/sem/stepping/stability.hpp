#pragma once

#include "sem/stepping/run.hpp"

// The stable time step of the whole scheme: both media, the sea floor, absorbing faces and attenuation.
// The run must be at rest, and is left so. All ranks make the same calls.
namespace sennit::sem {

/// The largest DT at which no mode grows, to about 0.03% and on the safe side. Takes 100 to 300 steps.
double stable_dt_of(const Setup& setup, Run& run);

/// Whether no mode grows at the case's DT. Unless that `is_plainly_stable`, it takes about 10 steps at half
/// of the limit, 20 at 90% of it, and 100 to 300 at the limit itself.
bool is_stable_at_dt(const Setup& setup, Run& run);

/// Throws, with the limit, unless that is so.
void check_dt_of(const Setup& setup, Run& run);

}  // namespace sennit::sem
