#pragma once

#include "sem/case/geography.hpp"
#include "sem/case/par_file.hpp"

namespace sennit::sem {

/// Reads the CMTSOLUTION or FORCESOLUTION of the case in `folder` into `simulation`, whose settings are
/// complete. If there is an `event` folder, the file is there, and its time functions may be.
void read_sources(const std::filesystem::path& folder, const std::filesystem::path& event, ParFile& par_file,
                  const Geography& geography, const Warn& warn, Case& simulation);

}  // namespace sennit::sem
