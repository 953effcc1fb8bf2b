#pragma once

#include <memory>

#include "sem/adjoint/adjoint.hpp"
#include "sem/stepping/run.hpp"

namespace sennit::sem {

/// The approximate Hessian is the kernel of density, with the forward acceleration in place of the
/// displacement.
enum class Image : std::uint8_t { kernels, hessian };

/// Queues a copy of a wavefield, first making room for it if `to` is empty.
void copy_to(const Buffer<std::byte>& from, Buffer<std::byte>& to);

/// Keeps some steps of one medium's forward wavefield, and correlates the adjoint wavefield with them. Its
/// sums stay on the device, and can take in any number of runs.
class Imager {
public:
  virtual ~Imager() = default;

  /// The device memory for each step that is kept.
  virtual std::size_t frame_bytes() const = 0;
  /// Frees the memory of any frames past that many.
  virtual void limit_frames(std::size_t count) = 0;
  /// Is called before and after a forward step, to keep it as frame number `frame`.
  virtual void keep(const Run& forward, std::size_t frame, Run::Moment moment) = 0;

  /// From now on, each frame stands for `weight` steps.
  virtual void weigh(double weight) = 0;
  /// Is called before and after the adjoint step that belongs with a frame.
  virtual void correlate(const Run& adjoint, std::size_t frame, Run::Moment moment) = 0;

  /// Gives `reader` the medium's elements, but for those of absorbing layers, and starts the sums anew.
  virtual void take(const KernelReader& reader) = 0;
};

/// Adds one for each medium of `forward`.
void add_imagers(Run& forward, Image image, bool double_precision, Imagers& imagers);

}  // namespace sennit::sem
