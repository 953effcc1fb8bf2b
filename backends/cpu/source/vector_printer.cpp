#include "cpu/source/vector_printer.hpp"

#include <algorithm>

namespace sennit::backend {

VectorPrinter::VectorPrinter(const ir::Kernel& kernel, const CppTarget& target) : CppPrinter(kernel, target) {
  walk(kernel, kernel.body, [&](Id id) {
    const auto [type, lanes] = shape_of(id);
    if (type != Scalar::boolean) widest_[lanes] = std::max(widest_[lanes], bytes_of(type));
  });
  find_spilled_lanes(kernel.body);
}

/// Where a block takes a wide vector apart, loads are cheaper than the two shuffles that each lane would
/// take.
void VectorPrinter::find_spilled_lanes(const ir::Block& block) {
  constexpr std::size_t fewest_lanes = 8;
  std::map<Id, std::vector<Id>> lanes_of;
  for (const Id id : block) {
    const ir::Instruction& each = kernel_[id];
    if (each.op == Op::shuffle && each.lanes == 1 && each.operands.size() == 1 && is_integer(each.type))
      lanes_of[each.operands[0]].push_back(id);
    find_spilled_lanes(each.body);
    find_spilled_lanes(each.otherwise);
  }
  for (const auto& [vector, lanes] : lanes_of) {
    // The compiler reads the lanes of a plain load from where they came.
    const ir::Instruction& source = kernel_[vector];
    const bool is_in_memory =
        source.op == Op::load && !source.access.is_gated && kernel_[source.operands[0]].lanes == 1;
    if (lanes.size() < fewest_lanes || shape_of(vector).bytes() < 32 || is_in_memory) continue;
    // A core may hold each such load back until the store before it has its address.
    const bool has_stores = std::ranges::any_of(block, [&, &all = lanes](Id id) {
      return all.front() < id && id < all.back() &&
             (kernel_[id].op == Op::store || kernel_[id].op == Op::atomic);
    });
    if (has_stores) continue;
    for (const Id lane : lanes) spilled_[lane] = lanes.front();
  }
}

/// The empty assembly keeps the compiler from turning the loads back into shuffles.
void VectorPrinter::print_spilled_lane(Id id) {
  const ir::Instruction& each = kernel_[id];
  const Id vector = each.operands[0];
  if (spilled_[id] == id) {
    line("alignas({}) {} v{}_lanes[{}];", shape_of(vector).bytes(), name_of(each.type), id,
         kernel_[vector].lanes);
    // Intel's cores do not forward the upper half of a store of 64 bytes.
    const int part = 32 / bytes_of(each.type);
    for (int first = 0; first < kernel_[vector].lanes; first += part) {
      Texts picks;
      for (int lane = first; lane < first + part; ++lane) picks.push_back(std::to_string(lane));
      line(R"(store(v{0}_lanes + {1}, __builtin_shufflevector({2}, {2}, {3})); asm("" : "+m"(v{0}_lanes));)",
           id, first, value(vector), join(picks));
    }
  }
  line("const {} v{} = v{}_lanes[{}];", name_of(each.type), id, spilled_[id], each.picks[0]);
}

std::string VectorPrinter::type_name(Shape shape) {
  if (shape.lanes == 1) return std::string(name_of(shape.type));
  if (shape.type == Scalar::boolean) return mask_type_name(shape.lanes);
  std::string name = fmt::format("{}x{}", name_of(shape.type), shape.lanes);
  require(fmt::format("typedef {} {} __attribute__((vector_size({})));", name_of(shape.type), name,
                      shape.bytes()));
  return name;
}

std::string VectorPrinter::helper(std::string_view name, std::string_view result, const Texts& types,
                                  std::string_view body, const Texts& operands) {
  // Clang converts freely between vectors of one size, so overloads would be ambiguous.
  std::string full(name);
  const auto mention = [&](std::string_view type) {
    if (type.find('x') != std::string_view::npos && full.find(fmt::format("_{}", type)) == std::string::npos)
      full += fmt::format("_{}", type);
  };
  mention(result);
  Texts parameters;
  for (const std::string& type : types) {
    mention(type);
    parameters.push_back(fmt::format("{} {}", type, "abc"[parameters.size()]));
  }
  const char around = body.find('\n') == std::string_view::npos ? ' ' : '\n';
  require(fmt::format("HELPER {0} {1}({2}) {{{4}{3}{4}}}", result, full, join(parameters), body, around));
  return fmt::format("{}({})", full, join(operands));
}

std::string VectorPrinter::value(Id id) {
  if (kernel_[id].op != Op::lane) return Printer::value(id);
  Texts numbers;
  for (int lane = 0; lane < kernel_[id].lanes; ++lane) numbers.push_back(std::to_string(lane));
  return fmt::format("({}{{{}}})", type_name(shape_of(id)), join(numbers));
}

std::string VectorPrinter::vector(Id id, int lanes) {
  if (kernel_[id].lanes == lanes) return value(id);
  Shape shape{kernel_[id].type, lanes};
  std::string scalar = value(id);
  if (shape.type == Scalar::boolean) {
    if (has_bit_masks())
      return fmt::format("({})({} ? {:#x}ul : 0)", type_name(shape), scalar, ~u64{0} >> (64 - lanes));
    shape = mask_shape(lanes);
    scalar = "-(i32)" + scalar;
  }
  const std::string name = type_name(shape);
  return helper("all", name, {type_name({shape.type, 1})},
                fmt::format("return {}{{{}}};", name, join(Texts(lanes, "a"))), {scalar});
}

/// GCC's own conversion between sizes works on halves. It makes one instruction of these forms.
std::string VectorPrinter::convert(Shape from, Scalar to, const std::string& text) {
  if (from.type == to) return text;
  const std::string name = type_name(from.of(to));
  const int parts = bytes_of(from.type) / bytes_of(to);
  if (bytes_of(from.type) < 4 && is_float(to))
    return convert(from.of(Scalar::i32), to, convert(from, Scalar::i32, text));
  if (is_float(from.type) && bytes_of(to) < 4)
    return convert(from.of(Scalar::i32), to, convert(from, Scalar::i32, text));
  const bool widens = bytes_of(to) > bytes_of(from.type) && (is_float(to) || is_integer(from.type));
  const bool truncates = parts > 1 && is_integer(to) && is_integer(from.type);
  if (!widens && !truncates) return fmt::format("__builtin_convertvector({}, {})", text, name);

  Texts lanes;
  for (int lane = 0; lane < from.lanes; ++lane)
    lanes.push_back(widens ? fmt::format("({})a[{}]", name_of(to), lane) : std::to_string(lane * parts));
  const std::string body = widens ? fmt::format("return {}{{{}}};", name, join(lanes))
                                  : fmt::format("return __builtin_shufflevector(({0})a, ({0})a, {1});",
                                                type_name({to, from.lanes * parts}), join(lanes));
  return helper("to", name, {type_name(from)}, body, {fmt::format("({})({})", type_name(from), text)});
}

std::string VectorPrinter::resize(Shape from, int lanes, const std::string& text) {
  if (from.lanes == lanes) return text;
  // GCC doubles a vector in registers, but takes a longer step through memory.
  if (lanes > 2 * from.lanes) return resize({from.type, lanes / 2}, lanes, resize(from, lanes / 2, text));
  Texts picks;
  for (int lane = 0; lane < lanes; ++lane) picks.push_back(std::to_string(lane < from.lanes ? lane : -1));
  return fmt::format("__builtin_shufflevector({}, {}{{}}, {})", text, type_name(from), join(picks));
}

/// Joins parts of 128 bits. GCC would load each and shuffle it, where one instruction does both.
std::string VectorPrinter::inserted(const ir::Instruction& each) {
  const Shape part = shape_of(each.operands[0]);
  const Shape whole{each.type, each.lanes};
  const std::string name = type_name(whole);
  std::string text = resize(part, each.lanes, value(each.operands[0]));
  for (int k = 1; k < std::ssize(each.operands); ++k) {
    Texts picks;
    for (int lane = 0; lane < each.lanes; ++lane)
      picks.push_back(std::to_string(lane / part.lanes == k ? each.lanes + lane % part.lanes : lane));
    const std::string body =
        fmt::format(R"(#ifdef __clang__
  return __builtin_shufflevector(a, {}, {});
#else
  asm("vinsertf{} ${}, %2, %1, %0" : "=v"(a) : "v"(a), "vm"(b));
  return a;
#endif)",
                    resize(part, each.lanes, "b"), join(picks), has_bit_masks() ? "32x4" : "128", k);
    text = helper(fmt::format("with_part_{}", k), name, {name, type_name(part)}, body,
                  {text, value(each.operands[k])});
  }
  return text;
}

std::string VectorPrinter::joined(const ir::Instruction& each) {
  const Shape shape{each.type, each.lanes};
  int lanes = kernel_[each.operands[0]].lanes;
  const auto is_load = [&](Id part) { return kernel_[part].op == Op::load; };
  if (lanes > 1 && shape_of(each.operands[0]).bytes() == 16 && std::ranges::all_of(each.operands, is_load))
    return inserted(each);
  Texts parts = values(each.operands);
  if (each.type == Scalar::boolean) {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      parts[i] = has_bit_masks() ? fmt::format("({}){} << {}", type_name(shape), parts[i], i * lanes)
                 : lanes == 1    ? fmt::format("({})-(i32){}", name_of(mask_shape(each.lanes).type), parts[i])
                                 : convert(mask_shape(lanes), mask_shape(each.lanes).type, parts[i]);
    }
    if (has_bit_masks()) return join(parts, " | ");
  }
  if (lanes == 1) return fmt::format("{}{{{}}}", type_name(shape), join(parts));
  for (; parts.size() > 1; lanes *= 2) {
    Texts picks;
    for (int lane = 0; lane < 2 * lanes; ++lane) picks.push_back(std::to_string(lane));
    for (std::size_t i = 0; 2 * i < parts.size(); ++i)
      parts[i] =
          fmt::format("__builtin_shufflevector({}, {}, {})", parts[2 * i], parts[2 * i + 1], join(picks));
    parts.resize(parts.size() / 2);
  }
  return parts[0];
}

/// A mask is only ever sliced.
std::string VectorPrinter::shuffled(const ir::Instruction& each) {
  const Texts sources = values(each.operands);
  const int given = kernel_[each.operands[0]].lanes;
  const int first = each.picks[0];
  if (each.type == Scalar::boolean && has_bit_masks())
    return fmt::format("{} >> {} & {:#x}", sources[0], first, ~u64{0} >> (64 - each.lanes));
  if (each.lanes == 1) return fmt::format("{}[{}]", sources[first / given], first % given);
  Texts picks;
  for (const int pick : each.picks) picks.push_back(std::to_string(pick));
  std::string text =
      fmt::format("__builtin_shufflevector({}, {}, {})", sources.front(), sources.back(), join(picks));
  if (each.type != Scalar::boolean) return text;
  return convert({mask_shape(given).type, each.lanes}, mask_shape(each.lanes).type, text);
}

void VectorPrinter::print_statement(Id id) {
  const ir::Instruction& each = kernel_[id];
  const auto operand = [&](int i) { return each.operands[i]; };
  const auto define_as = [&](const std::string& text) {
    line("const {} v{} = {};", type_name(shape_of(id)), id, text);
  };
  switch (each.op) {
    case Op::join: return define_as(joined(each));
    case Op::shuffle: return spilled_.contains(id) ? print_spilled_lane(id) : define_as(shuffled(each));
    case Op::mask_bits: return define_as(bits_of_mask(kernel_[operand(0)].lanes, value(operand(0))));
    case Op::set: return line("{} = {};", value(operand(0)), vector(operand(1), kernel_[operand(0)].lanes));
    default: break;
  }
  if (each.lanes == 1 || ir::is_leaf(each.op)) return Printer::print_statement(id);
  mark_line(each.where);
  switch (each.op) {
    case Op::variable:
      return line("{} v{} = {};", type_name(shape_of(id)), id, vector(operand(0), each.lanes));
    case Op::get: return define_as(value(operand(0)));
    case Op::load: return define_as(vector_load(each));
    case Op::store: return line("{};", vector_store(each));
    default: return define_as(vector_expression(id));
  }
}

}  // namespace sennit::backend
