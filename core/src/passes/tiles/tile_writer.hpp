#pragma once

#include "passes/tiles/homes.hpp"

namespace sennit::passes {

/// One element of a shape. In a spread, it also has its item, and its place among that item's rows and
/// columns.
struct Element {
  ir::Id row;
  ir::Id column;
  ir::Id item = 0;
  ir::Id own_row = 0;
  ir::Id own_column = 0;
};

/// A load that a later round of the present loop will make.
struct Upcoming {
  const ir::TileOperation* load;
  ir::Window window;
  /// The indices of the view's other dimensions.
  std::vector<ir::Id> outer;
};

/// One word of the scalars that `part(i)` gives, the first in its lowest bits.
ir::Id packed_word(ir::Builder& out, ir::Scalar type, const std::function<ir::Id(int)>& part);

/// A builder that knows where tiles live. All its indices are of type i32.
class TileWriter {
public:
  using Id = ir::Id;
  using Operand = ir::TileOperation::Operand;
  using Visit = std::function<void(const Element&)>;

  /// Gives the tiles' arrays their new roles and sizes.
  TileWriter(ir::Builder& out, const Homes& homes, const Target& target);

  // tile_writer.cpp

  Id number(i64 value) const { return out.number(ir::Scalar::i32, value); }
  /// `a * factor + b`.
  Id scaled(Id a, i64 factor, Id b) const {
    return out.apply(ir::Op::add, {out.apply(ir::Op::mul, a, factor), b});
  }
  Id plus(Id a, i64 b) const { return out.apply(ir::Op::add, a, b); }
  /// Of a number that is not negative.
  std::pair<Id, Id> divide(Id a, int divisor) const;
  /// Calls `body` for 0, `step`... below `end`, in a loop if there are several.
  void count(int end, int step, const std::function<void(Id)>& body, bool unrolls = false) const;
  /// A phase with one index for each item.
  void each_item(const std::function<void(Id item)>& body) const { out.phase(number(items), body); }
  /// An array that lives from here to its last use.
  int scratch(ir::Role role, std::string label, ir::Scalar type, i64 size) const;

  const Home& home(int tile) const { return homes.of.at(tile); }
  ir::Scalar type_of(int array) const { return out.kernel().arrays[array].scalar; }
  Id load(int array, Id index) const {
    return out.load(access_to(out, array), type_of(array), index, where)[0];
  }
  void store(int array, Id index, Id value) const { out.store(access_to(out, array), index, {value}, where); }
  Id place(int array, Id index, bool is_written) const;
  void intrinsic(std::string text, std::vector<Id> operands = {}) const;

  /// How many rows and columns of a shape each item has, and which.
  int own_rows(int rows) const { return rows / homes.spread.band(items) * homes.spread.stack; }
  int own_columns(int columns) const { return columns == 1 ? 1 : columns / homes.spread.team; }
  Id row_of(Id item, Id own_row) const;
  Id column_of(Id item, Id own_column) const;
  /// An index into the array of a tile in registers.
  Id slot(int tile, Id own_row, Id own_column) const;
  Id slot(int tile, int own_row, int own_column) const {
    return number(own_row * own_columns(home(tile).columns) + own_column);
  }
  /// An index into that of a tile in memory.
  Id cell(const Operand& operand, Id row, Id column) const;
  /// The same for either home. A single row or column is repeated.
  Id index_of(int tile, const Element& element) const;

  /// A phase in which each item visits its own elements, or every `step`th of a row. With `visits_once`, only
  /// the first of a team visits a single column.
  void for_own_elements(int rows, int columns, bool visits_once, const Visit& visit, int step = 1) const;
  /// Visits all elements of a shape, row by row or column by column.
  void for_elements(int rows, int columns, bool by_columns, const Visit& visit) const;

  // move_tiles.cpp

  /// Loads a tile into shared memory, 16 bytes at a time. If it `can_copy_async`, the caller must wait for
  /// it.
  void start_copies(const ir::TileOperation& load, const ir::Window& window, bool has_own_barriers) const;
  /// In a phase: an item's share of a load from any window.
  void load_slowly(const ir::TileOperation& load, const ir::Window& window, Id item) const;
  void move(const ir::TileOperation& operation, const ir::Window& window) const;

  // multiply_in_registers.cpp, multiply_in_vectors.cpp

  void multiply_in_registers(const Product& product) const;
  void multiply_in_vectors(const Product& product) const;
  /// In round `round` of `rounds`, of step `step` of `steps`, fetches that share of the upcoming loads.
  void prefetch(Id step, int steps, Id round, int rounds) const;

  ir::Builder& out;
  const Homes& homes;
  const Target& target;
  const int items;
  /// Of the operation in hand.
  Where where;
  /// Of each tile in a pipeline, the copy that is in use.
  std::map<int, Id> stages;
  std::vector<Upcoming> upcoming;

private:
  void in_turns(Id item, int lines, int length, const std::function<void(Id line, Id step)>& body) const;
  /// 16 aligned bytes, or zeros.
  std::vector<Id> load_piece(int buffer, Id place, Id is_inside) const;
  void move_by_elements(const ir::TileOperation& operation, const ir::Window& window) const;
  void move_by_lines(const ir::TileOperation& operation, const ir::Window& window) const;
  void store_runs(const ir::TileOperation& operation, const ir::Window& window) const;
};

}  // namespace sennit::passes
