#pragma once

#include "sem/solver/point_kernels.hpp"
#include "sem/solver/transfer.hpp"
#include "sennit/native.hpp"

namespace sennit::sem {

/// Adds what other ranks have added to the shared points of one medium. The values pass through the host.
/// `previous` holds the increments of the boundary points as they were before this step's forces.
template <class F>
class DeviceHalo {
public:
  using Real = typename F::Real;
  using Increment = typename F::Increment;

  DeviceHalo(Allocator<Real>& allocator, const Grid& grid)
      : device_(allocator.device()),
        first_boundary_(grid.numbering.first_boundary),
        points_(allocator.copy(grid.halo.points, "halo points")),
        values_(allocator.template zeros<Increment>(points_.size(), "halo forces")),
        staged_(device_, points_.size() * F::increment_width),
        sum_(grid.halo, F::increment_width, F::components) {}

  bool empty() const { return points_.empty(); }

  /// Waits for the work queued so far, which must include every element that touches another rank.
  void start(const Buffer<Increment>& previous, const Buffer<Increment>& increment) {
    if (empty()) return;
    device_.launch(changes_, points_.size(), points_, first_boundary_, previous, increment, values_);
    values_.template as<Real>().read(staged_);
    sum_.start(staged_);
  }

  void keep_moving() { sum_.keep_moving(); }

  /// Waits for the other ranks, but not for the device.
  void finish(const Buffer<Increment>& previous, const Buffer<Increment>& increment) {
    if (empty()) return;
    sum_.finish(staged_);
    device_.stream().copy(staged_, values_.template as<Real>());
    device_.launch(totals_, points_.size(), points_, first_boundary_, previous, values_, increment);
  }

private:
  Device device_;
  i32 first_boundary_;
  Buffer<i32> points_;
  Buffer<Increment> values_;
  PinnedBuffer<Real> staged_;
  HaloSum<Real> sum_;
  decltype(halo_changes_kernel<F>()) changes_ = halo_changes_kernel<F>();
  decltype(halo_totals_kernel<F>()) totals_ = halo_totals_kernel<F>();
};

}  // namespace sennit::sem
