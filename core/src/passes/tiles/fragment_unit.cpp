#include "passes/tiles/fragment_unit.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

constexpr int square_lines = 16;

}  // namespace

const FragmentInstruction* FragmentUnit::find(const Product& product) const {
  const auto found = std::ranges::find_if(instructions_, [&](const FragmentInstruction& each) {
    return each.factor == product.factor && product.depth % each.depth == 0;
  });
  return found != instructions_.end() && product.columns % square_lines == 0 ? &*found : nullptr;
}

std::optional<MatrixUnit::Plan> FragmentUnit::plan(const Product& product, int /*items*/) const {
  const FragmentInstruction* instruction = find(product);
  if (instruction == nullptr) return std::nullopt;
  return Plan{instruction->spread, team_shares_line_ && stored_type(product.factor) == Scalar::u16};
}

std::vector<Id> FragmentUnit::load_fragment(TileWriter& tiles, const FragmentInstruction& instruction,
                                            const Square& square, Id item) const {
  const Spread& spread = instruction.spread;
  const Scalar type = stored_type(instruction.factor);
  const int per_word = std::max(4 / bytes_of(type), 1);
  const auto [team, member] =
      tiles.divide(tiles.divide(item, spread.team * spread.woven_teams).second, spread.team);
  const Id line = tiles.out.apply(Op::add, {square.first_line, team_shares_line_ ? team : member});
  const Id term =
      tiles.scaled(team_shares_line_ ? member : team, instruction.thread_step * per_word, square.first_term);
  std::vector<Id> words;
  for (int word = 0; word < instruction.words; ++word) {
    for (int below = 0; below < square_lines; below += spread.team * spread.run) {
      words.push_back(packed_word(tiles.out, type, [&](int i) {
        const Id row = tiles.plus(line, below);
        return tiles.load(
            square.factor.tile,
            tiles.cell(square.factor, row, tiles.plus(term, word * instruction.word_step * per_word + i)));
      }));
    }
  }
  return words;
}

std::vector<Id> FragmentUnit::held_fragment(TileWriter& tiles, int tile, int band, Id first_term, int words) {
  const Spread& spread = tiles.homes.spread;
  const Id first = tiles.divide(first_term, spread.team).first;
  std::vector<Id> fragment;
  for (int word = 0; word < words; ++word) {
    for (int level = 0; level < spread.stack; ++level) {
      const Id row = tiles.number(band * spread.stack + level);
      fragment.push_back(packed_word(tiles.out, Scalar::u16, [&](int i) {
        return tiles.load(tile, tiles.slot(tile, row, tiles.plus(first, word * spread.run + i)));
      }));
    }
  }
  return fragment;
}

void FragmentUnit::multiply(TileWriter& tiles, const Product& product, bool /*lingers*/) const {
  const FragmentInstruction& instruction = *find(product);
  const Spread& spread = instruction.spread;
  const int band_rows = spread.band(tiles.items);
  const int block_columns = spread.team * spread.run;
  const int blocks_a_square = square_lines / block_columns;
  const auto add = [&](int band, int block, const std::vector<Id>& left, const std::vector<Id>& right) {
    std::vector<Id> operands;
    for (int i = 0; i < spread.stack * spread.run; ++i) {
      const Id slot = tiles.slot(product.result, band * spread.stack + i / spread.run,
                                 block * spread.run + i % spread.run);
      operands.push_back(tiles.place(product.result, slot, true));
    }
    operands.insert(operands.end(), left.begin(), left.end());
    for (int word = 0; word < instruction.words; ++word)
      operands.push_back(right[word * blocks_a_square + block % blocks_a_square]);
    tiles.intrinsic(instruction.text, std::move(operands));
  };
  tiles.each_item([&](Id item) {
    const Id first_row =
        tiles.out.apply(Op::mul, tiles.divide(item, spread.team * spread.woven_teams).first, square_lines);
    const auto add_terms = [&](Id term) {
      std::vector<std::vector<Id>> left(product.rows / band_rows);
      for (int band = 0; band < std::ssize(left); ++band) {
        left[band] = tiles.home(product.left.tile).is_in_registers
                         ? held_fragment(tiles, product.left.tile, band, term, instruction.words)
                         : load_fragment(tiles, instruction,
                                         {product.left, product.left_runs_in_depth,
                                          tiles.plus(first_row, band * band_rows), term},
                                         item);
      }
      for (int column = 0; column < product.columns; column += square_lines) {
        const Square square{{product.right.tile, !product.right.is_transposed},
                            product.right_runs_in_depth,
                            tiles.number(column),
                            term};
        const std::vector<Id> right = load_fragment(tiles, instruction, square, item);
        for (int i = 0; i < blocks_a_square * std::ssize(left); ++i)
          add(i / blocks_a_square, column / block_columns + i % blocks_a_square, left[i / blocks_a_square],
              right);
      }
    };
    tiles.count(product.depth, instruction.depth, add_terms, true);
  });
}

}  // namespace sennit::passes
