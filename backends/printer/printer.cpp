#include "printer/printer.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include <stdexcept>
#include <utility>

#include "sennit/error.hpp"

namespace sennit::backend {
namespace {

/// Users' text is never copied into source: only its letters and digits are, and not too many.
std::string identifier(std::string_view text) {
  std::string name;
  for (const char c : text.substr(0, 48)) {
    const bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    if (is_letter || (c >= '0' && c <= '9' && !name.empty())) {
      name += c;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  return name.empty() ? "unnamed" : name;
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    literal += is_plain ? static_cast<char>(c) : '_';
  }
  return literal + '"';
}

}  // namespace

std::string without_line_marks(const std::string& text) {
  std::string kept;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("#line")) kept.append(line).push_back('\n');
  }
  return kept;
}

Printer::Printer(const ir::Kernel& kernel, Dialect dialect)
    : kernel_(kernel),
      dialect_(std::move(dialect)),
      ranges_(find_ranges(kernel)),
      uses_(count_uses(kernel)) {}

Source Printer::print() {
  print_function();
  return {kernel_, entry_name(), prelude() + helpers_ + "\n" + body_};
}

void Printer::write(std::string_view text) {
  if (!text.starts_with("#line")) body_.append(2 * depth_, ' ');
  body_.append(text).push_back('\n');
}

void Printer::close() {
  --depth_;
  write("}");
}

void Printer::reopen(std::string_view head) {
  --depth_;
  open("}} {}", head);
}

void Printer::require(const std::string& definition) {
  if (required_.insert(definition).second) helpers_ += definition + "\n";
}

std::string Printer::spell(const Form& form, const Texts& operands, Scalar type, std::string_view name) {
  const Blanks blanks{operands, type, name};
  if (!form.helper.empty()) require(fill_in(form.helper, blanks, dialect_));
  return fill_in(form.text, blanks, dialect_);
}

void Printer::print_form(const Form& form, const Texts& operands) {
  if (!form.text.empty()) write(spell(form, operands));
}

void Printer::print_prefetch(Id id) {
  const auto updates_it = [&](const ir::Instruction& other) {
    return other.op == Op::atomic && other.access.array == kernel_[id].access.array;
  };
  const bool for_atomics =
      !dialect_.prefetch_for_atomics.text.empty() && std::ranges::any_of(kernel_.code, updates_it);
  print_form(for_atomics ? dialect_.prefetch_for_atomics : dialect_.prefetch, {element(kernel_[id])});
}

std::string Printer::call(Op op, Scalar type, const Texts& operands) {
  const Form* form = find_form(dialect_.operations, op, type);
  return spell(form != nullptr ? *form : dialect_.library, operands, type, name_of(op));
}

std::string Printer::call(ir::Atomic kind, Scalar type, const Texts& operands, bool within_group) {
  const Form* form = within_group ? find_form(dialect_.group_atomics, kind, type) : nullptr;
  if (form == nullptr) form = find_form(dialect_.atomics, kind, type);
  if (form == nullptr) throw InternalError("lowering has left an atomic operation that the dialect lacks");
  return spell(*form, operands, type);
}

void Printer::mark_line(Where where) {
  if (where.line > 0) line("#line {} {}", where.line, string_literal(where.file));
}

std::string Printer::join(const Texts& texts, std::string_view separator) {
  std::string joined;
  for (const std::string& text : texts) joined.append(joined.empty() ? "" : separator).append(text);
  return joined;
}

// The suffixes keep users' names apart from each other, from the printer's, and from every target's keywords.
std::string Printer::array_name(int array) const {
  return fmt::format("{}_a{}", identifier(kernel_.arrays[array].label), array);
}

std::string Printer::parameter_name(std::size_t parameter) const {
  return fmt::format("{}_p{}", identifier(kernel_.parameters[parameter].label), parameter);
}

std::string Printer::parameter_list(
    const std::function<std::string(const ir::Array&, const std::string&)>& declare_buffer) const {
  std::string list = "\n    i64 extent";
  for (std::size_t i = 0; i < kernel_.parameters.size(); ++i) {
    const ir::Parameter& parameter = kernel_.parameters[i];
    list += ",\n    ";
    list += parameter.is_buffer()
                ? declare_buffer(kernel_.arrays[parameter.array], array_name(parameter.array))
                : fmt::format("{} {}", name_of(parameter.type), parameter_name(i));
  }
  return list;
}

std::string_view Printer::space_of(const ir::Array& array) const {
  if (array.is_buffer()) return dialect_.buffer_space;
  if (array.role == ir::Role::table) return dialect_.table_space;
  return array.role == ir::Role::shared ? dialect_.shared_space : "";
}

std::string Printer::pointer_type(const ir::Array& array, Scalar type) const {
  return fmt::format("{}{}{}*", space_of(array), array.is_read_only() ? "const " : "", name_of(type));
}

std::string Printer::entry_name() const { return identifier(kernel_.name) + "_kernel"; }

std::optional<i64> Printer::constant_of(Id id) const {
  if (kernel_[id].op != Op::constant) return std::nullopt;
  return static_cast<i64>(kernel_[id].immediate);
}

std::string Printer::literal(Scalar type, ir::Bits bits) {
  if (type == Scalar::boolean) return bits != 0 ? "true" : "false";
  if (is_float(type)) {
    const double number = ir::float_value(type, bits);
    if (!std::isfinite(number)) return call(Op::bit_cast, type, {literal(unsigned_like(type), bits)});
    const std::string text =
        type == Scalar::f32 ? fmt::format("{:#}f", static_cast<float>(number)) : fmt::format("{:#}", number);
    return std::signbit(number) ? "(" + text + ")" : text;
  }
  const ir::Wide number = ir::integer_value(type, bits);
  if (type == Scalar::i32 && number >= 0) return fmt::format("{}", number);
  if (type == Scalar::u32) return fmt::format("{}u", number);
  if (is_signed(type) && number == ir::lowest(type))
    return fmt::format("(({})({} - 1))", name_of(type), number + 1);
  return fmt::format("(({}){}{})", name_of(type), number, type == Scalar::u64 ? "ul" : "");
}

std::string Printer::value(Id id) {
  const ir::Instruction& instruction = kernel_[id];
  switch (instruction.op) {
    case Op::constant: return literal(instruction.type, instruction.immediate);
    case Op::parameter: return parameter_name(instruction.immediate);
    case Op::size: return array_name(instruction.access.array) + "_size";
    case Op::extent: return "extent";
    case Op::group_id: return "group";
    case Op::merged_groups: return "merged";
    case Op::place: return element(instruction);
    case Op::extract: return fmt::format("v{}_{}", instruction.operands[0], instruction.immediate);
    default: return fmt::format("v{}", id);
  }
}

Printer::Texts Printer::values(std::span<const Id> ids) {
  Texts texts;
  for (const Id id : ids) texts.push_back(value(id));
  return texts;
}

std::string_view Printer::symbol_of(Op op) {
  switch (op) {
    case Op::add:
    case Op::advance: return "+";
    case Op::sub: return "-";
    case Op::mul:
    case Op::scale: return "*";
    case Op::div: return "/";
    case Op::rem: return "%";
    case Op::bit_and: return "&";
    case Op::bit_or: return "|";
    case Op::bit_xor: return "^";
    case Op::shl: return "<<";
    case Op::shr: return ">>";
    case Op::eq: return "==";
    case Op::ne: return "!=";
    case Op::lt: return "<";
    case Op::le: return "<=";
    default: return {};
  }
}

std::string Printer::operation(Op op, Scalar type, const Texts& operands, bool exact) {
  const std::string& a = operands.front();
  const std::string& b = operands.back();
  if (op == Op::select) return fmt::format("{} ? {} : {}", a, operands[1], b);
  if (op == Op::any_in_lockstep) return a;
  if (op == Op::bit_not) return (type == Scalar::boolean ? "!" : "~") + a;
  if ((op == Op::min || op == Op::max) && is_integer(type))
    return fmt::format("{0} {2} {1} ? {0} : {1}", a, b, op == Op::min ? '<' : '>');
  if (op != Op::neg && symbol_of(op).empty()) return call(op, type, operands);

  // C leaves signed overflow undefined, and promotes small unsigned types to a signed one.
  const bool can_overflow =
      op == Op::shl || (!exact && (op == Op::neg || op == Op::add || op == Op::sub || op == Op::mul));
  const Scalar word = bytes_of(type) == 8 ? Scalar::u64 : Scalar::u32;
  const std::string widen =
      can_overflow && is_integer(type) && type != word ? fmt::format("({})", name_of(word)) : "";
  std::string text =
      op == Op::neg ? "-" + widen + a : fmt::format("{0}{1} {2} {0}{3}", widen, a, symbol_of(op), b);
  if (widen.empty()) return text;
  const bool hides = bytes_of(type) == 2 && !dialect_.opaque.text.empty();
  return fmt::format("({})({})", name_of(type), hides ? spell(dialect_.opaque, {text}) : text);
}

std::string Printer::expression(Id id) {
  const ir::Instruction& instruction = kernel_[id];
  Texts operands = values(instruction.operands);
  const auto is_cut = [&](Id operand) {
    const ir::Instruction& cast = kernel_[operand];
    return cast.op == Op::cast && is_signed(cast.type) && is_integer(kernel_[cast.operands[0]].type) &&
           bytes_of(cast.type) < bytes_of(kernel_[cast.operands[0]].type);
  };
  const Op op = instruction.op;
  if ((op == Op::lt || op == Op::le || op == Op::min || op == Op::max) && !dialect_.opaque.text.empty() &&
      std::ranges::all_of(instruction.operands, is_cut)) {
    const std::string_view type = name_of(kernel_[instruction.operands[0]].type);
    line("const {0} v{1}_left = ({0}){2};", type, id, spell(dialect_.opaque, {operands[0]}));
    operands[0] = fmt::format("v{}_left", id);
  }
  if (instruction.op == Op::cast) return fmt::format("({}){}", name_of(instruction.type), operands[0]);
  if (instruction.op == Op::bit_cast) return call(Op::bit_cast, instruction.type, operands);
  return operation(instruction.op, kernel_[instruction.operands.back()].type, operands, ranges_[id].exact);
}

std::string Printer::element(const ir::Instruction& access, int lane) {
  const ir::Array& array = kernel_.array_of(access);
  const int size = bytes_of(access.type);
  std::string place = value(access.operands[0]);
  if (access.access.stride != size)
    place = fmt::format("{}{} * {}", array.is_buffer() ? "(i64)" : "", place, access.access.stride / size);
  if (const int offset = access.access.offset / size + lane; offset != 0)
    place += fmt::format(" + {}", offset);

  std::string base = array_name(access.access.array);
  if (access.type != array.scalar) base = fmt::format("(({}){})", pointer_type(array, access.type), base);
  return fmt::format("{}[{}]", base, subscript(access, std::move(place)));
}

void Printer::define(Id id, std::string_view expression) {
  line("const {} v{} = {};", name_of(kernel_[id].type), id, expression);
}

void Printer::print_tables() {
  constexpr i64 values_per_line = 8;
  for (int i = 0; i < std::ssize(kernel_.arrays); ++i) {
    const ir::Array& array = kernel_.arrays[i];
    if (array.role != ir::Role::table) continue;
    const i64 length = array.bytes() / bytes_of(array.scalar);
    std::string list;
    for (i64 k = 0; k < length; ++k) {
      list += k % values_per_line == 0 ? "\n    " : " ";
      list += literal(array.scalar, array.table_value(k)) + ",";
    }
    write(spell(dialect_.table, {array_name(i), std::to_string(length), list}, array.scalar));
  }
}

void Printer::print_wide_load(Id id) {
  const ir::Instruction& load = kernel_[id];
  for (int lane = 0; lane < load.access.width; ++lane)
    line("const {} v{}_{} = {};", name_of(load.type), id, lane, element(load, lane));
}

void Printer::print_wide_store(Id id) {
  const ir::Instruction& store = kernel_[id];
  for (int lane = 0; lane < store.access.width; ++lane)
    line("{} = {};", element(store, lane), value(store.operands[1 + lane]));
}

/// A per-item array stays in registers only if every index into it becomes a constant.
/// In a loop with an exit: its index and the integer variables from outside, if it changes and compares them.
std::set<ir::Id> Printer::compared_counters(Id loop) const {
  const ir::Block& body = kernel_[loop].body;
  std::set<Id> changing{loop};
  walk(kernel_, body, [&](Id id) {
    const ir::Instruction& each = kernel_[id];
    if (each.op == Op::set && each.operands[0] < loop && is_integer(each.type))
      changing.insert(each.operands[0]);
  });
  std::set<Id> compared;
  std::set<Id> seen;
  const std::function<void(Id)> follow = [&](Id id) {
    if (changing.contains(id)) compared.insert(id);
    const ir::Instruction& each = kernel_[id];
    if (id <= loop || !seen.insert(id).second || !(ir::is_pure(each.op) || each.op == Op::get)) return;
    for (const Id operand : each.operands) follow(operand);
  };
  walk(kernel_, body, [&](Id id) {
    const ir::Instruction& each = kernel_[id];
    if ((each.op == Op::lt || each.op == Op::le) && is_integer(kernel_[each.operands[0]].type)) follow(id);
  });
  return has_exit(kernel_, body) ? compared : std::set<Id>();
}

void Printer::print_loop(Id id) {
  const ir::Instruction& loop = kernel_[id];
  Texts bounds = values(loop.operands);
  for (const Id counter : dialect_.opaque.text.empty() ? std::set<Id>() : compared_counters(id)) {
    if (counter == id && constant_of(loop.operands[0])) continue;
    const std::string name = fmt::format("v{}{}", counter, counter == id ? "_first" : "");
    if (counter == id) line("{} {} = {};", name_of(loop.type), name, std::exchange(bounds[0], name));
    line("{} = {};", name,
         spell(bytes_of(kernel_[counter].type) == 8 ? dialect_.opaque_long : dialect_.opaque, {name}));
  }
  if (loop.operands.empty()) {
    open("for (;;)");
    print_block(loop.body);
    return close();
  }
  const std::string_view type = name_of(loop.type);
  const ir::Range& end = ranges_[loop.operands[1]];
  if (end.high - 1 + ranges_[loop.operands[2]].high <= ir::highest(loop.type)) {
    if (const auto span = loop.immediate == 0 ? span_to_unroll(kernel_, id) : std::nullopt)
      print_unroll(*span);
    if (loop.immediate > 1) print_unroll(static_cast<i64>(loop.immediate));
    if (loop.immediate == 1) line("#pragma unroll 1");
    open("for ({0} v{1} = {2}; v{1} < {3}; v{1} += {4})", type, id, bounds[0], bounds[1], bounds[2]);
    print_block(loop.body);
    return close();
  }
  // The last step could wrap, so the loop ends before it. In this form compilers can still count the rounds.
  // For unsigned bounds it would become a saturating subtraction, which Oclgrind cannot run.
  const std::string least = literal(loop.type, static_cast<ir::Bits>(ir::lowest(loop.type)));
  const std::string is_last =
      is_signed(loop.type)
          ? fmt::format("v{0} >= ({1} < {3} + {2} ? {3} : {1} - {2})", id, bounds[1], bounds[2], least)
          : fmt::format("{1} - v{0} <= {2}", id, bounds[1], bounds[2]);
  open("if ({} < {})", bounds[0], bounds[1]);
  open("for ({0} v{1} = {2};; v{1} += {3})", type, id, bounds[0], bounds[2]);
  print_block(loop.body);
  line("if ({}) break;", is_last);
  close();
  close();
}

void Printer::print_statement(Id id) {
  const ir::Instruction& instruction = kernel_[id];
  const auto operand = [&](int i) { return value(instruction.operands[i]); };
  if (ir::is_leaf(instruction.op) || instruction.op == Op::extract || instruction.op == Op::place) return;
  if (ir::is_pure(instruction.op)) return define(id, expression(id));
  mark_line(instruction.where);
  switch (instruction.op) {
    case Op::variable: return line("{} v{} = {};", name_of(instruction.type), id, operand(0));
    case Op::get: return define(id, operand(0));
    case Op::set: return line("{} = {};", operand(0), operand(1));
    case Op::load:
      return instruction.access.width > 1 ? print_wide_load(id) : define(id, element(instruction));
    case Op::store:
      return instruction.access.width > 1 ? print_wide_store(id)
                                          : line("{} = {};", element(instruction), operand(1));
    case Op::atomic:
      if (const std::string old = print_atomic(id); !old.empty())
        uses_[id] > 0 ? define(id, old) : line("{};", old);
      return;
    case Op::prefetch: return print_prefetch(id);
    case Op::intrinsic:
      return print_form({kernel_.intrinsics[instruction.immediate]}, values(instruction.operands));
    case Op::phase: return print_phase(id);
    case Op::loop: return print_loop(id);
    case Op::branch:
      open("if ({})", operand(0));
      print_block(instruction.body);
      if (!instruction.otherwise.empty()) reopen("else");
      print_block(instruction.otherwise);
      return close();
    case Op::exit: return line("break;");
    case Op::collective: return print_collective(id);
    default: return print_form(dialect_.barrier, {});
  }
}

void Printer::print_block(const ir::Block& block) {
  for (const Id id : block) print_statement(id);
}

}  // namespace sennit::backend
