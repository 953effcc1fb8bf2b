#pragma once

#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "sem/device/readings.hpp"
#include "sem/device/state.hpp"
#include "sem/grid/interpolation.hpp"
#include "sem/grid/options.hpp"
#include "sennit/buffer.hpp"
#include "waves/elements.hpp"

namespace sennit::sem {

/// Sums over all points of mass / DT^2 times products of the field u and its increment w.
struct Products {
  double uu = 0;
  double uw = 0;
  double ww = 0;
  /// The same for the change in w since the products were last taken, to within about 20%.
  double dd = 0;

  void add(const Products& other, double weight = 1) {
    *this = {uu + weight * other.uu, uw + weight * other.uw, ww + weight * other.ww, dd + weight * other.dd};
  }
};

/// What the terms of a step become for a motion of one frequency: see stability.cpp.
struct Mode {
  double frequency = 0;
  bool avoids_absorbing_faces = false;
  std::array<double, mechanisms> memory{};  ///< `Attenuation::memory_in_phase`
};

/// New values for the field u and its increment w, from the old ones.
struct Mixture {
  double u_from_u = 0;
  double u_from_w = 0;
  double u_from_noise = 0;  ///< The noise gives every point about the same energy.
  double w_from_u = 0;
};

/// The arguments for each class of a medium's elements.
template <class Real>
using ClassArguments = std::vector<typename waves::Elements<Real>::Arguments>;

/// A medium's arrays on the device, whatever their types: see `waves::Fields`.
struct DomainArrays {
  Buffer<std::byte> field;
  Buffer<std::byte> increment;
  Buffer<std::byte> mobilities;  ///< As far apart as the values of the field, which may hold them.
  Buffer<std::byte> sum;         ///< Empty unless the instruments add up.
  std::vector<Buffer<std::byte>> point_memory;
  std::variant<ClassArguments<float>, ClassArguments<double>> classes;
};

/// What drives a wavefield, and what records it.
struct Instruments {
  const Sources& sources;
  std::span<const Placement> stations;
  int block_steps = 1;   ///< The most that a block will have.
  bool adds_up = false;  ///< Whether to keep the sum of the field over all steps.
};

/// The wavefield of one medium on a device. Steps are queued in *blocks*, which need nothing from the host.
class Domain {
public:
  virtual ~Domain() = default;

  /// A wavefield at rest that shares this one's tables.
  virtual std::unique_ptr<Domain> make_another(const Instruments& instruments) const = 0;

  /// Renews the tables, as `Solver::change_model` says. Afterwards this one is of use only to make another.
  virtual void change_model(ModelChange change) = 0;

  /// Those that a step launches, and those that measure stability.
  virtual std::vector<AnyKernel> kernels() const = 0;
  virtual std::size_t device_bytes() const = 0;

  /// `amplitudes` has every source of the case, for each step of the block.
  virtual void begin_block(std::span<const double> amplitudes) = 0;
  /// With other ranks, this waits for their share of the forces, and `stream` must be the device's own.
  virtual void queue_step(const Stream& stream, int step_in_block) = 0;
  /// Waits for the block, and fetches what the stations read.
  virtual void end_block(int steps) = 0;
  /// The readings of the medium's stations after each step of the block that ended last. The device may
  /// already be at work on the next.
  virtual std::span<const Readings> readings() = 0;

  /// Queues w -= DT^2 M^-1 K u, with the stiffness and the absorbing faces as such a mode feels them.
  virtual void apply_stiffness(const Mode& mode) = 0;
  virtual void mix(const Mixture& mixture) = 0;
  /// Sets the field of a domain at rest to noise, on which ranks agree.
  virtual void fill_with_noise(const Mode& mode) = 0;
  /// The first of two takings of the products, between which `Products::dd` measures the change.
  virtual void queue_products(const Stream& stream) const = 0;
  /// Without the points that a lower rank counts.
  virtual Products products() const = 0;

  virtual DomainArrays arrays() const = 0;
  /// The arrays that a step changes.
  virtual std::vector<Buffer<std::byte>> state() const = 0;
  /// The field and its increment on the host, by point; a fluid uses the first component.
  virtual std::vector<Point> read_field() const = 0;
  virtual std::vector<Point> read_increment() const = 0;
  /// Empty unless the instruments add up.
  virtual std::vector<Point> read_sum() const = 0;

  /// Leaves nothing of the steps so far.
  virtual void erase_wavefield() = 0;
  /// Sets both, and takes `readings` of them.
  virtual void start_from(std::span<const Point> field, std::span<const Point> increment) = 0;

  /// Saves or restores each element's share of the state, in an order that does not depend on the device.
  virtual void move_state(RecordMover& elements) = 0;
};

/// `grid` must outlive the result.
std::unique_ptr<Domain> make_domain(const Device& device, const Grid& grid, const Instruments& instruments,
                                    bool double_precision);

}  // namespace sennit::sem
