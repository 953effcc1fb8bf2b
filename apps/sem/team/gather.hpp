#pragma once

#include "sem/output/seismogram.hpp"
#include "sem/ranks/ranks.hpp"

namespace sennit::sem {

enum class Receivers : std::uint8_t { root, all };

/// The receivers get the seismograms of all ranks, by station, quantity and component; the others get none.
std::vector<Seismogram> gather_seismograms(Ranks& team, std::vector<Seismogram> own,
                                           Receivers receivers = Receivers::root);

}  // namespace sennit::sem
