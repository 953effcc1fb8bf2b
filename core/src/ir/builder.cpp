#include "ir/builder.hpp"

#include <algorithm>
#include <map>

#include "ir/evaluate.hpp"
#include "sennit/detail/float_mode.hpp"

namespace sennit::ir {
namespace {

/// Tracing runs among the program's own code, and in its floating-point mode.
Bits folded(Op op, Scalar from, Scalar to, const std::array<Bits, 3>& values) {
  const detail::StandardFloatMode mode;
  return evaluate(op, from, to, values[0], values[1], values[2]);
}

}  // namespace

Builder::Builder(const Signature& signature) : kernel_{signature} {}

std::optional<Bits> Builder::constant_of(Id id) const {
  if (kernel_[id].op != Op::constant) return std::nullopt;
  return kernel_[id].immediate;
}

Id Builder::append(Instruction instruction) {
  if (is_pure(instruction.op) && instruction.op != Op::any_in_lockstep) {
    for (const Id operand : instruction.operands)
      instruction.lanes = std::max(instruction.lanes, kernel_[operand].lanes);
  }
  const auto id = static_cast<Id>(kernel_.code.size());
  kernel_.code.push_back(std::move(instruction));
  block().push_back(id);
  return id;
}

Id Builder::constant(Scalar type, Bits bits) {
  return append({.op = Op::constant, .type = type, .immediate = wrap(type, bits)});
}

Id Builder::number(Scalar type, i64 value) {
  return constant(type, folded(Op::cast, Scalar::i64, type, {static_cast<u64>(value)}));
}

/// Identities that hold for every value, NaN and -0.0 included.
std::optional<Id> Builder::simplify(Op op, const std::vector<Id>& operands) {
  if (op == Op::select) {
    if (const auto condition = constant_of(operands[0])) return operands[*condition != 0 ? 1 : 2];
    return operands[1] == operands[2] ? std::optional(operands[1]) : std::nullopt;
  }
  if (op == Op::bit_not && kernel_[operands[0]].op == op) return kernel_[operands[0]].operands[0];
  if (operands.size() != 2 || is_float(type_of(operands[0]))) return std::nullopt;
  const bool commutes = op == Op::add || op == Op::advance || op == Op::mul || op == Op::bit_and ||
                        op == Op::bit_or || op == Op::bit_xor;
  const bool swapped = commutes && constant_of(operands[0]);
  const Id value = operands[swapped ? 1 : 0];
  const Id other = operands[swapped ? 0 : 1];
  const auto known = constant_of(other);
  if (known == Bits{0}) {
    if (op == Op::mul || op == Op::bit_and) return other;
    if (commutes || op == Op::sub || op == Op::shl || op == Op::shr) return value;
  }
  if (known == Bits{1} && (op == Op::mul || op == Op::div)) return value;
  if (known == wrap(type_of(value), ~u64{0}) && op == Op::bit_and) return value;
  if (known == wrap(type_of(value), ~u64{0}) && op == Op::bit_or) return other;
  return std::nullopt;
}

Id Builder::apply(Op op, std::vector<Id> operands) {
  const Scalar from = type_of(operands.back());
  const Scalar type = is_comparison(op) ? Scalar::boolean : from;
  std::array<Bits, 3> values{};
  bool known = true;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    known = known && constant_of(operands[i]);
    values.at(i) = kernel_[operands[i]].immediate;
  }
  if (known) return constant(type, folded(op, from, type, values));
  // A vector must stay one: as an index, a scalar would mean something else.
  const auto simpler = simplify(op, operands);
  const auto is_wider = [&](Id operand) { return lanes_of(operand) > lanes_of(*simpler); };
  if (simpler && std::ranges::none_of(operands, is_wider)) return *simpler;
  return append({op, type, std::move(operands)});
}

Id Builder::cast(Scalar type, Id value) {
  const Scalar from = type_of(value);
  if (from == type) return value;
  if (const auto known = constant_of(value)) return constant(type, folded(Op::cast, from, type, {*known}));
  if (kernel_[value].op == Op::cast && is_integer(from)) {
    // A conversion that loses nothing can be looked through.
    const Id source = kernel_[value].operands[0];
    const Scalar original = type_of(source);
    if (is_integer(original) && lowest(from) <= lowest(original) && highest(original) <= highest(from)) {
      return cast(type, source);
    }
  }
  return append({Op::cast, type, {value}});
}

Id Builder::bit_cast(Scalar type, Id value) {
  if (is_float(type) == is_float(type_of(value))) return cast(type, value);
  if (const auto known = constant_of(value)) return constant(type, *known);
  return append({Op::bit_cast, type, {value}});
}

Id Builder::variable(Id initial, int lanes) {
  return append({.op = Op::variable, .type = type_of(initial), .operands = {initial}, .lanes = lanes});
}

Id Builder::get(Id variable) {
  return append(
      {.op = Op::get, .type = type_of(variable), .operands = {variable}, .lanes = lanes_of(variable)});
}

Id Builder::join(std::vector<Id> parts) {
  if (parts.size() == 1) return parts[0];
  const int lanes = static_cast<int>(parts.size()) * lanes_of(parts[0]);
  const Scalar type = type_of(parts[0]);
  return append({.op = Op::join, .type = type, .operands = std::move(parts), .lanes = lanes});
}

Id Builder::shuffle(std::vector<Id> sources, int lanes, const std::function<int(int)>& pick) {
  const Id first = sources[0];
  if (sources.size() == 1 && lanes_of(first) == 1) return first;
  Instruction picked{
      .op = Op::shuffle, .type = type_of(first), .operands = std::move(sources), .lanes = lanes};
  bool is_first = lanes == lanes_of(first);
  for (int lane = 0; lane < lanes; ++lane) {
    picked.picks.push_back(pick(lane));
    is_first = is_first && picked.picks.back() == lane;
  }
  return is_first ? first : append(std::move(picked));
}

Access Builder::declare(Role role, std::string label, Scalar type, i64 count) {
  kernel_.arrays.push_back({std::move(label), role, type, bytes_of(type), 16, count});
  return {.array = static_cast<int>(kernel_.arrays.size()) - 1, .stride = bytes_of(type)};
}

Access Builder::declare_table(std::string label, Scalar type, int element_bytes,
                              std::span<const std::byte> contents) {
  Array table{std::move(label),
              Role::table,
              type,
              element_bytes,
              16,
              std::ssize(contents) / element_bytes,
              {contents.begin(), contents.end()}};
  // Source has no literal for an infinity or a NaN, and a compiler may flush a subnormal one.
  for (i64 i = 0; is_float(table.scalar) && i < table.bytes() / bytes_of(type); ++i) {
    const double value = float_value(type, table.table_value(i));
    const bool is_normal =
        type == Scalar::f32 ? std::isnormal(static_cast<float>(value)) : std::isnormal(value);
    if (!is_normal && table.table_value(i) << (65 - bits_of(type)) != 0) table.scalar = unsigned_like(type);
  }
  std::vector<Array>& arrays = kernel_.arrays;
  const auto place = std::find_if(arrays.begin(), arrays.end(),
                                  [&](const Array& other) {
                                    return other.scalar == table.scalar &&
                                           other.element_bytes == element_bytes &&
                                           other.contents == table.contents;
                                  }) -
                     arrays.begin();
  if (place == std::ssize(arrays)) arrays.push_back(std::move(table));
  return {.array = static_cast<int>(place), .stride = element_bytes};
}

std::vector<Id> Builder::load(const Access& access, Scalar type, Id index, Where where) {
  const Id loaded =
      append({.op = Op::load, .type = type, .operands = {index}, .access = access, .where = where});
  if (access.width == 1) return {loaded};
  std::vector<Id> lanes(access.width);
  for (u64 lane = 0; lane < lanes.size(); ++lane) lanes[lane] = append({Op::extract, type, {loaded}, lane});
  return lanes;
}

void Builder::store(const Access& access, Id index, const std::vector<Id>& values, Where where) {
  std::vector<Id> operands{index};
  for (const Id value : values) operands.push_back(value);
  append(
      {.op = Op::store, .type = type_of(values[0]), .operands = operands, .access = access, .where = where});
}

Id Builder::open(Instruction region) {
  const Id id = append(std::move(region));
  open_.push_back({id, &kernel_.code[id].body});
  return id;
}

void Builder::open_otherwise() { open_.back().block = &kernel_.code[open_.back().region].otherwise; }

std::vector<Id> Builder::regions() const {
  std::vector<Id> ids;
  ids.reserve(open_.size());
  for (const Open& entry : open_) ids.push_back(entry.region);
  return ids;
}

void Builder::phase(Id count, const std::function<void(Id)>& body) {
  body(open({Op::phase, type_of(count), {count}}));
  close();
}

void Builder::loop(Id begin, Id end, Id step, const std::function<void(Id)>& body) {
  body(open({Op::loop, type_of(begin), {begin, end, step}}));
  close();
}

void Builder::repeat(const std::function<void()>& body) {
  open({Op::loop});
  body();
  close();
}

void Builder::exit_if(Id condition) {
  branch(condition, [&] { append({Op::exit}); });
}

void Builder::branch(Id condition, const std::function<void()>& body) {
  open({.op = Op::branch, .operands = {condition}});
  body();
  close();
}

Rewriter::Rewriter(const Kernel& source, Rule rule)
    : Builder(source), source_(source), rule_(std::move(rule)), map_(source.code.size()) {}

Instruction Rewriter::translated(Id old) const {
  Instruction instruction = source_[old];
  for (Id& operand : instruction.operands) operand = map_[operand];
  instruction.body.clear();
  instruction.otherwise.clear();
  return instruction;
}

Id Rewriter::copy(Id old) {
  Instruction instruction = translated(old);
  if (instruction.op == Op::cast) return cast(instruction.type, instruction.operands[0]);
  if (instruction.op == Op::bit_cast) return bit_cast(instruction.type, instruction.operands[0]);
  if (is_pure(instruction.op) && instruction.immediate >= by_rule) return append(std::move(instruction));
  if (is_pure(instruction.op)) return apply(instruction.op, std::move(instruction.operands));
  map_[old] = open(std::move(instruction));
  copy(source_[old].body);
  open_otherwise();
  copy(source_[old].otherwise);
  close();
  return map_[old];
}

void Rewriter::copy(const Block& block) {
  for (const Id old : block) {
    const auto replacement = rule_(*this, old);
    map_[old] = replacement ? *replacement : copy(old);
  }
}

Id Rewriter::recompute(Id old, const std::function<bool(Id)>& is_at_hand) {
  std::map<Id, Id> made;
  const std::function<Id(Id)> make = [&](Id id) {
    if (is_at_hand(id)) return map_[id];
    if (const auto found = made.find(id); found != made.end()) return found->second;
    Instruction instruction = source_[id];
    for (Id& operand : instruction.operands) operand = make(operand);
    return made[id] = append(std::move(instruction));
  };
  return make(old);
}

Kernel rewrite(const Kernel& source, Rewriter::Rule rule) {
  Rewriter rewriter(source, std::move(rule));
  rewriter.copy(source.body);
  return rewriter.finish();
}

}  // namespace sennit::ir
