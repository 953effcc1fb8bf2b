#include "ir/collective.hpp"
#include "passes/tiles/pipelines.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

class TileLowering {
public:
  TileLowering(const Kernel& kernel, const Target& target)
      : kernel_(kernel),
        target_(target),
        homes_(place_tiles(kernel, target)),
        pipelines_(find_pipelines(kernel, target, homes_)),
        out_(kernel, [this](Rewriter&, Id old) { return replace(old); }),
        tiles_(out_, homes_, target) {}

  Kernel run() {
    out_.copy(kernel_.body);
    return out_.finish();
  }

private:
  using Does = TileOperation::Kind;

  bool is_held(int tile) const { return tiles_.home(tile).is_in_registers; }

  std::optional<Id> replace(Id old) {
    const Instruction& each = kernel_[old];
    if (const auto pipeline = pipelines_.find(old); pipeline != pipelines_.end()) {
      write_pipeline(out_, tiles_, kernel_, old, pipeline->second);
    } else if (each.tile) {
      write(old);
    } else if (is_access(each.op) && homes_.of.contains(each.access.array)) {
      Instruction access = out_.translated(old);
      access.operands[0] = relocated(each.access.array, access.operands[0]);
      return out_.append(std::move(access));
    } else if (element_ && (each.op == Op::div || each.op == Op::rem) && each.operands[0] == phase_ &&
               integer_of(kernel_, each.operands[1]) == kernel_[phase_].tile->columns) {
      return each.op == Op::div ? element_->row : element_->column;
    } else {
      return std::nullopt;
    }
    return old;
  }

  /// The index that an access of the traced code has in the tile's new home.
  Id relocated(int tile, Id index) {
    if (element_) return tiles_.index_of(tile, *element_);
    const Home& home = tiles_.home(tile);
    if (!home.storage.is_transposed && !home.storage.is_swizzled && home.storage.pitch == home.columns &&
        home.stages == 1)
      return index;
    const auto [row, column] = tiles_.divide(index, home.columns);
    return tiles_.cell({tile}, row, column);
  }

  void write(Id old) {
    const TileOperation& operation = *kernel_[old].tile;
    if (operation.kind == Does::load && tiles_.home(operation.result).stages > 1) return;
    tiles_.where = kernel_[old].where;
    if (operation.makes_result) out_.append({.op = Op::discard, .access = {operation.result}});
    switch (operation.kind) {
      case Does::elements: write_elements(old); break;
      case Does::load:
      case Does::store:
        tiles_.move(operation, Window::of(std::span<const Id>(out_.translated(old).operands).subspan(1)));
        break;
      case Does::transpose: write_transpose(operation); break;
      case Does::product: write_product(old); break;
      case Does::reduction: is_held(operation.left.tile) ? write_reduction(operation) : write_as_traced(old);
    }
    if (std::ranges::any_of(tiles_of(kernel_, old, true),
                            [&](int tile) { return tiles_.home(tile).storage.is_swizzled; }))
      tiles_.each_item([&](Id) { tiles_.intrinsic(target_.matrix_unit->publish()); });
  }

  void write_as_traced(Id old) {
    out_.phase(out_.mapped(kernel_[old].operands[0]), [&](Id index) {
      out_.map(old, index);
      out_.copy(kernel_[old].body);
    });
  }

  void write_elements(Id old) {
    const TileOperation& operation = *kernel_[old].tile;
    const auto copy_body = [&](const Element& at) {
      element_ = at;
      phase_ = old;
      out_.map(old, tiles_.scaled(at.row, operation.columns, at.column));
      out_.copy(kernel_[old].body);
      element_.reset();
    };
    if (std::ranges::none_of(tiles_of(kernel_, old), [&](int tile) { return is_held(tile); }))
      return tiles_.for_elements(operation.rows, operation.columns, false, copy_body);
    tiles_.for_own_elements(operation.rows, operation.columns, has_outside_effects(kernel_, homes_, old),
                            copy_body);
  }

  void write_transpose(const TileOperation& operation) {
    const auto copy_one = [&](const Element& at) {
      const Id value = tiles_.load(operation.left.tile, tiles_.cell(operation.left, at.row, at.column));
      tiles_.store(operation.result, tiles_.index_of(operation.result, at), value);
    };
    (is_held(operation.result) ? tiles_.for_own_elements(operation.rows, operation.columns, false, copy_one)
                               : tiles_.for_elements(operation.rows, operation.columns, false, copy_one));
  }

  void write_product(Id old) {
    const Product product = homes_.product(*kernel_[old].tile);
    const bool lingers =
        std::ranges::any_of(pipelines_, [&](const auto& entry) { return entry.second.lingering == old; });
    if (homes_.plans.contains(old)) return target_.matrix_unit->multiply(tiles_, product, lingers);
    if (is_held(product.result)) return tiles_.multiply_in_registers(product);
    if (target_.vector_bytes == 0 || tiles_.home(product.result).storage.is_transposed)
      return write_as_traced(old);
    tiles_.multiply_in_vectors(product);
  }

  /// Each item combines what it has of a row, and then its team does.
  void write_reduction(const TileOperation& operation) {
    const int from = operation.left.tile;
    const Scalar type = tiles_.type_of(from);
    const int rows = tiles_.own_rows(operation.rows);
    const int partial = tiles_.scratch(Role::per_item, "partial", type, rows);
    const int totals = tiles_.scratch(Role::per_item, "totals", type, rows);
    const auto combine_own = [&](const Element& at) {
      std::vector<Id> terms(tiles_.own_columns(operation.depth));
      for (int j = 0; j < std::ssize(terms); ++j)
        terms[j] = tiles_.load(from, tiles_.slot(from, at.own_row, tiles_.number(j)));
      for (std::size_t j = 0; j + 1 < terms.size(); j += 2)
        terms.push_back(out_.apply(operation.combiner, {terms[j], terms[j + 1]}));
      tiles_.store(partial, at.own_row, terms.back());
    };
    tiles_.for_own_elements(operation.rows, 1, false, combine_own);

    const Id left = out_.variable(out_.number(type, 0));
    const Id right = out_.variable(out_.number(type, 0));
    const Collective among_team{.kind = Collective::Kind::reduce,
                                .fields = {{type, 0}},
                                .from = partial,
                                .to = totals,
                                .width = homes_.spread.team};
    out_.open({.op = Op::collective,
               .operands = {left, right},
               .where = tiles_.where,
               .collective = std::make_shared<Collective>(among_team)});
    out_.set(left, out_.apply(operation.combiner, {out_.get(left), out_.get(right)}));
    out_.close();

    tiles_.for_own_elements(operation.rows, 1, !is_held(operation.result), [&](const Element& at) {
      const Id total = tiles_.load(totals, at.own_row);
      tiles_.store(operation.result, tiles_.index_of(operation.result, at), total);
    });
  }

  const Kernel& kernel_;
  const Target& target_;
  Homes homes_;
  const std::map<Id, TilePipeline> pipelines_;
  Rewriter out_;
  TileWriter tiles_;
  /// While the body of a phase over elements is copied: that phase, and the element in hand.
  Id phase_ = 0;
  std::optional<Element> element_;
};

}  // namespace

Kernel lower_tiles(const Kernel& kernel, const Target& target) {
  return number_values(TileLowering(kernel, target).run());
}

}  // namespace sennit::passes
