#pragma once

#include "sem/output/seismogram.hpp"
#include "sem/team/team.hpp"

namespace sennit::sem {

/// Rank 0 gets the seismograms of all ranks, by station, quantity and component; the others get none.
std::vector<Seismogram> gather_seismograms(Team& team, std::vector<Seismogram> own);

}  // namespace sennit::sem
