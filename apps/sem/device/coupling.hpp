#pragma once

#include <memory>
#include <span>
#include <vector>

#include "sem/device/domain.hpp"
#include "sem/grid/assembly.hpp"

namespace sennit::sem {

/// The two halves of the exchange between a fluid and a solid.
class Coupling {
public:
  virtual ~Coupling() = default;

  virtual std::vector<AnyKernel> kernels() const = 0;
  /// Comes before the fluid's step.
  virtual void queue_push_on_fluid(const Stream& stream) = 0;
  /// Comes between the fluid's step and the solid's.
  virtual void queue_push_on_solid(const Stream& stream) = 0;
  /// Comes before `Domain::apply_stiffness`.
  virtual void apply_to(const Mode& mode) = 0;

  /// What a step changes: nothing, unless there are absorbing layers. The others are as in `Domain`.
  virtual Buffer<std::byte> state() const = 0;
  virtual void move_state(RecordMover& elements) = 0;
};

/// `floor` must outlive the result.
std::unique_ptr<Coupling> make_coupling(const Domain& fluid, const Domain& solid, const SeaFloor& floor,
                                        const AbsorbingLayers& layers, double dt, bool double_precision);

}  // namespace sennit::sem
