#include "sem/solver/frame_rate.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace sennit::sem {

FrameRate FrameRate::suited_to(double highest_frequency, std::int64_t steps) {
  // Two frames a period would take an endless filter.
  constexpr double frames_in_shortest_period = 3;
  const double allowed = 1 / (frames_in_shortest_period * highest_frequency);
  // Past this, the steps that the filter adds cost more than the frames that it saves.
  const double worthwhile = std::sqrt(static_cast<double>(steps)) / 2;
  return FrameRate(std::max(unfiltered_stride, static_cast<int>(std::min(allowed, worthwhile))));
}

std::vector<double> FrameRate::filter(const std::vector<double>& series) const {
  if (reach() == 0) return series;
  // A sinc under Blackman's window.
  std::vector<double> taps;
  for (int lag = -reach(); lag <= reach(); ++lag) {
    const double x = std::numbers::pi * lag / stride_;
    const double angle = std::numbers::pi * lag / reach();
    taps.push_back((lag == 0 ? 1 : std::sin(x) / x) *
                   (0.42 + 0.5 * std::cos(angle) + 0.08 * std::cos(2 * angle)));
  }
  const double gain = std::accumulate(taps.begin(), taps.end(), 0.0);

  std::vector<double> padded(series.size() + taps.size());
  std::copy(series.begin(), series.end(), padded.begin() + reach());
  std::vector<double> result(series.size());
  for (std::size_t i = 0; i < result.size(); ++i)
    result[i] = std::transform_reduce(taps.begin(), taps.end(), &padded[i], 0.0) / gain;
  return result;
}

}  // namespace sennit::sem
