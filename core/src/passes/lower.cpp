#include <algorithm>

#include "ir/verify.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

/// A light body gets several indices a thread, so that their loads are in flight together.
int indices_per_thread(const Kernel& kernel) {
  int cost = 0;
  int widest = 1;
  walk(kernel, kernel.body, [&](Id id) {
    const Instruction& instruction = kernel[id];
    cost += instruction.op == Op::loop || is_approximate(instruction.op) ? 100 : !is_leaf(instruction.op);
    if (is_access(instruction.op))
      widest = std::max(widest, instruction.access.width * bytes_of(instruction.type));
  });
  return cost > 40 ? 1 : std::clamp(16 / widest, 1, 4);
}

Kernel tile_for(const Kernel& kernel, const Target& target) {
  constexpr int threads = 256;
  constexpr int cpu_tile = 1024;
  return target.items_are_threads ? tile_items(kernel, threads, threads * indices_per_thread(kernel))
                                  : tile_items(kernel, cpu_tile, cpu_tile);
}

}  // namespace

Kernel lower(Kernel kernel, const Target& target) {
  if (kernel.check_bounds || !kernel.messages.empty()) kernel = log_reports(kernel);
  kernel = drop_bounds(kernel);
  if (kernel.is_for_each()) kernel = tile_for(kernel, target);
  kernel = lower_collectives(kernel, target);
  if (target.items_are_threads) kernel = elect_one_item(kernel);
  kernel = lower_atomics(kernel, target);
  kernel = split_accesses(kernel, target.items_are_threads);
  kernel = narrow_integers(kernel);
  kernel = define_edge_cases(kernel);
  kernel = remove_dead_code(std::move(kernel));
  kernel = target.items_are_threads ? place_barriers(kernel) : flatten_branches(kernel);
  verify(kernel);
  return kernel;
}

}  // namespace sennit::passes
