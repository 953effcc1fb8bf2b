#pragma once

#include "passes/tiles/tile_writer.hpp"

namespace sennit::passes {

/// An instruction by which a subgroup adds to a block of 16 rows of sums. Each thread gives it a *fragment*
/// of each factor: a few words from some rows of the left one, or columns of the right one, which are its
/// *lines*.
struct FragmentInstruction {
  ir::Factor factor;
  Spread spread;
  /// The terms of each sum, and the words that a thread has of one line.
  int depth;
  int words;
  /// Counted in words along a line: from one of a thread's to its next, and to those of the line's next
  /// thread.
  int word_step;
  int thread_step;
  /// Its operands are the places of the thread's sums, row by row, and then the words of the left factor,
  /// word by word for all its lines, and those of the right one. A word is a u32, unless the factors are
  /// doubles.
  std::string text;
};

/// A matrix unit of such instructions.
class FragmentUnit : public MatrixUnit {
public:
  /// With `team_shares_line`, a team has the words of one line, as on NVIDIA's GPUs. Else each member of it
  /// has another line.
  FragmentUnit(std::vector<FragmentInstruction> instructions, bool team_shares_line)
      : instructions_(std::move(instructions)), team_shares_line_(team_shares_line) {}

  std::optional<Plan> plan(const Product& product, int items) const override;
  void multiply(TileWriter& tiles, const Product& product, bool lingers) const override;

protected:
  /// 16 lines of a factor, from one term on. As an operand, its rows are the lines.
  struct Square {
    ir::TileOperation::Operand factor;
    bool runs_in_depth;
    ir::Id first_line;
    ir::Id first_term;
  };

  const FragmentInstruction* find(const Product& product) const;
  /// A thread's words of the square, in the order of a left factor's.
  virtual std::vector<ir::Id> load_fragment(TileWriter& tiles, const FragmentInstruction& instruction,
                                            const Square& square, ir::Id item) const;
  /// The same of a tile of 16-bit floats in registers, which lie as the sums of an earlier product did.
  static std::vector<ir::Id> held_fragment(TileWriter& tiles, int tile, int band, ir::Id first_term,
                                           int words);

private:
  std::vector<FragmentInstruction> instructions_;
  bool team_shares_line_;
};

}  // namespace sennit::passes
