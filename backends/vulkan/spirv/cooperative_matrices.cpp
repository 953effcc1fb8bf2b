// VK_KHR_cooperative_matrix does not say which thread has which element of a matrix. So products are added up
// in matrices of their own, for as long as a loop allows, and then pass through shared memory to their tile.
//
// Each intrinsic here starts with the type of factor, and names a matrix by its use and its number.

#include "passes/tiles/tile_writer.hpp"
#include "vulkan/spirv/rewrites.hpp"
#include "vulkan/spirv/writer.hpp"

namespace sennit::backend::spirv {
namespace {

/// As SPIR-V numbers them.
enum MatrixUse : u8 { left_matrix, right_matrix, sum_matrix };

class CooperativeUnit final : public passes::MatrixUnit {
public:
  explicit CooperativeUnit(const VulkanFeatures& features)
      : shapes_(features.matrices), width_(features.subgroup_width) {}

  std::optional<Plan> plan(const passes::Product& product, int /*items*/) const override {
    const auto found = shapes_.find(product.factor);
    if (found == shapes_.end()) return std::nullopt;
    const MatrixShape& shape = found->second;
    const int teams = width_ / 4;
    // Rows must start on multiples of 16 bytes.
    const int piece = 16 / ir::bytes_of(stored_type(product.factor));
    if (teams == 0 || shape.rows % teams != 0 || shape.columns % 8 != 0 ||
        product.columns % std::max(shape.columns, piece) != 0 ||
        product.depth % std::max(shape.depth, piece) != 0 || product.rows % piece != 0)
      return std::nullopt;
    return Plan{.spread = passes::Spread{.team = 4,
                                         .run = 2,
                                         .stack = shape.rows / teams,
                                         .row_step = teams,
                                         .woven_teams = teams,
                                         .team_step = 1},
                .can_linger = true};
  }

  void begin(passes::TileWriter& tiles, const passes::Product& product) const override {
    tiles.each_item([&](ir::Id) {
      for (int i = 0; i < bands(tiles, product) * blocks(product); ++i)
        emit(tiles, "clear", product, {sum_matrix, i});
    });
  }

  void multiply(passes::TileWriter& tiles, const passes::Product& product, bool lingers) const override {
    const MatrixShape& shape = shapes_.at(product.factor);
    if (!lingers) begin(tiles, product);
    tiles.each_item([&](ir::Id item) {
      const ir::Id first_row = tiles.out.apply(ir::Op::mul, tiles.divide(item, width_).first, shape.rows);
      const auto load = [&](MatrixUse use, int nth, ir::Id row, ir::Id column) {
        const auto& factor = use == left_matrix ? product.left : product.right;
        const bool by_columns =
            use == left_matrix ? !product.left_runs_in_depth : product.right_runs_in_depth;
        emit(tiles, "load", product, {use, nth, by_columns ? 1 : 0, tiles.home(factor.tile).storage.pitch},
             tiles.place(factor.tile, tiles.cell(factor, row, column), false));
      };
      for (int term = 0; term < product.depth; term += shape.depth) {
        for (int band = 0; band < bands(tiles, product); ++band)
          load(left_matrix, band, tiles.plus(first_row, band * tiles.homes.spread.band(tiles.items)),
               tiles.number(term));
        for (int block = 0; block < blocks(product); ++block) {
          load(right_matrix, 0, tiles.number(term), tiles.number(block * shape.columns));
          for (int band = 0; band < bands(tiles, product); ++band)
            emit(tiles, "multiply", product, {sum_matrix, band * blocks(product) + block, band, 0});
        }
      }
    });
    if (!lingers) finish(tiles, product);
  }

  void finish(passes::TileWriter& tiles, const passes::Product& product) const override {
    const MatrixShape& shape = shapes_.at(product.factor);
    const passes::Spread& spread = tiles.homes.spread;
    const int passage = tiles.scratch(ir::Role::shared, "sums", sum_type(product.factor),
                                      i64{spread.band(tiles.items)} * shape.columns);
    const int own_columns = tiles.own_columns(shape.columns);
    tiles.each_item([&](ir::Id item) {
      const ir::Id start =
          tiles.out.apply(ir::Op::mul, tiles.divide(item, width_).first, shape.rows * shape.columns);
      for (int nth = 0; nth < bands(tiles, product) * blocks(product); ++nth) {
        emit(tiles, "store", product, {sum_matrix, nth, 0, shape.columns}, tiles.place(passage, start, true));
        tiles.intrinsic("meet");
        for (int i = 0; i < spread.stack * own_columns; ++i) {
          const ir::Id row = tiles.row_of(item, tiles.number(i / own_columns));
          const ir::Id sum = tiles.load(
              passage,
              tiles.scaled(row, shape.columns, tiles.column_of(item, tiles.number(i % own_columns))));
          const ir::Id slot =
              tiles.slot(product.result, nth / blocks(product) * spread.stack + i / own_columns,
                         nth % blocks(product) * own_columns + i % own_columns);
          tiles.store(product.result, slot,
                      tiles.out.apply(ir::Op::add, {tiles.load(product.result, slot), sum}));
        }
        tiles.intrinsic("meet");
      }
    });
  }

private:
  static int bands(const passes::TileWriter& tiles, const passes::Product& product) {
    return product.rows / tiles.homes.spread.band(tiles.items);
  }
  int blocks(const passes::Product& product) const {
    return product.columns / shapes_.at(product.factor).columns;
  }

  static void emit(passes::TileWriter& tiles, const char* name, const passes::Product& product,
                   std::initializer_list<int> numbers, std::optional<ir::Id> place = {}) {
    std::vector operands{tiles.number(static_cast<int>(product.factor))};
    for (const int number : numbers) operands.push_back(tiles.number(number));
    if (place) operands.push_back(*place);
    tiles.intrinsic(name, std::move(operands));
  }

  std::map<ir::Factor, MatrixShape> shapes_;
  int width_;
};

}  // namespace

std::shared_ptr<const passes::MatrixUnit> cooperative_unit(const VulkanFeatures& features) {
  return features.matrices.empty() ? nullptr : std::make_shared<CooperativeUnit>(features);
}

Name Writer::matrix_type(ir::Factor factor, int use) {
  out_.require("CooperativeMatrixKHR");
  Name element;
  if (factor == ir::Factor::i8) {
    element = out_.declare(fmt::format("OpTypeInt {} 1", use == sum_matrix ? 32 : 8));
  } else if (use == sum_matrix) {
    element = out_.type(Scalar::f32);
  } else if (factor == ir::Factor::half) {
    out_.require("Float16");
    element = out_.declare("OpTypeFloat 16");
  } else {
    out_.require("BFloat16TypeKHR");
    out_.require("BFloat16CooperativeMatrixKHR");
    element = out_.declare("OpTypeFloat 16 BFloat16KHR");
  }
  const MatrixShape& shape = features_.matrices.at(factor);
  const Name scope = out_.word(subgroup_scope);
  const Name rows = out_.word(use == right_matrix ? shape.depth : shape.rows);
  const Name columns = out_.word(use == left_matrix ? shape.depth : shape.columns);
  return out_.declare(fmt::format("OpTypeCooperativeMatrixKHR {} {} {} {} {}", element, scope, rows, columns,
                                  out_.word(use)));
}

void Writer::write_intrinsic(const ir::Instruction& intrinsic) {
  const std::string& name = kernel_.intrinsics[intrinsic.immediate];
  if (name == "meet") return write_subgroup_barrier();
  const auto number = [&](int i) { return static_cast<int>(kernel_[intrinsic.operands[i]].immediate); };
  const auto factor = static_cast<ir::Factor>(number(0));
  const auto matrix = [&](int use, int nth) {
    Name& known = matrices_[{factor, use, nth}];
    if (known.empty()) known = out_.variable("Function", matrix_type(factor, use));
    return Place{known};
  };
  const auto value_of = [&](int use, int nth) { return load(matrix(use, nth), matrix_type(factor, use)); };
  const Name type = matrix_type(factor, number(1));
  const Place own = matrix(number(1), number(2));
  if (name == "clear") return store(own, out_.declare("OpConstantNull " + type));
  if (name == "multiply") {
    const Name left = value_of(left_matrix, number(3));
    const Name right = value_of(right_matrix, number(4));
    constexpr const char* all_signed =
        " MatrixASignedComponentsKHR|MatrixBSignedComponentsKHR|MatrixCSignedComponentsKHR|"
        "MatrixResultSignedComponentsKHR";
    return store(own, out_.value("OpCooperativeMatrixMulAddKHR", type, left, right,
                                 load(own, type) + (factor == ir::Factor::i8 ? all_signed : "")));
  }
  const Place cells = cell_of(kernel_[intrinsic.operands[5]], 0);
  const Name layout = fmt::format("{} {}{}", operand(intrinsic, 3), operand(intrinsic, 4), cells.operands);
  if (name == "load")
    return store(own, out_.value("OpCooperativeMatrixLoadKHR", type, cells.pointer, layout));
  out_.statement("OpCooperativeMatrixStoreKHR", cells.pointer, load(own, type), layout);
}

}  // namespace sennit::backend::spirv
