#pragma once

#include <optional>

#include "sem/solver/fields.hpp"
#include "sem/solver/transfer.hpp"
#include "sennit/native.hpp"

// `previous` holds the increments of the boundary points as they were before this step's forces.
namespace sennit::sem {

/// What this rank has added in this step to each of `Halo::sent_points`.
template <class F>
auto halo_shares_kernel() {
  using Increment = typename F::Increment;
  const auto body = [](Val<i64> i, In<i32> points, Val<i32> first_boundary, In<Increment> previous,
                       In<Increment> increment, Out<typename F::Real> shares) {
    const Val<i32> point = points[i];
    const Val<Increment> change = increment[point] - previous[point - first_boundary];
    for (int c = 0; c < F::components; ++c) shares[i * F::components + c] = F::part(change, c);
  };
  return for_each("halo_shares", body,
                  {.labels = {"points", "first_boundary", "previous", "increment", "shares"}});
}

/// Puts what all ranks have added in its place, for each of `Halo::points`.
template <class F>
auto halo_totals_kernel() {
  using Increment = typename F::Increment;
  const auto body = [](Val<i64> i, In<i32> points, In<i32> term_starts, In<i32> terms,
                       Val<i32> first_boundary, In<Increment> previous, In<typename F::Real> shares,
                       InOut<Increment> increment) {
    Var<Increment> total;
    loop(term_starts[i], term_starts[i + 1], [&](Val<i32> term) {
      const Val<i64> first = cast<i64>(terms[term]) * F::components;
      total += F::increment([&](int c) -> Val<typename F::Real> { return shares[first + c]; });
    });
    const Val<i32> point = points[i];
    increment[point] = previous[point - first_boundary] + Val<Increment>(total);
  };
  return for_each(
      "halo_totals", body,
      {.labels = {"points", "term_starts", "terms", "first_boundary", "previous", "shares", "increment"}});
}

/// Adds what other ranks have added to the shared points of one medium. The messages pass through the host
/// untouched, on a stream of their own, while the device's own stream goes on with the other elements.
template <class F>
class DeviceHalo {
public:
  using Real = typename F::Real;
  using Increment = typename F::Increment;

  DeviceHalo(Allocator<Real>& allocator, const Grid& grid)
      : halo_(grid.halo),
        device_(allocator.device()),
        copies_(empty() ? device_.stream() : device_.new_stream()),
        first_boundary_(grid.numbering.first_boundary),
        points_(allocator.copy(halo_.points, "halo points")),
        sent_points_(allocator.copy(halo_.sent_points, "points to send")),
        term_starts_(allocator.copy(halo_.term_starts, "halo rows")),
        terms_(allocator.copy(halo_.terms, "halo terms")),
        outgoing_(device_, sent_points_.size() * F::components),
        incoming_(device_, outgoing_.size()),
        shares_(allocator.template zeros<Real>(2 * outgoing_.size(), "halo shares")) {}

  bool empty() const { return halo_.points.empty(); }

  /// Comes after every element that touches another rank.
  void start(const Buffer<Increment>& previous, const Buffer<Increment>& increment) {
    if (empty()) return;
    const Buffer<Real> own = shares_.slice(0, outgoing_.size());
    device_.launch(take_shares_, sent_points_.size(), sent_points_, first_boundary_, previous, increment,
                   own);
    copies_.wait(device_.stream().record());
    copies_.copy(own, outgoing_);
    unsent_ = copies_.record();
    keep_moving();
  }

  /// Waits for nothing.
  void keep_moving() {
    if (unsent_ && unsent_->done()) send();
    if (!empty() && !unsent_) halo_.ranks->keep_moving();
  }

  /// Waits for the other ranks, but not for the work that was queued after `start`.
  void finish(const Buffer<Increment>& previous, const Buffer<Increment>& increment) {
    if (empty()) return;
    send();
    halo_.ranks->finish();
    copies_.copy(incoming_, shares_.slice(outgoing_.size(), incoming_.size()));
    device_.stream().wait(copies_.record());
    device_.launch(add_totals_, points_.size(), points_, term_starts_, terms_, first_boundary_, previous,
                   shares_, increment);
  }

private:
  void send() {
    if (!unsent_) return;
    unsent_->wait();
    unsent_.reset();
    halo_.start_swaps(std::as_bytes(std::span(outgoing_)), std::as_writable_bytes(std::span(incoming_)));
  }

  const Halo& halo_;
  Device device_;
  Stream copies_;
  i32 first_boundary_;
  Buffer<i32> points_;
  Buffer<i32> sent_points_;
  Buffer<i32> term_starts_;
  Buffer<i32> terms_;
  PinnedBuffer<Real> outgoing_;
  PinnedBuffer<Real> incoming_;
  Buffer<Real> shares_;
  std::optional<Event> unsent_;  ///< When `outgoing_` will be ready.
  decltype(halo_shares_kernel<F>()) take_shares_ = halo_shares_kernel<F>();
  decltype(halo_totals_kernel<F>()) add_totals_ = halo_totals_kernel<F>();
};

}  // namespace sennit::sem
