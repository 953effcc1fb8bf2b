#pragma once

#include "sem/case/geography.hpp"
#include "sem/case/par_file.hpp"

namespace sennit::sem {

/// Reads the CMTSOLUTION or FORCESOLUTION of the case in `folder` into `simulation`, whose settings are
/// complete.
void read_sources(const std::filesystem::path& folder, ParFile& par_file, const Geography& geography,
                  Case& simulation);

}  // namespace sennit::sem
