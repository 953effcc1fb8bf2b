#pragma once

#include <string>

#include "sem/case/case.hpp"

namespace sennit::sem {

/// The bytes of a binary SAC file (header version 6) in this machine's byte order. Values stay in SI units.
/// `distance` is the horizontal one from the first source, in metres.
std::string format_sac(const Seismogram& seismogram, const Case& simulation, double distance);

}  // namespace sennit::sem
