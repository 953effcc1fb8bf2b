#include "passes/passes.hpp"

namespace sennit::passes {

Kernel drop_tiles(Kernel kernel) {
  for (ir::Array& array : kernel.arrays) array.tile_columns = 0;
  for (ir::Instruction& each : kernel.code) {
    if (each.tile) each.operands.resize(1);
    each.tile = {};
  }
  return kernel;
}

}  // namespace sennit::passes
