#pragma once

#include <span>

// Linear operations on a series, each of which is its own transpose.
namespace sennit::sem {

/// In hertz.
struct FrequencyBand {
  double lowest = 0;
  double highest = 0;
};

/// Butterworth's band-pass of four corners, forward and then backward from rest, which shifts no phase.
void band_pass(std::span<double> series, double interval, const FrequencyBand& band);

/// Brings the first and the last so many samples smoothly to zero, by half a cosine.
void taper(std::span<double> series, std::size_t first, std::size_t last);

}  // namespace sennit::sem
