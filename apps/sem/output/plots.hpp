#pragma once

#include <span>
#include <string>

#include "sem/case/case.hpp"
#include "sem/output/comparison.hpp"

namespace sennit::sem {

/// The most stations in one picture.
constexpr std::size_t plotted_station_limit = 48;

/// An SVG of the seismograms against `distances` (in metres, one for each station), with a panel for each
/// component of each quantity. Of too many stations, an even choice is drawn.
std::string draw_record_section(std::span<const Seismogram> seismograms, const Case& simulation,
                                std::span<const double> distances);

/// An SVG of each run over its reference, with their difference. Of too many stations, the worst are drawn.
std::string draw_overlays(const Comparison& comparison);

}  // namespace sennit::sem
