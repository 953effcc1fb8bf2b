#pragma once

#include <optional>

#include "sem/device/transfer.hpp"
#include "sennit/error.hpp"
#include "sennit/native.hpp"
#include "waves/points/halo.hpp"

namespace sennit::sem {

/// Adds what other ranks have added to the shared points of one medium. Unless MPI takes the device's memory,
/// the messages pass through the host untouched. Meanwhile the device's own stream goes on with the other
/// elements.
template <class F>
class DeviceHalo {
public:
  using Real = typename F::Real;
  using Increment = typename F::Increment;

  DeviceHalo(Allocator<Real>& allocator, const Grid& grid)
      : halo_(grid.halo),
        device_(allocator.device()),
        first_boundary_(grid.numbering.first_boundary),
        points_(allocator.copy(halo_.points, "halo points")),
        sent_points_(allocator.copy(halo_.sent_points, "points to send")),
        term_starts_(allocator.copy(halo_.term_starts, "halo rows")),
        terms_(allocator.copy(halo_.terms, "halo terms")),
        half_(sent_points_.size() * F::components),
        is_direct_(!empty() && halo_.ranks->takes_memory_of(device_.name())),
        host_shares_(device_, is_direct_ ? 0 : 2 * half_) {
    if (empty() || (!is_direct_ && use_host_shares())) return;
    shares_ = allocator.template zeros<Real>(2 * half_, "halo shares");
    if (!is_direct_) copies_ = device_.new_stream();
  }

  bool empty() const { return halo_.points.empty(); }

  /// Comes after every element that touches another rank.
  void start(const Buffer<Increment>& previous, const Buffer<Increment>& increment) {
    if (empty()) return;
    device_.launch(take_shares_, sent_points_.size(), sent_points_, first_boundary_, previous, increment,
                   shares_.slice(0, half_));
    unsent_ = device_.stream().record();
    // On a GPU, the other elements should be queued before the host turns to the copy.
    if (!copies_ && !is_direct_) keep_moving();
  }

  /// Waits for neither the elements nor the other ranks.
  void keep_moving() {
    if (unsent_ && unsent_->done()) send();
    if (!empty() && !unsent_) halo_.ranks->keep_moving();
  }

  /// Waits for the other ranks, but not for the work that was queued after `start`.
  void finish(const Buffer<Increment>& previous, const Buffer<Increment>& increment) {
    if (empty()) return;
    send();
    halo_.ranks->finish();
    if (copies_) {
      copies_->copy(incoming(), shares_.slice(half_, half_));
      copies_->synchronize();
    }
    device_.launch(add_totals_, points_.size(), points_, term_starts_, terms_, first_boundary_, previous,
                   shares_, increment);
  }

private:
  std::span<Real> messages() const {
    return is_direct_ ? std::span(native_pointer(shares_), shares_.size()) : std::span<Real>(host_shares_);
  }
  std::span<Real> outgoing() const { return messages().first(half_); }
  std::span<Real> incoming() const { return messages().last(half_); }

  /// A CPU can work on the messages themselves, unless its driver keeps memory of its own.
  bool use_host_shares() {
    if (device_.traits().kind != Traits::Kind::cpu) return false;
    try {
      shares_ = wrap_memory(device_, std::span(host_shares_));
    } catch (const Error&) {
      return false;
    }
    return true;
  }

  /// MPI has to wait for the copy anyway, so the host orders the two streams.
  void send() {
    if (!unsent_) return;
    unsent_->wait();
    unsent_.reset();
    if (copies_) {
      copies_->copy(shares_.slice(0, half_), outgoing());
      copies_->synchronize();
    }
    halo_.start_swaps(std::as_bytes(outgoing()), std::as_writable_bytes(incoming()));
  }

  const Halo& halo_;
  Device device_;
  i32 first_boundary_;
  Buffer<i32> points_;
  Buffer<i32> sent_points_;
  Buffer<i32> term_starts_;
  Buffer<i32> terms_;
  i64 half_;  ///< Of the list of shares: this rank's, or the peers'.
  bool is_direct_;
  PinnedBuffer<Real> host_shares_;
  Buffer<Real> shares_;
  std::optional<Stream> copies_;  ///< Between those two, unless they are the same memory.
  std::optional<Event> unsent_;   ///< When this rank's shares will be ready.
  decltype(waves::halo_shares_kernel<F>()) take_shares_ = waves::halo_shares_kernel<F>();
  decltype(waves::halo_totals_kernel<F>()) add_totals_ = waves::halo_totals_kernel<F>();
};

}  // namespace sennit::sem
