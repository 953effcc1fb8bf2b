// Loads and stores of tiles. Each has a fast way for the windows that allow it, which it looks for when it
// runs.

#include "ir/collective.hpp"
#include "passes/tiles/tile_writer.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

/// What a thread copies at once.
constexpr int piece_bytes = 16;

int moved_tile(const TileOperation& move) {
  return move.kind == TileOperation::Kind::load ? move.result : move.left.tile;
}

/// Whether a window starts inside its matrix or past it, and has contiguous rows that start on multiples of
/// `unit`.
Id is_regular(Builder& out, const Window& window, int unit) {
  const Id starts =
      out.apply(Op::bit_or, {out.apply(Op::bit_or, {window.start, window.down.stride}), window.across.first});
  const Id is_aligned = out.apply(Op::eq, out.apply(Op::bit_and, starts, unit - 1), 0);
  const Id least = out.apply(Op::min, {window.down.first, window.across.first});
  const Id is_natural = out.apply(Op::le, {out.number(Scalar::i64, 0), least});
  return out.apply(
      Op::bit_and,
      {out.apply(Op::bit_and, {is_aligned, out.apply(Op::eq, window.across.stride, 1)}), is_natural});
}

/// How many of a regular window's `most` rows or columns lie in the matrix.
Id inside_along(Builder& out, const Window::Axis& axis, int most) {
  return axis.steps_before(out, axis.extent, most);
}

Id regular_place(Builder& out, Window window, Id line, Id step) {
  window.across.stride = out.number(Scalar::i64, 1);
  return window.place(out, line, step);
}

bool has_pieces(const Kernel& kernel, const Homes& homes, const TileOperation& load) {
  const Array& buffer = kernel.arrays[load.buffer];
  const Home& to = homes.of.at(load.result);
  return !to.is_in_registers && buffer.role == Role::in && buffer.alignment >= piece_bytes &&
         to.storage.length * buffer.element_bytes % piece_bytes == 0;
}

void either(Builder& out, Id condition, const std::function<void()>& fast,
            const std::function<void()>& general) {
  out.open({.op = Op::branch, .operands = {condition}});
  fast();
  out.open_otherwise();
  general();
  out.close();
}

}  // namespace

bool can_copy_async(const Kernel& kernel, const Target& target, const Homes& homes,
                    const TileOperation& load) {
  return target.matrix_unit && target.matrix_unit->async_copies() && has_pieces(kernel, homes, load);
}

std::vector<Id> TileWriter::load_piece(int buffer, Id place, Id is_inside) const {
  const Scalar type = type_of(buffer);
  const Scalar word = bytes_of(type) < 4 ? Scalar::u32 : type;
  std::vector<Id> words(piece_bytes / bytes_of(word));
  for (Id& each : words) each = out.variable(out.number(word, 0));
  out.branch(is_inside, [&] {
    const Access access{buffer, piece_bytes, 0, static_cast<int>(words.size())};
    const std::vector<Id> found =
        out.load(access, word, divide(place, piece_bytes / bytes_of(type)).first, where);
    for (std::size_t i = 0; i < words.size(); ++i) out.set(words[i], found[i]);
  });
  std::vector<Id> values;
  for (const Id each : words) {
    for (int shift = 0; shift < bits_of(word); shift += bits_of(type))
      values.push_back(out.cast(type, shift == 0 ? out.get(each) : out.apply(Op::shr, out.get(each), shift)));
  }
  return values;
}

/// The rare ways are not unrolled, or they would decide how many registers the kernel takes.
void TileWriter::in_turns(Id item, int lines, int length, const std::function<void(Id, Id)>& body) const {
  std::apply(body, divide(out.open({Op::loop, Scalar::i32, {item, number(lines * length), number(items)}, 1}),
                          length));
  out.close();
}

void TileWriter::load_slowly(const TileOperation& load, const Window& window, Id item) const {
  const Storage& storage = home(load.result).storage;
  in_turns(item, storage.lines, storage.length, [&](Id line, Id step) {
    const Id value =
        (storage.is_transposed ? window.transposed() : window).load(out, load.buffer, line, step, where);
    store(load.result, cell({load.result, storage.is_transposed}, line, step), value);
  });
}

void TileWriter::start_copies(const TileOperation& load, const Window& window, bool has_own_barriers) const {
  const Storage& storage = home(load.result).storage;
  const Operand by_lines{load.result, storage.is_transposed};
  const Window lines = storage.is_transposed ? window.transposed() : window;
  const int size = bytes_of(type_of(load.result));
  const int piece = piece_bytes / size;
  const bool is_async = can_copy_async(out.kernel(), target, homes, load);
  const int pieces = storage.length / piece;
  const Id lines_inside = inside_along(out, lines.down, storage.lines);
  const Id length_inside = inside_along(out, lines.across, storage.length);
  const Id item =
      out.open({Op::phase, Scalar::i32, {number(items)}, has_own_barriers ? ir::has_own_barriers : 0});
  const auto start = [&](Id to, Id from, Id bytes_further, Id bytes) {
    intrinsic(target.matrix_unit->async_copies()->start,
              {place(load.result, to, true), place(load.buffer, from, false), bytes_further, bytes});
  };

  // An item's pieces lie one below the other, so each costs a sum, a test and the copy.
  const int lines_a_turn = items / pieces;
  const auto by_whole_pieces = [&] {
    const auto [line, nth] = divide(item, pieces);
    const Id step = out.apply(Op::mul, nth, piece);
    const Id from = regular_place(out, lines, line, step);
    const Id is_column = out.apply(Op::lt, {step, length_inside});
    const Id lines_left = out.apply(Op::sub, {out.select(is_column, lines_inside, number(0)), line});
    std::vector<std::pair<Id, std::vector<Id>>> loaded;
    for (int below = 0; below < storage.lines; below += lines_a_turn) {
      const Id to = plus(cell(by_lines, plus(line, below % 8), step), below / 8 * 8 * storage.pitch);
      const Id is_inside = out.apply(Op::lt, {number(below), lines_left});
      if (is_async) {
        const Id bytes_further = out.apply(Op::mul, lines.down.stride, i64{below} * size);
        start(to, from, bytes_further, out.select(is_inside, number(piece_bytes), number(0)));
      } else {
        loaded.emplace_back(
            to,
            load_piece(load.buffer, out.apply(Op::add, {from, out.apply(Op::mul, lines.down.stride, below)}),
                       is_inside));
      }
    }
    for (const auto& [to, values] : loaded)
      out.store({load.result, piece_bytes, 0, piece}, divide(to, piece).first, values, where);
  };
  const auto by_pieces = [&] {
    in_turns(item, storage.lines, pieces, [&](Id line, Id nth) {
      const Id step = out.apply(Op::mul, nth, piece);
      const Id is_line = out.apply(Op::lt, {line, lines_inside});
      const Id left = out.apply(Op::sub, {out.select(is_line, length_inside, number(0)), step});
      const Id to = cell(by_lines, line, step);
      const Id from = regular_place(out, lines, line, step);
      const Id bytes = out.apply(Op::mul, out.apply(Op::min, out.apply(Op::max, left, 0), piece), size);
      start(to, from, number(0), bytes);
    });
  };
  const auto by_elements = [&] { load_slowly(load, window, item); };

  const Id is_aligned = is_regular(out, lines, piece);
  const auto in_other_ways = [&] {
    is_async ? either(out, is_aligned, by_pieces, by_elements) : by_elements();
  };
  if (items % pieces == 0 && storage.lines % lines_a_turn == 0) {
    const Id has_whole_pieces = out.apply(Op::eq, divide(length_inside, piece).second, 0);
    either(out, out.apply(Op::bit_and, {is_aligned, has_whole_pieces}), by_whole_pieces, in_other_ways);
  } else {
    in_other_ways();
  }
  out.close();
}

void TileWriter::move_by_elements(const TileOperation& operation, const Window& window) const {
  const int tile = moved_tile(operation);
  const bool stores = operation.kind == TileOperation::Kind::store;
  const auto move_one = [&](const Element& at) {
    const Id index = index_of(tile, at);
    if (stores) return window.store(out, operation.buffer, at.row, at.column, load(tile, index), where);
    store(tile, index, window.load(out, operation.buffer, at.row, at.column, where));
  };
  if (home(tile).is_in_registers)
    return for_own_elements(operation.rows, operation.columns, stores, move_one);
  for_elements(operation.rows, operation.columns, home(tile).storage.is_transposed, move_one);
}

/// For a CPU, whose vectors need no masks in phases that end where the matrix does.
void TileWriter::move_by_lines(const TileOperation& operation, const Window& window) const {
  const int tile = moved_tile(operation);
  const Storage& storage = home(tile).storage;
  const Operand by_lines{tile, storage.is_transposed};
  const Window lines = storage.is_transposed ? window.transposed() : window;
  const auto copy_lines = [&] {
    const Id lines_inside = inside_along(out, lines.down, storage.lines);
    const Id length_inside = inside_along(out, lines.across, storage.length);
    count(storage.lines, 1, [&](Id line) {
      const Id is_line = out.apply(Op::lt, {line, lines_inside});
      const Id inside = out.select(is_line, length_inside, number(0));
      out.phase(inside, [&](Id step) {
        const Id own = cell(by_lines, line, step);
        const Id outer = regular_place(out, lines, line, step);
        operation.result == tile ? store(tile, own, load(operation.buffer, outer))
                                 : store(operation.buffer, outer, load(tile, own));
      });
      if (operation.result != tile) return;
      out.phase(out.apply(Op::sub, {number(storage.length), inside}), [&](Id step) {
        const Id own = cell(by_lines, line, out.apply(Op::add, {inside, step}));
        store(tile, own, out.number(type_of(tile), 0));
      });
    });
  };
  either(out, is_regular(out, lines, 1), copy_lines, [&] { move_by_elements(operation, window); });
}

/// An item stores each run of its columns at once. Where a team's runs would fill only half a sector of 32
/// bytes, two neighbours first trade every other run, so that each has two that lie side by side.
void TileWriter::store_runs(const TileOperation& operation, const Window& window) const {
  const int tile = operation.left.tile;
  const Scalar type = type_of(tile);
  const int run = homes.spread.run;
  const int turn = homes.spread.team * run;
  const bool trades = run == 2 && bytes_of(type) == 2 && turn == 8 && operation.columns % (2 * turn) == 0;
  const int width = trades ? 2 * run : run;
  const auto is_second = [&](const Element& at) {
    return out.apply(Op::ne, out.apply(Op::bit_and, at.item, 1), 0);
  };
  const auto own_run = [&](const Element& at, int nth) {
    return packed_word(out, type, [&](int i) {
      return load(tile, slot(tile, at.own_row, plus(at.own_column, nth * run + i)));
    });
  };
  const auto pair_of = [&](const Element& at) {
    return divide(slot(tile, at.own_row, at.own_column), width).first;
  };

  const auto trade = [&] {
    const i64 pairs = out.kernel().arrays[tile].count / width;
    const Collective shuffle{.kind = Collective::Kind::shuffle,
                             .fields = {{Scalar::u32, 0}},
                             .from = scratch(Role::per_item, "given", Scalar::u32, pairs),
                             .to = scratch(Role::per_item, "taken", Scalar::u32, pairs),
                             .lanes = scratch(Role::per_item, "neighbour", Scalar::i32, 1),
                             .width = 2};
    each_item([&](Id item) { store(shuffle.lanes, number(0), out.apply(Op::bit_xor, item, 1)); });
    const auto give = [&](const Element& at) {
      const Id first = own_run(at, 0);
      const Id second = own_run(at, 1);
      const Id given = out.select(is_second(at), first, second);
      store(shuffle.from, pair_of(at), given);
    };
    for_own_elements(operation.rows, operation.columns, false, give, width);
    out.append({.op = Op::collective, .where = where, .collective = std::make_shared<Collective>(shuffle)});
    return shuffle.to;
  };
  const auto by_runs = [&] {
    const int taken = trades ? trade() : -1;
    const Id rows_inside = inside_along(out, window.down, operation.rows);
    const auto store_run = [&](const Element& at) {
      std::vector<Id> values;
      Id column = column_of(at.item, number(0));
      if (trades) {
        const Id second = is_second(at);
        const Id other = load(taken, pair_of(at));
        for (const Id word :
             {out.select(second, other, own_run(at, 0)), out.select(second, own_run(at, 1), other)})
          values.insert(values.end(), {out.cast(type, word), out.cast(type, out.apply(Op::shr, word, 16))});
        column = scaled(out.cast(Scalar::i32, second), turn - run, column);
      } else {
        for (int i = 0; i < run; ++i)
          values.push_back(load(tile, slot(tile, at.own_row, plus(at.own_column, i))));
      }
      const Id start = out.apply(Op::shr, regular_place(out, window, at.row, number(0)),
                                 std::countr_zero(static_cast<unsigned>(width)));
      const Id first = out.apply(Op::add, {start, out.cast(Scalar::i64, divide(column, width).first)});
      const Id further = divide(out.apply(Op::mul, at.own_column, homes.spread.team), width).first;
      const Id index = out.apply(Op::add, {first, out.cast(Scalar::i64, further)});
      out.branch(out.apply(Op::lt, {at.row, rows_inside}), [&] {
        out.store({operation.buffer, width * bytes_of(type), 0, width}, index, values, where);
      });
    };
    for_own_elements(operation.rows, operation.columns, true, store_run, width);
  };
  const Id has_whole_rows =
      out.apply(Op::eq, inside_along(out, window.across, operation.columns), operation.columns);
  either(out, out.apply(Op::bit_and, {has_whole_rows, is_regular(out, window, width)}), by_runs,
         [&] { move_by_elements(operation, window); });
}

void TileWriter::move(const TileOperation& operation, const Window& window) const {
  const bool stores = operation.kind == TileOperation::Kind::store;
  if (!target.items_are_threads) return move_by_lines(operation, window);
  if (stores && home(operation.left.tile).is_in_registers && operation.columns > 1 && homes.spread.run > 1)
    return store_runs(operation, window);
  if (stores || !has_pieces(out.kernel(), homes, operation)) return move_by_elements(operation, window);
  start_copies(operation, window, false);
  if (!can_copy_async(out.kernel(), target, homes, operation)) return;
  const auto copies = *target.matrix_unit->async_copies();
  each_item([&](Id) {
    intrinsic(copies.commit);
    intrinsic(copies.await, {number(0)});
  });
}

void TileWriter::prefetch(Id step, int steps, Id round, int rounds) const {
  for (const auto& [load, window, outer] : upcoming) {
    const Storage& storage = home(load->result).storage;
    const Window lines = storage.is_transposed ? window.transposed() : window;
    const int lines_a_step = (storage.lines + steps - 1) / steps;
    const int cache_line = 64 / bytes_of(type_of(load->buffer));
    const int length_a_round = (storage.length + rounds - 1) / rounds;
    constexpr int most_a_round = 16;
    if (lines_a_step * length_a_round > most_a_round * cache_line) continue;
    for (int i = 0; i < lines_a_step; ++i) {
      const Id line = out.apply(Op::min, plus(out.apply(Op::mul, step, lines_a_step), i), storage.lines - 1);
      for (int offset = 0; offset < length_a_round; offset += cache_line) {
        const Id index =
            regular_place(out, lines, line, plus(out.apply(Op::mul, round, length_a_round), offset));
        out.append({.op = Op::prefetch,
                    .type = type_of(load->buffer),
                    .operands = {index},
                    .access = access_to(out, load->buffer)});
      }
    }
  }
}

}  // namespace sennit::passes
