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

/// Keeps some steps of one medium's forward wavefield, and correlates the adjoint wavefield with them.
class Imager {
public:
  virtual ~Imager() = default;

  /// The device memory for each step that is kept.
  virtual std::size_t frame_bytes() const = 0;
  /// Is called before and after a forward step, to keep it as frame number `frame`.
  virtual void keep(std::size_t frame, Run::Moment moment) = 0;
  /// Is called before and after the adjoint step that belongs with that frame.
  virtual void correlate(std::size_t frame, Run::Moment moment) = 0;
  /// Writes the medium's elements of `result`, for frames that each stand for `weight` steps.
  virtual void write(double weight, Sensitivities& result) const = 0;
};

/// `adjoint` is the domain that `correlate` reads; it need not be made before then.
std::unique_ptr<Imager> make_imager(const Run::Part& forward, std::function<const Domain&()> adjoint,
                                    Image image, bool double_precision);

}  // namespace sennit::sem
