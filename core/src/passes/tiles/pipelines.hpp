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

/// How a GPU fills the stages of a pipeline. It is made before the loop.
class Feed {
public:
  virtual ~Feed() = default;
  virtual void start(const std::vector<Upcoming>& loads, ir::Id stage) = 0;
  /// After each `start`, and in its place for a round past the loop's end.
  virtual void count_round() {}
  /// Between them, these wait for the tiles of the present round.
  virtual void await_before_barrier() {}
  virtual void await_after_barrier(ir::Id /*stage*/) {}
  virtual void end() {}
};

/// The copy engine if that can take all the loads, and else the threads' own asynchronous copies.
std::unique_ptr<Feed> make_feed(TileWriter& tiles, const Kernel& kernel, const TilePipeline& pipeline);

/// By loop. It gives their tiles as many stages as shared memory has room for.
std::map<ir::Id, TilePipeline> find_pipelines(const Kernel& kernel, const Target& target, Homes& homes);

/// Copies the loop, whose loads the rewriter must pass over if the pipeline has several stages.
void write_pipeline(ir::Rewriter& out, TileWriter& tiles, const Kernel& kernel, ir::Id loop,
                    const TilePipeline& pipeline);

}  // namespace sennit::passes
