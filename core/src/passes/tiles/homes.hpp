#pragma once

#include <map>

#include "passes/tiles/matrix_unit.hpp"

namespace sennit::passes {

/// Where a tile lives.
struct Home {
  int rows;
  int columns;
  bool is_in_registers = false;
  Storage storage = {};
  /// How many copies a pipeline keeps of it.
  int stages = 1;
};

/// What `lower_tiles` decides before it writes any code.
struct Homes {
  /// By array.
  std::map<int, Home> of;
  Spread spread;
  /// For the products that the matrix unit takes.
  std::map<ir::Id, MatrixUnit::Plan> plans;

  Product product(const ir::TileOperation& operation) const {
    const auto runs_along_rows = [&](const ir::TileOperation::Operand& factor) {
      return factor.is_transposed == of.at(factor.tile).storage.is_transposed;
    };
    return {operation, runs_along_rows(operation.left), !runs_along_rows(operation.right)};
  }
};

/// Keeps as many tiles in registers as their uses allow.
Homes place_tiles(const Kernel& kernel, const Target& target);

/// The tiles that a phase reads or writes; or with `only_written`, those that it writes.
std::vector<int> tiles_of(const Kernel& kernel, ir::Id phase, bool only_written = false);

/// Whether a phase does more than to read, and to write tiles in registers.
bool has_outside_effects(const Kernel& kernel, const Homes& homes, ir::Id phase);

/// Whether a load can be made of asynchronous copies, if its window turns out to be aligned.
bool can_copy_async(const Kernel& kernel, const Target& target, const Homes& homes,
                    const ir::TileOperation& load);

}  // namespace sennit::passes
