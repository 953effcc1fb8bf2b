#include "passes/tiles/pipelines.hpp"

#include <set>

namespace sennit::passes {
namespace {

using namespace ir;

constexpr int most_stages = 4;

/// The loop and its instructions.
std::set<Id> contents_of(const Kernel& kernel, Id loop) {
  std::set<Id> inside;
  walk(kernel, {loop}, [&](Id id) { inside.insert(id); });
  return inside;
}

/// The loads, right in a loop's body, whose windows depend only on its index and on what it does not change.
std::vector<Id> foreseeable_loads(const Kernel& kernel, Id loop) {
  constexpr Wide longest_step = 1 << 20;
  const Instruction& each = kernel[loop];
  if (each.op != Op::loop || each.operands.empty() || bytes_of(each.type) < 4 ||
      has_exit(kernel, each.body) ||
      integer_of(kernel, each.operands[2]).value_or(longest_step) >= longest_step)
    return {};
  std::set<Id> unforeseen = contents_of(kernel, loop);
  unforeseen.erase(loop);
  std::map<int, int> writes;
  walk(kernel, each.body, [&](Id id) {
    if (kernel[id].op == Op::store) ++writes[kernel[id].access.array];
  });
  std::vector<Id> loads;
  for (const Id id : each.body) {
    const Instruction& next = kernel[id];
    if (std::ranges::any_of(next.operands, [&](Id operand) { return unforeseen.contains(operand); }))
      continue;
    if (is_leaf(next.op) || is_pure(next.op)) unforeseen.erase(id);
    if (next.tile && next.tile->kind == TileOperation::Kind::load &&
        kernel.arrays[next.tile->buffer].role == Role::in && writes[next.tile->result] == 1)
      loads.push_back(id);
  }
  return loads;
}

/// The loop's one product, if it does nothing else but those loads.
std::optional<Id> find_lingering(const Kernel& kernel, const Homes& homes, Id loop,
                                 const std::vector<Id>& loads) {
  std::vector<Id> others;
  for (const Id id : kernel[loop].body) {
    if (!is_leaf(kernel[id].op) && !is_pure(kernel[id].op) && std::ranges::count(loads, id) == 0)
      others.push_back(id);
  }
  const bool can_linger = others.size() == 1 && homes.plans.contains(others[0]) &&
                          homes.plans.at(others[0]).can_linger &&
                          !homes.of.at(kernel[others[0]].tile->left.tile).is_in_registers;
  return can_linger ? std::optional(others[0]) : std::nullopt;
}

class PipelineWriter {
public:
  PipelineWriter(Rewriter& out, TileWriter& tiles, const Kernel& kernel, Id loop,
                 const TilePipeline& pipeline)
      : out_(out),
        tiles_(tiles),
        kernel_(kernel),
        loop_(loop),
        pipeline_(pipeline),
        inside_(contents_of(kernel, loop)),
        step_(static_cast<i64>(*integer_of(kernel, kernel[loop].operands[2]))) {}

  void write_with_prefetches() {
    const Id index = out_.open(out_.translated(loop_));
    std::vector<Upcoming> upcoming = loads_at(index, 1);
    std::swap(upcoming, tiles_.upcoming);
    out_.map(loop_, index);
    out_.copy(kernel_[loop_].body);
    std::swap(upcoming, tiles_.upcoming);
    out_.close();
  }

  /// A round has one barrier, after which the stage to be filled next is free.
  void write_with_copies() {
    const std::unique_ptr<Feed> feed = make_feed(tiles_, kernel_, pipeline_);
    const Id begin = out_.mapped(kernel_[loop_].operands[0]);
    for (int round = 0; round < pipeline_.lead(); ++round)
      start_round(*feed, begin, round, tiles_.number(round));
    const Id next_stage = out_.variable(tiles_.number(0));
    const Id index = out_.open(out_.translated(loop_));
    const Id stage = out_.get(next_stage);
    feed->await_before_barrier();
    out_.append({Op::barrier});
    start_round(*feed, index, pipeline_.lead(), later(stage, pipeline_.lead()));
    feed->await_after_barrier(stage);
    use(stage);
    out_.map(loop_, index);
    out_.copy(kernel_[loop_].body);
    out_.set(next_stage, later(stage, 1));
    out_.close();
    finish_product();
    out_.append({Op::barrier});  // the loop may be entered again
    feed->end();
  }

  void write_as_it_is() {
    tiles_.target.matrix_unit->begin(tiles_, lingering());
    out_.copy(loop_);
    finish_product();
  }

private:
  Product lingering() const { return tiles_.homes.product(*kernel_[*pipeline_.lingering].tile); }

  void finish_product() {
    if (pipeline_.lingering) tiles_.target.matrix_unit->finish(tiles_, lingering());
  }

  Id later(Id stage, int rounds) {
    const Id wraps = out_.apply(Op::le, {tiles_.number(pipeline_.stages - rounds), stage});
    const Id wrapped = tiles_.plus(stage, rounds - pipeline_.stages);
    return out_.select(wraps, wrapped, tiles_.plus(stage, rounds));
  }

  void use(Id stage) {
    for (const Id load : pipeline_.loads) tiles_.stages[kernel_[load].tile->result] = stage;
  }

  /// The loads, so many rounds after that of `index`.
  std::vector<Upcoming> loads_at(Id index, int rounds) {
    out_.map(loop_, out_.apply(Op::add, index, rounds * step_));
    std::vector<Upcoming> loads;
    for (const Id load : pipeline_.loads) {
      std::vector<Id> operands;
      for (const Id operand : std::span(kernel_[load].operands).subspan(1))
        operands.push_back(
            out_.recompute(operand, [&](Id id) { return id == loop_ || !inside_.contains(id); }));
      loads.push_back({kernel_[load].tile.get(),
                       Window::of(operands),
                       {operands.begin() + Window::operands, operands.end()}});
    }
    return loads;
  }

  /// Starts the loads of that round, if the loop has it.
  void start_round(Feed& feed, Id index, int rounds, Id stage) {
    const Id end = out_.mapped(kernel_[loop_].operands[1]);
    const Id left = out_.cast(unsigned_like(out_.type_of(end)), out_.apply(Op::sub, {end, index}));
    const Id has_begun = out_.apply(Op::lt, {index, end});
    const Id has_room = out_.apply(Op::lt, {out_.number(out_.type_of(left), rounds * step_), left});
    use(stage);
    tiles_.where = kernel_[pipeline_.loads.front()].where;
    out_.branch(out_.apply(Op::bit_and, {has_begun, has_room}),
                [&] { feed.start(loads_at(index, rounds), stage); });
    feed.count_round();
  }

  Rewriter& out_;
  TileWriter& tiles_;
  const Kernel& kernel_;
  const Id loop_;
  const TilePipeline& pipeline_;
  const std::set<Id> inside_;
  const i64 step_;
};

}  // namespace

std::map<Id, TilePipeline> find_pipelines(const Kernel& kernel, const Target& target, Homes& homes) {
  const auto bytes_of_tile = [&](int tile) {
    return i64{homes.of.at(tile).storage.size()} * kernel.arrays[tile].element_bytes;
  };
  const bool has_async_copies = target.matrix_unit && target.matrix_unit->async_copies();
  std::map<Id, TilePipeline> pipelines;
  i64 stage_bytes = 0;
  walk(kernel, kernel.body, [&](Id loop) {
    const std::vector<Id> loads = foreseeable_loads(kernel, loop);
    const auto lingering = loads.empty() ? std::nullopt : find_lingering(kernel, homes, loop, loads);
    if (lingering && !has_async_copies) pipelines[loop].lingering = lingering;
    for (const Id load : loads) {
      if (target.items_are_threads && !can_copy_async(kernel, target, homes, *kernel[load].tile)) continue;
      pipelines[loop].loads.push_back(load);
      stage_bytes += bytes_of_tile(kernel[load].tile->result);
    }
  });
  if (!has_async_copies || pipelines.empty()) return pipelines;

  constexpr i64 for_collectives = 2048;
  const auto copies = *target.matrix_unit->async_copies();
  i64 room = copies.shared_bytes / std::max(kernel.resident_groups, 1) - copies.reserved_bytes -
             kernel.shared_bytes() - for_collectives;
  for (const auto& [tile, home] : homes.of) room -= home.is_in_registers ? 0 : bytes_of_tile(tile);
  const int stages = static_cast<int>(std::min<i64>(1 + room / stage_bytes, most_stages));
  if (stages < 2) return {};
  // A product that lingers costs a round of lead, which only a copy engine can spare in a short pipeline.
  const bool may_linger = stages >= most_stages - (target.matrix_unit->copy_engine() ? 1 : 0);
  for (auto& [loop, pipeline] : pipelines) {
    pipeline.stages = stages;
    if (may_linger) pipeline.lingering = find_lingering(kernel, homes, loop, pipeline.loads);
    for (const Id load : pipeline.loads) homes.of.at(kernel[load].tile->result).stages = stages;
  }
  return pipelines;
}

void write_pipeline(Rewriter& out, TileWriter& tiles, const Kernel& kernel, Id loop,
                    const TilePipeline& pipeline) {
  PipelineWriter writer(out, tiles, kernel, loop, pipeline);
  if (!tiles.target.items_are_threads) return writer.write_with_prefetches();
  pipeline.stages > 1 ? writer.write_with_copies() : writer.write_as_it_is();
}

}  // namespace sennit::passes
