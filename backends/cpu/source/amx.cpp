// AMX has eight registers of 16 rows of 64 bytes. Four hold a block of 32 by 32 sums, and two each factor. A
// row of the right factor has, for each of 16 columns, one word of neighbouring terms.

#include "cpu/source/amx.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "passes/tiles/tile_writer.hpp"

namespace sennit::backend {
namespace {

class AmxUnit final : public passes::MatrixUnit {
public:
  std::optional<Plan> plan(const passes::Product& product, int /*items*/) const override {
    const bool has_type = product.factor == ir::Factor::bfloat16 || product.factor == ir::Factor::i8;
    const bool has_shape = product.rows % block == 0 && product.columns % block == 0 &&
                           product.depth % (side * per_word(product)) == 0;
    return has_type && has_shape ? std::optional(Plan{}) : std::nullopt;
  }

  void multiply(passes::TileWriter& tiles, const passes::Product& product, bool /*lingers*/) const override {
    const int words = product.depth / per_word(product);
    const int left = product.left_runs_in_depth ? product.left.tile : by_rows(tiles, product);
    const int left_pitch = product.left_runs_in_depth ? tiles.home(left).storage.pitch : product.depth;
    const int right = interleaved(tiles, product);
    const int sums_pitch = tiles.home(product.result).storage.pitch;
    const int size = ir::bytes_of(stored_type(product.factor));

    tiles.intrinsic(R"({
  alignas(64) static const u8 shapes[64] = {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 64, 0, 64, 0, 64, 0, 64, 0, 64, 0, 64, 0, 64, 0, 64, 0,
      0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 16, 16, 16, 16, 16, 16, 16, 16};
  asm volatile("ldtilecfg %0" :: "m"(shapes));
})");
    tiles.count(product.columns, block, [&](ir::Id column) {
      tiles.count(product.rows, block, [&](ir::Id row) {
        const auto move_sums = [&](bool stores) {
          for (int i = 0; i < 4; ++i) {
            const ir::Id index =
                tiles.plus(tiles.scaled(row, sums_pitch, column), (i / 2 * sums_pitch + i % 2) * side);
            move(tiles, i, product.result, index, 4 * sums_pitch, stores);
          }
        };
        move_sums(false);
        tiles.count(words / side, 1, [&](ir::Id round) {
          const ir::Id step = tiles.scaled(tiles.divide(column, block).first, product.rows / block,
                                           tiles.divide(row, block).first);
          tiles.prefetch(step, product.rows * product.columns / block / block, round, words / side);
          const ir::Id in_left =
              tiles.scaled(row, left_pitch, tiles.out.apply(ir::Op::mul, round, row_bytes / size));
          const ir::Id in_right =
              tiles.scaled(column, words, tiles.out.apply(ir::Op::mul, round, side * block));
          for (int i = 0; i < 4; ++i) {
            if (i % 2 == 0)
              move(tiles, 4 + i / 2, left, tiles.plus(in_left, i / 2 * side * left_pitch), left_pitch * size,
                   false);
            if (i < 2) move(tiles, 6 + i, right, tiles.plus(in_right, i * side), 4 * block, false);
            tiles.intrinsic(fmt::format(R"(asm volatile("{} %%tmm{}, %%tmm{}, %%tmm{}" ::);)",
                                        product.factor == ir::Factor::i8 ? "tdpbssd" : "tdpbf16ps", 6 + i % 2,
                                        4 + i / 2, i));
          }
        });
        move_sums(true);
      });
    });
    tiles.intrinsic(R"(asm volatile("tilerelease");)");
  }

private:
  static constexpr int side = 16;
  static constexpr int block = 2 * side;
  static constexpr int row_bytes = 64;

  static int per_word(const passes::Product& product) {
    return 4 / ir::bytes_of(stored_type(product.factor));
  }

  static void move(passes::TileWriter& tiles, int to, int array, ir::Id index, int pitch_bytes, bool stores) {
    tiles.intrinsic(fmt::format(R"(asm volatile("{}" :: "r"(&$0), "r"({}l) : "memory");)",
                                stores ? fmt::format("tilestored %%tmm{}, (%0,%1)", to)
                                       : fmt::format("tileloadd (%0,%1), %%tmm{}", to),
                                pitch_bytes),
                    {tiles.place(array, index, stores)});
  }

  static int by_rows(passes::TileWriter& tiles, const passes::Product& product) {
    const int copy = tiles.scratch(ir::Role::shared, "factor", stored_type(product.factor),
                                   i64{product.rows} * product.depth);
    tiles.for_elements(product.rows, product.depth, false, [&](const passes::Element& at) {
      const ir::Id value = tiles.load(product.left.tile, tiles.cell(product.left, at.row, at.column));
      tiles.store(copy, tiles.scaled(at.row, product.depth, at.column), value);
    });
    return copy;
  }

  /// The right factor as words, in strips of 32 columns.
  static int interleaved(passes::TileWriter& tiles, const passes::Product& product) {
    const int words = product.depth / per_word(product);
    const int copy = tiles.scratch(ir::Role::shared, "words", ir::Scalar::u32, i64{words} * product.columns);
    tiles.count(product.columns, block, [&](ir::Id first) {
      tiles.for_elements(words, block, false, [&](const passes::Element& at) {
        const ir::Id column = tiles.out.apply(ir::Op::add, {first, at.column});
        const ir::Id word = passes::packed_word(tiles.out, stored_type(product.factor), [&](int i) {
          return tiles.load(
              product.right.tile,
              tiles.cell(product.right, tiles.scaled(at.row, per_word(product), tiles.number(i)), column));
        });
        tiles.store(copy, tiles.scaled(first, words, tiles.scaled(at.row, block, at.column)), word);
      });
    });
    return copy;
  }
};

}  // namespace

bool can_use_amx() {
#ifdef __x86_64__
  static const bool is_allowed = [] {
    constexpr unsigned bfloat16_tiles_and_bytes = 1U << 22 | 1U << 24 | 1U << 25;
    constexpr int request_permission = 0x1023;
    constexpr int tile_data = 18;
    unsigned unused = 0;
    unsigned features = 0;
    return __get_cpuid_count(7, 0, &unused, &unused, &unused, &features) != 0 &&
           (~features & bfloat16_tiles_and_bytes) == 0 &&
           syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
  }();
  return is_allowed;
#else
  return false;
#endif
}

std::shared_ptr<const passes::MatrixUnit> amx_unit() { return std::make_shared<AmxUnit>(); }

}  // namespace sennit::backend
