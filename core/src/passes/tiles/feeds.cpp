#include "passes/tiles/pipelines.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

using Loads = std::vector<const TileOperation*>;

bool has_swizzles(const TileWriter& tiles, const Loads& loads) {
  return std::ranges::any_of(
      loads, [&](const TileOperation* load) { return tiles.home(load->result).storage.is_swizzled; });
}

/// Each thread copies its pieces, and waits for them before the barrier.
class ThreadFeed final : public Feed {
public:
  ThreadFeed(TileWriter& tiles, const Loads& loads, int lead)
      : tiles_(tiles),
        copies_(*tiles.target.matrix_unit->async_copies()),
        lead_(lead),
        publishes_(has_swizzles(tiles, loads)) {}

  void start(const std::vector<Upcoming>& loads, Id /*stage*/) override {
    for (const Upcoming& each : loads) tiles_.start_copies(*each.load, each.window, true);
  }
  void count_round() override {
    tiles_.each_item([&](Id) { tiles_.intrinsic(copies_.commit); });
  }
  void await_before_barrier() override {
    tiles_.each_item([&](Id) {
      tiles_.intrinsic(copies_.await, {tiles_.number(lead_ - 1)});
      if (publishes_) tiles_.intrinsic(tiles_.target.matrix_unit->publish());
    });
  }

private:
  TileWriter& tiles_;
  MatrixUnit::AsyncCopies copies_;
  int lead_;
  bool publishes_;
};

/// One thread gives the engine each tile as a box, or as one for each panel. A box takes in a tile's padding
/// too, and the engine fills what lies outside the view with zeros. Where it cannot serve, the threads load
/// that round.
class EngineFeed final : public Feed {
public:
  static bool takes(const TileWriter& tiles, const TileOperation* load) {
    constexpr int longest_side = 256;
    constexpr std::size_t most_axes = 5;
    const Storage& storage = tiles.home(load->result).storage;
    const int size = bytes_of(tiles.type_of(load->result));
    return std::max(storage.lines, storage.pitch) <= longest_side && load->axes.size() <= most_axes &&
           storage.size() * size % box_alignment == 0 && storage.pitch * size % 16 == 0;
  }

  EngineFeed(TileWriter& tiles, const Loads& loads, int stages)
      : tiles_(tiles),
        out_(tiles.out),
        engine_(*tiles.target.matrix_unit->copy_engine()),
        stages_(stages),
        first_map_(static_cast<int>(out_.kernel().tensor_maps.size())),
        signals_(out_.declare(Role::shared, "signals", Scalar::u64, stages).array),
        lap_(out_.variable(tiles.number(0))) {
    for (const TileOperation* load : loads) {
      const Storage& storage = tiles.home(load->result).storage;
      TensorMap map{load->buffer,
                    {load->axes.rbegin(), load->axes.rend()},
                    {storage.pitch, storage.lines},
                    storage.is_swizzled};
      if (storage.is_transposed) std::swap(map.axes[0], map.axes[1]);
      out_.kernel().tensor_maps.push_back(std::move(map));
      Array& array = out_.kernel().arrays[load->result];
      array.alignment = std::max(array.alignment, box_alignment);
      round_bytes_ += storage.size() * array.element_bytes;
    }
    for_each_signal(engine_.open_signal);
  }

  void start(const std::vector<Upcoming>& loads, Id stage) override {
    const int flag = tiles_.scratch(Role::per_item, "is_ready", Scalar::i32, 1);
    const Id item = open_phase(tiles_.items);
    tiles_.intrinsic(engine_.is_ready, {tiles_.place(flag, tiles_.number(0), true)});
    Id can_serve = out_.apply(Op::ne, tiles_.load(flag, tiles_.number(0)), 0);
    for (const Upcoming& each : loads) {
      const Id stray = out_.apply(Op::bit_and, lines_of(each).across.first,
                                  16 / bytes_of(tiles_.type_of(each.load->result)) - 1);
      can_serve = out_.apply(Op::bit_and, {can_serve, out_.apply(Op::eq, stray, 0)});
    }
    const Id is_first = out_.apply(Op::eq, item, 0);
    const auto expect = [&](int bytes) {
      tiles_.intrinsic(engine_.expect, {tiles_.place(signals_, stage, true), tiles_.number(bytes)});
    };
    out_.open({.op = Op::branch, .operands = {can_serve}});
    out_.branch(is_first, [&] {
      expect(round_bytes_);
      for (int i = 0; i < std::ssize(loads); ++i) start_boxes(loads[i], first_map_ + i, stage);
    });
    out_.open_otherwise();
    for (const Upcoming& each : loads) tiles_.load_slowly(*each.load, each.window, item);
    tiles_.intrinsic(tiles_.target.matrix_unit->publish());
    out_.branch(is_first, [&] { expect(0); });
    out_.close();
    out_.close();
  }

  void await_after_barrier(Id stage) override {
    const Id lap = out_.get(lap_);
    open_phase(tiles_.items);
    tiles_.intrinsic(engine_.await, {tiles_.place(signals_, stage, false), lap});
    out_.close();
    out_.set(lap_,
             out_.apply(Op::bit_xor, {lap, out_.cast(Scalar::i32, out_.apply(Op::eq, stage, stages_ - 1))}));
  }

  void end() override { for_each_signal(engine_.close_signal); }

private:
  static constexpr int box_alignment = 128;

  Id open_phase(int count) {
    return out_.open({Op::phase, Scalar::i32, {tiles_.number(count)}, has_own_barriers});
  }

  void for_each_signal(const std::string& text) {
    open_phase(1);
    for (int stage = 0; stage < stages_; ++stage)
      tiles_.intrinsic(text, {tiles_.place(signals_, tiles_.number(stage), true)});
    out_.close();
  }

  Window lines_of(const Upcoming& upcoming) const {
    return tiles_.home(upcoming.load->result).storage.is_transposed ? upcoming.window.transposed()
                                                                    : upcoming.window;
  }

  void start_boxes(const Upcoming& upcoming, int map, Id stage) {
    const int tile = upcoming.load->result;
    const Storage& storage = tiles_.home(tile).storage;
    const Window lines = lines_of(upcoming);
    std::vector<Id> corner{lines.across.first, lines.down.first};
    corner.insert(corner.end(), upcoming.outer.rbegin(), upcoming.outer.rend());
    // A box that is moved here lies outside the view, before and after.
    for (Id& index : corner)
      index = out_.cast(Scalar::i32,
                        out_.apply(Op::min, out_.apply(Op::max, index, -max_tile_side), max_small_count));
    for (int step = 0; step < storage.length; step += storage.pitch) {
      const Id to = tiles_.scaled(stage, storage.size(), tiles_.number(step * storage.lines));
      std::vector<Id> operands{tiles_.place(signals_, stage, true), tiles_.place(tile, to, true),
                               tiles_.plus(corner[0], step)};
      operands.insert(operands.end(), corner.begin() + 1, corner.end());
      tiles_.intrinsic(engine_.start(map, static_cast<int>(corner.size())), std::move(operands));
    }
  }

  TileWriter& tiles_;
  Builder& out_;
  MatrixUnit::CopyEngine engine_;
  int stages_;
  int first_map_;
  int signals_;
  /// A variable: whether the stages have been gone through an odd number of times.
  Id lap_;
  int round_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Feed> make_feed(TileWriter& tiles, const Kernel& kernel, const TilePipeline& pipeline) {
  constexpr std::size_t most_maps = 8;
  Loads loads;
  for (const Id load : pipeline.loads) loads.push_back(kernel[load].tile.get());
  if (tiles.target.matrix_unit->copy_engine() &&
      tiles.out.kernel().tensor_maps.size() + loads.size() <= most_maps &&
      std::ranges::all_of(loads, [&](const TileOperation* load) { return EngineFeed::takes(tiles, load); }))
    return std::make_unique<EngineFeed>(tiles, loads, pipeline.stages);
  return std::make_unique<ThreadFeed>(tiles, loads, pipeline.lead());
}

}  // namespace sennit::passes
