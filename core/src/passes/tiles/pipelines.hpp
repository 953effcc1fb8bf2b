#pragma once

#include "passes/tiles/tile_writer.hpp"

namespace sennit::passes {

/// A loop whose loads of tiles can be known rounds ahead. A GPU starts them that early, into other copies of
/// the tiles; a CPU prefetches them during the round's products.
struct TilePipeline {
  std::vector<ir::Id> loads;
  int stages = 1;
  /// The loop's one product, if it may go on into the next round.
  std::optional<ir::Id> lingering = {};

  /// How many rounds ahead the loads are started. A lingering product holds on to one more stage.
  int lead() const { return stages - (lingering ? 2 : 1); }
};

/// By loop. It gives their tiles as many stages as shared memory has room for.
std::map<ir::Id, TilePipeline> find_pipelines(const Kernel& kernel, const Target& target, Homes& homes);

/// Copies the loop, whose loads the rewriter must pass over if the pipeline has several stages.
void write_pipeline(ir::Rewriter& out, TileWriter& tiles, const Kernel& kernel, ir::Id loop,
                    const TilePipeline& pipeline);

}  // namespace sennit::passes
