#include "passes/tiles/tile_writer.hpp"

namespace sennit::passes {

using namespace ir;

Id packed_word(Builder& out, Scalar type, const std::function<Id(int)>& part) {
  if (bytes_of(type) >= 4) return type == Scalar::f64 ? part(0) : out.bit_cast(Scalar::u32, part(0));
  Id word = out.number(Scalar::u32, 0);
  for (int i = 0; i < 4 / bytes_of(type); ++i) {
    const Id bits = out.cast(Scalar::u32, out.cast(unsigned_like(type), part(i)));
    word = out.apply(Op::bit_or, {word, out.apply(Op::shl, bits, i * bits_of(type))});
  }
  return word;
}

TileWriter::TileWriter(Builder& out, const Homes& homes, const Target& target)
    : out(out), homes(homes), target(target), items(out.kernel().group_size) {
  for (const auto& [tile, home] : homes.of) {
    Array& array = out.kernel().arrays[tile];
    array.tile_columns = 0;
    array.role = home.is_in_registers ? Role::per_item : Role::shared;
    array.count = home.is_in_registers ? own_rows(home.rows) * own_columns(home.columns)
                                       : home.storage.size() * home.stages;
    if (home.storage.is_swizzled) array.alignment = 8 * Storage::panel_bytes;
  }
}

std::pair<Id, Id> TileWriter::divide(Id a, int divisor) const {
  const auto bits = static_cast<unsigned>(divisor);
  if (!std::has_single_bit(bits)) return {out.apply(Op::div, a, divisor), out.apply(Op::rem, a, divisor)};
  return {out.apply(Op::shr, a, std::countr_zero(bits)), out.apply(Op::bit_and, a, divisor - 1)};
}

void TileWriter::count(int end, int step, const std::function<void(Id)>& body, bool unrolls) const {
  if (end <= 0) return;
  if (end <= step) return body(number(0));
  body(out.open({Op::loop,
                 Scalar::i32,
                 {number(0), number(end), number(step)},
                 unrolls ? static_cast<u64>(end / step) : 0}));
  out.close();
}

int TileWriter::scratch(Role role, std::string label, Scalar type, i64 size) const {
  const Access access = out.declare(role, std::move(label), type, size);
  out.append({.op = Op::discard, .access = access});
  return access.array;
}

Id TileWriter::place(int array, Id index, bool is_written) const {
  return out.append({Op::place, type_of(array), {index}, is_written ? 1U : 0U, access_to(out, array)});
}

void TileWriter::intrinsic(std::string text, std::vector<Id> operands) const {
  std::vector<std::string>& known = out.kernel().intrinsics;
  const auto index = static_cast<u64>(std::ranges::find(known, text) - known.begin());
  if (index == known.size()) known.push_back(std::move(text));
  out.append({.op = Op::intrinsic, .operands = std::move(operands), .immediate = index, .where = where});
}

Id TileWriter::row_of(Id item, Id own_row) const {
  const Spread& spread = homes.spread;
  const auto [weave, team] = divide(divide(item, spread.team).first, spread.woven_teams);
  const auto [band, level] = divide(own_row, spread.stack);
  const Id first =
      scaled(weave, spread.woven_teams * spread.stack, out.apply(Op::mul, team, spread.team_step));
  return out.apply(Op::add,
                   {first, scaled(band, spread.band(items), out.apply(Op::mul, level, spread.row_step))});
}

Id TileWriter::column_of(Id item, Id own_column) const {
  const Spread& spread = homes.spread;
  const auto [turn, within] = divide(own_column, spread.run);
  const Id member = divide(item, spread.team).second;
  return scaled(member, spread.run, scaled(turn, spread.team * spread.run, within));
}

Id TileWriter::slot(int tile, Id own_row, Id own_column) const {
  const int columns = home(tile).columns;
  return columns == 1 ? own_row : scaled(own_row, own_columns(columns), own_column);
}

Id TileWriter::cell(const Operand& operand, Id row, Id column) const {
  const Storage& storage = home(operand.tile).storage;
  const auto [line, step] =
      operand.is_transposed != storage.is_transposed ? std::pair(column, row) : std::pair(row, column);
  Id index = 0;
  if (storage.is_swizzled) {
    const auto [panel, within] = divide(step, storage.pitch);
    const Id twist = out.apply(Op::mul, out.apply(Op::bit_and, line, 7), storage.pitch / 8);
    index = scaled(panel, storage.lines * storage.pitch,
                   scaled(line, storage.pitch, out.apply(Op::bit_xor, {within, twist})));
  } else {
    index = scaled(line, storage.pitch, step);
  }
  const auto stage = stages.find(operand.tile);
  return stage == stages.end() ? index : scaled(stage->second, storage.size(), index);
}

Id TileWriter::index_of(int tile, const Element& element) const {
  const Home& place = home(tile);
  if (place.is_in_registers) return slot(tile, element.own_row, element.own_column);
  const Id zero = number(0);
  return cell({tile}, place.rows == 1 ? zero : element.row, place.columns == 1 ? zero : element.column);
}

void TileWriter::for_own_elements(int rows, int columns, bool visits_once, const Visit& visit,
                                  int step) const {
  each_item([&](Id item) {
    const auto visit_all = [&] {
      count(
          own_rows(rows), 1,
          [&](Id own_row) {
            const Id row = row_of(item, own_row);
            count(
                own_columns(columns), step,
                [&](Id own_column) {
                  visit({row, columns == 1 ? own_column : column_of(item, own_column), item, own_row,
                         own_column});
                },
                true);
          },
          true);
    };
    if (columns > 1 || !visits_once) return visit_all();
    out.branch(out.apply(Op::eq, divide(item, homes.spread.team).second, 0), visit_all);
  });
}

void TileWriter::for_elements(int rows, int columns, bool by_columns, const Visit& visit) const {
  if (rows == 1 || columns == 1) by_columns = columns == 1;
  const int lines = by_columns ? columns : rows;
  const int length = by_columns ? rows : columns;
  const auto visit_at = [&](Id line, Id step) {
    visit(by_columns ? Element{step, line} : Element{line, step});
  };
  if (target.items_are_threads) {
    out.phase(number(lines * length), [&](Id index) { std::apply(visit_at, divide(index, length)); });
  } else {
    count(lines, 1, [&](Id line) { out.phase(number(length), [&](Id step) { visit_at(line, step); }); });
  }
}

}  // namespace sennit::passes
