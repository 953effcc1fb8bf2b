#include "cpu/vector_printer.hpp"

#include <utility>

namespace sennit::backend {
namespace {

constexpr std::string_view lane_variable = "lane";

}  // namespace

void VectorPrinter::print_phase(Id id) {
  plan_ = plan_lanes(kernel_, ranges_, id, target_.vector_bytes);
  const int width = plan_.width;
  if (width == 1) return print_items(id, "0");

  const Id count = kernel_[id].operands[0];
  const auto known = constant_of(count);
  const std::string whole =
      known ? std::to_string(*known / width * width) : fmt::format("({} & -{})", value(count), width);
  // Unrolled, the per-item arrays of a small group can stay in registers.
  if (known && *known > width && *known <= 4 * width && kernel_[id].body.size() < 200)
    print_unroll(*known / width);
  phase_ = id;
  open("for (i32 v{0} = 0; v{0} < {1}; v{0} += {2})", id, whole, width);
  print_block(kernel_[id].body);
  close();
  plan_ = {};
  if (!known || *known % width != 0)
    print_items(id, known ? whole : fmt::format("{} > 0 ? {} : 0", value(count), whole));
}

std::string VectorPrinter::value(Id id) {
  std::string name = Printer::value(id);
  if (lane_.empty()) return name;
  const ir::Instruction& instruction = kernel_[id];
  switch (kind_of(id)) {
    case Lanes::uniform: return name;
    case Lanes::linear:
      return fmt::format("({} + ({})({} * {}))", name, name_of(instruction.type), lane_, plan_.of[id].stride);
    case Lanes::ordered: return "(" + expression(id) + ")";
    case Lanes::varying: break;
  }
  name = fmt::format("{}{}[{}]", name, lane_ == lane_variable ? "_lanes" : "", lane_);
  return instruction.type == Scalar::boolean && instruction.op != Op::variable ? "(" + name + " != 0)" : name;
}

std::string VectorPrinter::vector(Id id) {
  const Scalar type = kernel_[id].type;
  if (kind_of(id) == Lanes::varying) return value(id);
  if (kind_of(id) == Lanes::uniform) return splat(type, value(id));
  Texts steps;
  for (int lane = 0; lane < plan_.width; ++lane) steps.push_back(std::to_string(lane * plan_.of[id].stride));
  return fmt::format("({} + ({}){}{{{}}})", splat(type, value(id)), vector_type(type),
                     vector_type(ir::signed_of_size(bytes_of(type))), join(steps));
}

void VectorPrinter::define_vector(Id id, std::string_view expression) {
  line("const {} v{} = {};", vector_type(kernel_[id].type), id, expression);
}

std::string VectorPrinter::in_lane(int lane, const std::function<std::string()>& make) {
  lane_ = std::to_string(lane);
  std::string text = make();
  lane_.clear();
  return text;
}

std::string VectorPrinter::from_lanes(Scalar type, const std::function<std::string()>& make) {
  Texts lanes;
  for (int lane = 0; lane < plan_.width; ++lane)
    lanes.push_back(fmt::format("{}({})", name_of(type), in_lane(lane, make)));
  return fmt::format("{}{{{}}}", vector_type(type), join(lanes));
}

void VectorPrinter::print_statement(Id id) {
  if (plan_.width == 1 || !lane_.empty()) return Printer::print_statement(id);
  const ir::Instruction& instruction = kernel_[id];
  if (instruction.op == Op::any_in_lockstep && kind_of(instruction.operands[0]) == Lanes::varying)
    return define(id, any_lane(value(instruction.operands[0])));
  const bool follows_operand = instruction.op == Op::set || instruction.op == Op::branch;
  const Lanes::Kind kind = kind_of(follows_operand ? instruction.operands[0] : id);
  if (kind == Lanes::uniform || kind == Lanes::linear) return Printer::print_statement(id);
  if (instruction.op == Op::branch) return print_divergent_branch(id);
  if (kind == Lanes::ordered) return;  // its branch spells it out

  mark_line(instruction.where);
  switch (instruction.op) {
    case Op::variable:
      return line("{} v{} = {};", vector_type(instruction.type), id, vector(instruction.operands[0]));
    case Op::get: return define_vector(id, value(instruction.operands[0]));
    case Op::set: return line("{} = {};", value(instruction.operands[0]), vector(instruction.operands[1]));
    case Op::load: return print_vector_load(id);
    case Op::extract: return;
    case Op::store: return print_vector_store(id);
    case Op::atomic: return print_vector_atomic(id);
    case Op::prefetch:
      return is_contiguous(kernel_, plan_, instruction) ? print_prefetch(id) : print_in_each_lane(id);
    case Op::loop: return print_by_lane(id);
    default: return define_vector(id, vector_expression(id));
  }
}

void VectorPrinter::print_divergent_branch(Id id) {
  const ir::Instruction& branch = kernel_[id];
  open("if ({})", in_all_lanes(branch.operands[0], false));
  print_block(branch.otherwise);
  reopen(fmt::format("else if ({})", in_all_lanes(branch.operands[0], true)));
  print_block(branch.body);
  reopen("else");
  print_by_lane(id);
  close();
}

/// The vectors go through arrays: a variable subscript on a vector itself would keep it out of registers
/// everywhere.
void VectorPrinter::print_by_lane(Id region) {
  std::set<Id> inside;
  std::set<Id> read;
  std::set<Id> written;
  const std::function<void(Id)> note_operands = [&](Id user) {
    for (const Id operand : kernel_[user].operands) {
      if (inside.contains(operand)) continue;
      if (kind_of(operand) == Lanes::ordered) note_operands(operand);  // it is spelled out where it is used
      if (kind_of(operand) != Lanes::varying) continue;
      read.insert(operand);
      if (kernel_[user].op == Op::set && kernel_[operand].op == Op::variable) written.insert(operand);
    }
  };
  walk(kernel_, {region}, [&](Id id) {
    inside.insert(id);
    note_operands(id);
  });

  open("");
  for (const Id id : read) {
    line("{0} {1}_lanes[{2}]; store({1}_lanes, {1});", name_of(lane_type(kernel_[id].type)), value(id),
         plan_.width);
  }
  open("for (i32 {0} = 0; {0} < {1}; ++{0})", lane_variable, plan_.width);
  lane_ = lane_variable;
  scalars_ = std::move(inside);
  print_statement(region);
  scalars_.clear();
  lane_.clear();
  close();
  for (const Id id : written) {
    const Scalar type = kernel_[id].type;
    const std::string lanes = fmt::format("load<{}>({}_lanes)", vector_type(type), value(id));
    line("{} = {};", value(id), type == Scalar::boolean ? convert(type, type, lanes + " != 0") : lanes);
  }
  close();
}

std::string VectorPrinter::compare_outer_lanes(const ir::Instruction& comparison, std::string_view symbol) {
  const auto last = [&](Id id) { return in_lane(plan_.width - 1, [&] { return value(id); }); };
  const Id a = comparison.operands[0];
  const Id b = comparison.operands[1];
  Texts tests{fmt::format("{} {} {}", value(a), symbol, value(b)),
              fmt::format("{} {} {}", last(a), symbol, last(b))};
  for (const Id id : {a, b}) {
    const Lanes& lanes = plan_.of[id];
    if (is_steady(kernel_[id].type, ranges_[id], lanes)) continue;
    tests.push_back(fmt::format("{} {} {}", value(id), lanes.stride > 0 ? '<' : '>', last(id)));
  }
  return "(" + join(tests, " && ") + ")";
}

std::string VectorPrinter::in_all_lanes(Id condition, bool wanted) {
  if (kind_of(condition) == Lanes::uniform) return (wanted ? "" : "!") + value(condition);
  if (kind_of(condition) == Lanes::varying) return "!" + any_lane((wanted ? "~" : "") + value(condition));

  const ir::Instruction& test = kernel_[condition];
  switch (test.op) {
    case Op::bit_not: return in_all_lanes(test.operands[0], !wanted);
    case Op::bit_and:
    case Op::bit_or:
      return fmt::format("({} {} {})", in_all_lanes(test.operands[0], wanted),
                         (test.op == Op::bit_and) == wanted ? "&&" : "||",
                         in_all_lanes(test.operands[1], wanted));
    case Op::lt: return compare_outer_lanes(test, wanted ? "<" : ">=");
    case Op::le: return compare_outer_lanes(test, wanted ? "<=" : ">");
    default:
      if ((test.op == Op::eq) == wanted) return "false";
      return fmt::format("({} || {})", compare_outer_lanes(test, "<"), compare_outer_lanes(test, ">"));
  }
}

}  // namespace sennit::backend
