// The layouts here are those of the PTX manual's chapters on warp-level and warpgroup-level matrix
// instructions.

#include "ptx/tensor_cores.hpp"

#include <fmt/format.h>

#include "passes/tiles/fragment_unit.hpp"

namespace sennit::backend::ptx {
namespace {

using ir::Factor;
using ir::Id;
using passes::FragmentInstruction;
using passes::Product;
using passes::TileWriter;

/// Four threads share a row. A warp has 16 rows, and each thread two of them, 8 apart.
constexpr passes::Spread sums_of_warps{
    .team = 4, .run = 2, .stack = 2, .row_step = 8, .woven_teams = 8, .team_step = 1};

/// `pattern` for each of `count` numbers from `first` on, between commas.
std::string numbered(std::string_view pattern, int first, int count) {
  std::vector<std::string> parts;
  for (int i = first; i < first + count; ++i) parts.push_back(fmt::format(fmt::runtime(pattern), i));
  return fmt::format("{}", fmt::join(parts, ", "));
}

/// The constraints of inline assembly that reads and writes its first operands.
std::string updated(ir::Scalar type, int count) {
  return numbered(type == ir::Scalar::f32   ? R"("+f"(${}))"
                  : type == ir::Scalar::f64 ? R"("+d"(${}))"
                                            : R"("+r"(${}))",
                  0, count);
}

/// The part of an instruction's name that gives the types of the sums and of the factors.
std::string types_in_name(Factor factor) {
  const char* name = std::array{"f16", "bf16", "s8", "tf32", "f32", "f64"}[static_cast<int>(factor)];
  return fmt::format("{0}.{1}.{1}", factor == Factor::i8 ? "s32" : ir::name_of(sum_type(factor)), name);
}

/// An `mma` of 16 rows. Where the GPU has only those of 8, `rows` is 8, and the text has two.
FragmentInstruction mma(Factor factor, int depth, int rows = 16) {
  const ir::Scalar sum = sum_type(factor);
  const int words = depth * ir::bytes_of(stored_type(factor)) / (factor == Factor::f64 ? 32 : 16);
  const std::string name =
      fmt::format("mma.sync.aligned.m{}n8k{}.row.col.{}.{}", rows, depth, types_in_name(factor),
                  factor == Factor::i8 ? "s32" : ir::name_of(sum));
  const int parts = 16 / rows;
  std::string code;
  for (int part = 0; part < parts; ++part) {
    code += fmt::format("{0} {{{1}}}, {{{2}}}, {{{3}}}, {{{1}}};", name, numbered("%{}", 2 * part, 4 / parts),
                        numbered("%{}", 4 + part, 2 * words / parts), numbered("%{}", 4 + 2 * words, words));
  }
  const std::string sums = updated(sum, 4);
  return {factor,
          sums_of_warps,
          depth,
          words,
          4,
          1,
          fmt::format(R"(asm volatile("{}" : {} : {});)", code, sums,
                      numbered(factor == Factor::f64 ? R"("d"(${}))" : R"("r"(${}))", 4, 3 * words))};
}

/// The deepest first.
std::vector<FragmentInstruction> warp_instructions(int capability) {
  if (capability < 80) return {mma(Factor::half, 8), mma(Factor::i8, 16, 8)};
  std::vector all{mma(Factor::half, 16),    mma(Factor::half, 8), mma(Factor::bfloat16, 16),
                  mma(Factor::bfloat16, 8), mma(Factor::i8, 32),  mma(Factor::i8, 16),
                  mma(Factor::tf32, 8)};
  all.push_back(mma(Factor::f64, 4, capability >= 90 ? 16 : 8));
  return all;
}

/// Products by single warps, which every GPU since Turing has.
class WarpUnit : public passes::FragmentUnit {
public:
  explicit WarpUnit(const TensorCores& cores)
      : FragmentUnit(warp_instructions(cores.capability), true), cores_(cores) {}

  std::optional<AsyncCopies> async_copies() const override {
    if (cores_.capability < 80) return std::nullopt;
    return AsyncCopies{
        fmt::format(
            R"(asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" :: "r"({}), "l"((u64)(&$1) + $2), "r"($3) : "memory");)",
            address(0)),
        R"(asm volatile("cp.async.commit_group;" ::: "memory");)",
        R"(asm volatile("cp.async.wait_group $0;" ::: "memory");)", cores_.shared_bytes,
        cores_.reserved_bytes};
  }

protected:
  /// Of an operand that is a place in shared memory.
  std::string address(int operand) const {
    return fmt::format("(u32)(size_t){}(&${})", cores_.to_shared, operand);
  }

  /// `ldmatrix` reads four blocks of 8 by 8, each from the rows that 8 threads point to.
  std::vector<Id> load_fragment(TileWriter& tiles, const FragmentInstruction& instruction,
                                const Square& square, Id item) const override {
    if (stored_type(instruction.factor) != ir::Scalar::u16)
      return FragmentUnit::load_fragment(tiles, instruction, square, item);
    ir::Builder& out = tiles.out;
    const int blocks = 2 * instruction.words;
    const auto [block, row] = tiles.divide(tiles.divide(item, 8 * blocks).second, 8);
    const auto [deeper, lower] = tiles.divide(block, 2);
    Id line = tiles.scaled(lower, 8, square.first_line);
    Id term = tiles.scaled(deeper, 8, square.first_term);
    Id& pointed = square.runs_in_depth ? line : term;
    pointed = out.apply(ir::Op::add, {pointed, row});

    const int loaded = tiles.scratch(ir::Role::per_item, "fragment", ir::Scalar::u32, blocks);
    std::vector<Id> operands(blocks);
    for (int i = 0; i < blocks; ++i) operands[i] = tiles.place(loaded, tiles.number(i), true);
    operands.push_back(tiles.place(square.factor.tile, tiles.cell(square.factor, line, term), false));
    tiles.intrinsic(
        fmt::format(
            R"(asm volatile("ldmatrix.sync.aligned.m8n8.x{0}{1}.shared.b16 {{{2}}}, [%{0}];" : {3} : "r"({4}) : "memory");)",
            blocks, square.runs_in_depth ? "" : ".trans", numbered("%{}", 0, blocks),
            numbered(R"("=r"(${}))", 0, blocks), address(blocks)),
        operands);
    std::vector<Id> words(blocks);
    for (int i = 0; i < blocks; ++i) words[i] = tiles.load(loaded, tiles.number(i));
    return words;
  }

private:
  TensorCores cores_;
};

/// Hopper's products by four warps, which read their factors straight from shared memory while the threads go
/// on.
class WarpgroupUnit final : public WarpUnit {
public:
  using WarpUnit::WarpUnit;

  std::optional<Plan> plan(const Product& product, int items) const override {
    if (!takes(product, items)) return WarpUnit::plan(product, items);
    return Plan{sums_of_warps, /*takes_left_from_registers=*/is_short(product), /*swizzles=*/true,
                /*can_linger=*/true};
  }

  std::string publish() const override {
    return R"(asm volatile("fence.proxy.async.shared::cta;" ::: "memory");)";
  }

  /// The Tensor Memory Accelerator, whose signals are mbarriers.
  std::optional<CopyEngine> copy_engine() const override {
    const auto on_signal = [&](std::string_view code, std::string_view more = {}) {
      return fmt::format(R"(asm volatile("{}" :: "r"({}){} : "memory");)", code, address(0), more);
    };
    const auto start = [](int map, int rank) {
      return fmt::format(
          R"(asm volatile("cp.async.bulk.tensor.{}d.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2, {{{}}}], [%0];" :: "r"((u32)__cvta_generic_to_shared(&$0)), "r"((u32)__cvta_generic_to_shared(&$1)), "l"(&map{}), {} : "memory");)",
          rank, numbered("%{}", 3, rank), map, numbered(R"("r"(${}))", 2, rank));
    };
    return CopyEngine{"$0 = has_maps;",
                      on_signal("mbarrier.init.shared::cta.b64 [%0], 1; fence.proxy.async.shared::cta;"),
                      on_signal("mbarrier.inval.shared::cta.b64 [%0];"),
                      on_signal("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], $1;"),
                      on_signal("{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, "
                                "[%0], %1; @!done bra again; }",
                                R"(, "r"($1))"),
                      start};
  }

  void multiply(TileWriter& tiles, const Product& product, bool lingers) const override {
    if (!takes(product, tiles.items)) return WarpUnit::multiply(tiles, product, lingers);
    const int bands = product.rows / sums_of_warps.band(tiles.items);
    const int steps = product.depth / depth_of(product);
    const bool is_left_held = tiles.home(product.left.tile).is_in_registers;
    const int words = is_left_held
                          ? tiles.scratch(ir::Role::per_item, "fragments", ir::Scalar::u32, 4 * bands * steps)
                          : -1;
    tiles.each_item([&](Id item) {
      if (is_left_held) {
        for (int i = 0; i < bands * steps; ++i) {
          const std::vector<Id> fragment = held_fragment(tiles, product.left.tile, i % bands,
                                                         tiles.number(i / bands * depth_of(product)), 2);
          for (int word = 0; word < 4; ++word) tiles.store(words, tiles.number(4 * i + word), fragment[word]);
        }
        pin(tiles, words, "");
      }
      pin(tiles, product.result, "wgmma.fence.sync.aligned;");
      for (int band = 0; band < bands; ++band) multiply_band(tiles, product, item, band, words);
      tiles.intrinsic(R"(asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");)");
      await(tiles, product, lingers ? 1 : 0);
    });
  }

  void finish(TileWriter& tiles, const Product& product) const override {
    tiles.each_item([&](Id) { await(tiles, product, 0); });
  }

private:
  static constexpr int threads = 128;
  static constexpr int rows = 64;

  static int size_of(const Product& product) { return ir::bytes_of(stored_type(product.factor)); }
  static bool is_short(const Product& product) { return size_of(product) == 2; }
  /// Of one instruction.
  static int depth_of(const Product& product) { return 32 / size_of(product); }

  /// Only 16-bit floats can lie either way.
  static bool takes(const Product& product, int items) {
    const int panel = passes::Storage::panel_bytes / size_of(product);
    const auto fits = [&](bool runs_in_depth, int lines) {
      return runs_in_depth ? product.depth % panel == 0 : is_short(product) && lines % panel == 0;
    };
    return product.factor != Factor::f32 && product.factor != Factor::f64 && items % threads == 0 &&
           product.depth % depth_of(product) == 0 && product.columns % 16 == 0 && product.columns <= 256 &&
           fits(product.left_runs_in_depth, product.rows) &&
           fits(product.right_runs_in_depth, product.columns);
  }

  /// An instruction that the compiler takes to change all of a per-item array, and so moves no use of it
  /// across.
  static void pin(TileWriter& tiles, int array, std::string_view code) {
    const auto count = static_cast<int>(tiles.out.kernel().arrays[array].count);
    std::vector<Id> places(count);
    for (int i = 0; i < count; ++i) places[i] = tiles.place(array, tiles.number(i), true);
    tiles.intrinsic(
        fmt::format(R"(asm volatile("{}" : {} :: "memory");)", code, updated(tiles.type_of(array), count)),
        places);
  }

  static void await(TileWriter& tiles, const Product& product, int unfinished) {
    pin(tiles, product.result, fmt::format("wgmma.wait_group.sync.aligned {};", unfinished));
  }

  /// The descriptor of a swizzled factor, for the `nth` instruction along its depth. `start` is the address
  /// of its first term. In units of 16 bytes, it has the address, the distance between panels, and that
  /// between runs of 8 lines; then the kind of swizzle.
  static std::string descriptor(const passes::Storage& storage, bool runs_in_depth, std::string_view start,
                                int nth) {
    constexpr u64 line_units = passes::Storage::panel_bytes / 16;
    const u64 panel_units = storage.lines * line_units;
    const u64 offset = runs_in_depth ? nth / 4 * panel_units + nth % 4 * 2 : nth * 16 * line_units;
    const u64 high = 8 * line_units | u64{1} << 30;
    return fmt::format(R"("l"((u64){:#x} << 32 | ({} + {:#x}u)))", high, start,
                       offset | (runs_in_depth ? 1 : panel_units) << 16);
  }

  void multiply_band(TileWriter& tiles, const Product& product, Id item, int band, int words) const {
    const int sums = product.columns / 2;
    const int bands = product.rows / sums_of_warps.band(tiles.items);
    std::vector<Id> operands(sums);
    for (int i = 0; i < sums; ++i)
      operands[i] = tiles.place(product.result,
                                tiles.slot(product.result, 2 * band + i / 2 % 2, i / 4 * 2 + i % 2), true);
    const Id zero = tiles.number(0);
    operands.push_back(tiles.place(product.right.tile, tiles.cell(product.right, zero, zero), false));
    std::string text = fmt::format("{{\n  const u32 right = {} >> 4;\n", address(sums));
    if (words < 0) {
      const Id row = tiles.scaled(tiles.divide(item, threads).first, rows,
                                  tiles.number(band * sums_of_warps.band(tiles.items)));
      operands.push_back(tiles.place(product.left.tile, tiles.cell(product.left, row, zero), false));
      text += fmt::format("  const u32 left = {} >> 4;\n", address(sums + 1));
    }
    // After the factors: add to the sums, negate neither factor, and which of them are transposed.
    std::string options = product.factor == Factor::i8 ? "1" : "1, 1, 1";
    if (is_short(product) && words < 0) options += product.left_runs_in_depth ? ", 0" : ", 1";
    if (is_short(product)) options += product.right_runs_in_depth ? ", 0" : ", 1";
    const std::string code = fmt::format(
        "wgmma.mma_async.sync.aligned.m64n{}k{}.{} {{{}}}, {}, %{}, {};", product.columns, depth_of(product),
        types_in_name(product.factor), numbered("%{}", 0, sums),
        words < 0 ? numbered("%{}", sums + 1, 1) : "{" + numbered("%{}", sums + 1, 4) + "}", sums, options);
    for (int nth = 0; nth < product.depth / depth_of(product); ++nth) {
      const std::string left = words < 0 ? descriptor(tiles.home(product.left.tile).storage,
                                                      product.left_runs_in_depth, "left", nth)
                                         : numbered(R"("r"(${}))", static_cast<int>(operands.size()), 4);
      for (int word = 0; word < 4 && words >= 0; ++word)
        operands.push_back(tiles.place(words, tiles.number(4 * (nth * bands + band) + word), false));
      text += fmt::format(
          "  asm volatile(\"{}\" : {} : {}, {} : \"memory\");\n", code,
          updated(sum_type(product.factor), sums),
          descriptor(tiles.home(product.right.tile).storage, product.right_runs_in_depth, "right", nth),
          left);
    }
    tiles.intrinsic(text + "}", std::move(operands));
  }
};

}  // namespace

std::shared_ptr<const passes::MatrixUnit> matrix_unit(const TensorCores& cores) {
  if (cores.has_warpgroups) return std::make_shared<WarpgroupUnit>(cores);
  return cores.capability >= 75 ? std::make_shared<WarpUnit>(cores) : nullptr;
}

bool uses_warpgroups(const ir::Signature& kernel) {
  return std::ranges::any_of(kernel.intrinsics,
                             [](const std::string& text) { return text.find("wgmma") != std::string::npos; });
}

}  // namespace sennit::backend::ptx
