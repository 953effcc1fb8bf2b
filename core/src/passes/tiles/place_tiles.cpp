#include <set>
#include <utility>

#include "passes/tiles/homes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

class TilePlacement {
public:
  TilePlacement(const Kernel& kernel, const Target& target)
      : kernel_(kernel), target_(target), items_(kernel.group_size) {
    for (int i = 0; i < std::ssize(kernel.arrays); ++i) {
      const Array& array = kernel.arrays[i];
      if (array.tile_columns != 0)
        homes_.of[i] = {static_cast<int>(array.count / array.tile_columns), array.tile_columns};
    }
    walk(kernel, kernel.body, [&](Id id) {
      if (kernel[id].tile) operations_.push_back(id);
    });
  }

  Homes run() {
    for (const Id id : operations_) orient(kernel_[id]);
    for (const Id id : operations_) plan(id);
    if (target_.items_are_threads) fill_registers();
    lay_out();
    return homes_;
  }

private:
  using Does = TileOperation::Kind;

  /// A tile that is loaded lies as its matrix does.
  void orient(const Instruction& phase) {
    if (phase.tile->kind != Does::load) return;
    const Window window = Window::of(std::span(phase.operands).subspan(1));
    loaded_.insert(phase.tile->result);
    homes_.of.at(phase.tile->result).storage.is_transposed =
        integer_of(kernel_, window.down.stride) == 1 && integer_of(kernel_, window.across.stride) != 1;
  }

  void plan(Id id) {
    const TileOperation& operation = *kernel_[id].tile;
    if (operation.kind != Does::product || !target_.matrix_unit) return;
    const auto plan = target_.matrix_unit->plan(homes_.product(operation), items_);
    if (!plan || (!plan->spread && homes_.of.at(operation.result).storage.is_transposed)) return;
    if (plan->spread) {
      if (!plan->spread->fits(operation.rows, operation.columns, items_) ||
          spread_.value_or(*plan->spread) != plan->spread)
        return;
      spread_ = plan->spread;
    }
    homes_.plans[id] = *plan;
  }

  /// Without a matrix unit, an item's block of sums should be about square, and read its factors with wide
  /// loads.
  std::optional<Spread> plain_spread(const TileOperation& operation) const {
    int run = 4;
    int stack = 1;
    if (operation.kind == Does::product) {
      const Product product = homes_.product(operation);
      const int wide = sum_type(product.factor) == Scalar::f64 ? 2 : 4;
      run = product.right_runs_in_depth ? 1 : wide;
      stack = product.left_runs_in_depth ? 1 : wide;
    }
    std::optional<Spread> best;
    const auto loads = [&](const Spread& spread) {
      return operation.rows * spread.team / items_ + operation.columns / spread.team;
    };
    for (const int team : {8, 16, 4, 32, 2, 1}) {
      for (const Spread spread : {Spread{team, run, stack}, Spread{team}}) {
        if (spread.fits(operation.rows, operation.columns, items_) && (!best || loads(spread) < loads(*best)))
          best = spread;
      }
    }
    return best;
  }

  void fill_registers() {
    constexpr i64 most_bytes = 1024;
    const auto weight = [&](Id id) {
      const TileOperation& operation = *kernel_[id].tile;
      return std::pair(operation.kind == Does::product, operation.rows * operation.columns);
    };
    if (!spread_ && !operations_.empty())
      spread_ = plain_spread(*kernel_[std::ranges::max(operations_, {}, weight)].tile);
    if (!spread_) return;
    homes_.spread = *spread_;
    for (auto& [tile, home] : homes_.of)
      home.is_in_registers = spread_->fits(home.rows, home.columns, items_) &&
                             kernel_.arrays[tile].bytes() <= most_bytes * items_;
    do {
      is_changed_ = false;
      for (const Id id : operations_) restrict(id);
    } while (is_changed_);
  }

  bool is_held(int tile) const { return homes_.of.at(tile).is_in_registers; }
  void evict(int tile) { is_changed_ |= std::exchange(homes_.of.at(tile).is_in_registers, false); }

  /// Moves to memory what this operation cannot take from registers.
  void restrict(Id id) {
    const TileOperation& operation = *kernel_[id].tile;
    const TileOperation::Operand& left = operation.left;
    if (operation.kind == Does::product) return restrict_product(id);
    if (operation.kind == Does::transpose) return evict(left.tile);
    if (operation.kind == Does::reduction) {
      if (left.is_transposed || operation.depth == 1) evict(left.tile);
      if (!is_held(left.tile)) evict(operation.result);
      return;
    }
    // All of a team must write their copy of a column, and only one may do anything else.
    const bool is_torn =
        operation.columns == 1 && has_outside_effects(kernel_, homes_, id) &&
        std::ranges::any_of(tiles_of(kernel_, id, true), [&](int tile) { return is_held(tile); });
    if (!is_torn && spread_->fits(operation.rows, operation.columns, items_)) return;
    for (const int tile : tiles_of(kernel_, id)) evict(tile);
  }

  void restrict_product(Id id) {
    const TileOperation& product = *kernel_[id].tile;
    const auto plan = homes_.plans.find(id);
    const bool has_plan = plan != homes_.plans.end();
    if (product.columns == 1 || (has_plan && !plan->second.spread)) evict(product.result);
    evict(product.right.tile);
    if (!has_plan || !plan->second.takes_left_from_registers || product.left.is_transposed ||
        loaded_.contains(product.left.tile) || !is_held(product.result))
      evict(product.left.tile);
    if (has_plan && plan->second.spread && !is_held(product.result)) homes_.plans.erase(plan);
  }

  /// The lines of factors are padded, so that they start in different banks, or sets of a cache.
  void lay_out() {
    const int padding_bytes = target_.items_are_threads ? 16 : target_.vector_bytes > 0 ? 64 : 0;
    std::set<int> padded;
    for (const Id id : operations_) {
      const TileOperation& operation = *kernel_[id].tile;
      if (operation.kind == Does::transpose) padded.insert(operation.left.tile);
      if (operation.kind != Does::product) continue;
      const Product product = homes_.product(operation);
      for (const auto& [tile, runs_in_depth] : {std::pair(product.left.tile, product.left_runs_in_depth),
                                                {product.right.tile, product.right_runs_in_depth}}) {
        if (runs_in_depth || homes_.plans.contains(id) || !target_.items_are_threads) padded.insert(tile);
        if (homes_.plans.contains(id) && homes_.plans[id].swizzles)
          homes_.of.at(tile).storage.is_swizzled = !is_held(tile);
      }
      if (!target_.items_are_threads) padded.insert(operation.result);
    }
    for (auto& [tile, home] : homes_.of) {
      Storage& storage = home.storage;
      const int size = kernel_.arrays[tile].element_bytes;
      const int padding =
          (size == 8 && target_.items_are_threads && !homes_.plans.empty() ? 32 : padding_bytes) / size;
      storage.lines = storage.is_transposed ? home.columns : home.rows;
      storage.length = storage.is_transposed ? home.rows : home.columns;
      storage.pitch = storage.is_swizzled ? Storage::panel_bytes / size
                      : padded.contains(tile) && padding > 0 && storage.length % (2 * padding) == 0
                          ? storage.length + padding
                          : storage.length;
    }
  }

  const Kernel& kernel_;
  const Target& target_;
  const int items_;
  std::vector<Id> operations_;
  std::set<int> loaded_;
  std::optional<Spread> spread_;
  Homes homes_;
  bool is_changed_ = false;
};

}  // namespace

std::vector<int> tiles_of(const Kernel& kernel, Id phase, bool only_written) {
  std::vector<int> tiles;
  walk(kernel, kernel[phase].body, [&](Id id) {
    const Instruction& each = kernel[id];
    if ((each.op == Op::store || (each.op == Op::load && !only_written)) &&
        kernel.array_of(each).tile_columns != 0)
      tiles.push_back(each.access.array);
  });
  return tiles;
}

bool has_outside_effects(const Kernel& kernel, const Homes& homes, Id phase) {
  return any_of(kernel, kernel[phase].body, [&](const Instruction& each) {
    if (each.op != Op::store && each.op != Op::atomic) return false;
    const auto home = homes.of.find(each.access.array);
    return home == homes.of.end() ? !kernel.array_of(each).is_local : !home->second.is_in_registers;
  });
}

Homes place_tiles(const Kernel& kernel, const Target& target) { return TilePlacement(kernel, target).run(); }

}  // namespace sennit::passes
