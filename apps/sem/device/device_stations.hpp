#pragma once

#include "common/parallel.hpp"
#include "sem/device/readings.hpp"
#include "sem/device/transfer.hpp"
#include "sem/grid/interpolation.hpp"
#include "waves/points/stations.hpp"

namespace sennit::sem {

/// The stations of one medium on a device, and what they read in one block of steps.
template <class F>
class DeviceStations {
public:
  using Real = typename F::Real;

  DeviceStations(Allocator<Real>& allocator, const Grid& grid, std::span<const Placement> stations,
                 int block_steps)
      : count_(std::ssize(stations)),
        recorded_(recorded_arrays(grid)),
        record_(
            waves::station_kernel<F>(waves::padded_station_points(grid.numbering.per_element), recorded_)),
        readings_(
            allocator.template zeros<Real>(block_steps * count_ * recorded_.reals(), "station readings")) {
    const std::size_t padded = waves::padded_station_points(grid.numbering.per_element);
    std::vector<i32> points(stations.size() * padded);
    std::vector<double> weights(4 * points.size());
    app::parallel_for(stations.size(), [&](std::size_t i) {
      tabulate(grid, stations[i], std::span(points).subspan(i * padded, padded), &weights[4 * i * padded]);
    });
    points_ = allocator.copy(points, "station points");
    weights_ = allocator.template round<Vec<Real, 4>>(weights, "station weights");
  }

  void append_kernels(std::vector<AnyKernel>& kernels) const {
    if (count_ > 0) kernels.push_back(record_);
  }

  void queue(const Stream& stream, int step_in_block, const Buffer<typename F::Value>& field,
             const Buffer<typename F::Increment>& increment) const {
    const i64 size = count_ * recorded_.reals();
    if (size == 0) return;
    stream.launch(record_, count_, points_, weights_, field, increment,
                  readings_.slice(step_in_block * size, size));
  }

  /// Waits for the first `steps` of the block.
  void fetch(int steps) {
    fetched_.resize(steps * count_ * recorded_.reals());
    if (!fetched_.empty()) readings_.slice(0, std::ssize(fetched_)).read(fetched_);
  }

  /// What was fetched last.
  std::span<const Readings> unpack() {
    const std::size_t reals = recorded_.reals();
    unpacked_.resize(fetched_.size() / reals);
    for (std::size_t i = 0; i < unpacked_.size(); ++i) {
      if (recorded_.field) std::copy_n(&fetched_[i * reals], 4, unpacked_[i].field.begin());
      if (recorded_.increment) std::copy_n(&fetched_[(i + 1) * reals - 4], 4, unpacked_[i].increment.begin());
    }
    return unpacked_;
  }

private:
  static waves::Recorded recorded_arrays(const Grid& grid) {
    const Settings& settings = grid.simulation.settings;
    waves::Recorded recorded;
    for (const Quantity quantity : settings.quantities) {
      (needs_increment(settings, grid.medium(), quantity) ? recorded.increment : recorded.field) = true;
    }
    return recorded;
  }

  static void tabulate(const Grid& grid, const Placement& station, std::span<i32> points, double* weights) {
    const auto own = grid.points_of(station.element);
    std::fill(std::copy(own.begin(), own.end(), points.begin()), points.end(), own.front());
    for (const Weight& weight : station_weights(grid, station)) {
      weights = std::copy(weight.gradient.begin(), weight.gradient.end(), weights);
      *weights++ = weight.value;
    }
  }

  i64 count_;
  waves::Recorded recorded_;
  decltype(waves::station_kernel<F>({}, {})) record_;
  Buffer<Real> readings_;
  Buffer<i32> points_;
  Buffer<Vec<Real, 4>> weights_;
  std::vector<Real> fetched_;
  std::vector<Readings> unpacked_;
};

}  // namespace sennit::sem
