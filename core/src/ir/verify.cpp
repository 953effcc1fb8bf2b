#include "ir/verify.hpp"

#include <fmt/core.h>

#include "ir/collective.hpp"
#include "sennit/error.hpp"

namespace sennit::ir {
namespace {

class Verifier {
public:
  explicit Verifier(const Kernel& kernel)
      : kernel_(kernel),
        visible_(kernel.code.size()),
        made_in_phase_(kernel.code.size()),
        where_(kernel.where) {}

  void check(const Block& block, bool in_phase, bool in_loop) {
    for (const Id id : block) {
      const Instruction& instruction = kernel_[id];
      if (instruction.where.line != 0) where_ = instruction.where;
      id_ = id;
      check_operands(instruction);
      check_lanes(instruction);
      check(instruction, in_phase, in_loop);

      const bool opens_phase = instruction.op == Op::phase;
      const bool breakable =
          instruction.op == Op::loop || (in_loop && !opens_phase && instruction.op != Op::collective);
      made_in_phase_[id] = in_phase;
      visible_[id] = true;
      check(instruction.body, in_phase || opens_phase, breakable);
      check(instruction.otherwise, in_phase, breakable);
      if (opens_phase || instruction.op == Op::loop) visible_[id] = false;
    }
    for (const Id id : block) visible_[id] = false;
  }

private:
  /// A rule that no program can break.
  void require(bool holds, std::string_view rule) const {
    if (!holds) throw InternalError(fmt::format("kernel '{}', at %{}: {}", kernel_.name, id_, rule));
  }

  void require_of_user(bool holds, std::string_view rule) const {
    if (!holds)
      throw TraceError(fmt::format("kernel '{}', at {}: {}", kernel_.name, to_string(where_), rule));
  }

  Scalar operand_type(const Instruction& instruction, std::size_t i) const {
    require(i < instruction.operands.size(), "an operand is missing");
    return kernel_[instruction.operands[i]].type;
  }

  void require_types_from(const Instruction& instruction, std::size_t first, Scalar type) const {
    for (std::size_t i = first; i < instruction.operands.size(); ++i) {
      require(operand_type(instruction, i) == type, "operands differ in type");
    }
  }

  void check_operands(const Instruction& instruction) const {
    for (std::size_t i = 0; i < instruction.operands.size(); ++i) {
      const Id id = instruction.operands[i];
      require(id < visible_.size() && visible_[id], "a value is used outside its region");
      const bool wants_variable = instruction.op == Op::collective ||
                                  (i == 0 && (instruction.op == Op::get || instruction.op == Op::set));
      require(wants_variable == (kernel_[id].op == Op::variable), "only get and set take a variable");
      const bool is_wide =
          kernel_[id].op == Op::call || (kernel_[id].op == Op::load && kernel_[id].access.width > 1);
      require(is_wide == (instruction.op == Op::extract), "only extract takes a wide load or a call");
    }
  }

  void check_lanes(const Instruction& instruction) const {
    const Op op = instruction.op;
    int total = 0;
    for (const Id id : instruction.operands) {
      const int lanes = kernel_[id].lanes;
      total += lanes;
      if (op == Op::join || op == Op::shuffle || op == Op::mask_bits) {
        require(lanes == kernel_[instruction.operands[0]].lanes, "the parts of a vector differ in lanes");
      } else {
        const int wanted = op == Op::set ? kernel_[instruction.operands[0]].lanes : instruction.lanes;
        require(lanes == wanted || (lanes == 1 && op != Op::get), "an operand has the wrong number of lanes");
      }
    }
    if (op == Op::join) require(total == instruction.lanes, "a join has the wrong number of lanes");
    if (op != Op::shuffle) return;
    require(std::ssize(instruction.picks) == instruction.lanes, "a shuffle lacks picks");
    for (const int pick : instruction.picks) require(pick < total, "there is no such lane");
  }

  void check_pure(const Instruction& instruction) const {
    const Scalar from = operand_type(instruction, instruction.operands.size() - 1);
    require(accepts(instruction.op, from, instruction.operands.size()),
            "an operation is not defined on its operands");
    if (instruction.op == Op::cast) return;
    if (instruction.op == Op::bit_cast) {
      return require(bytes_of(from) == bytes_of(instruction.type), "bit_cast changes the size");
    }
    const bool selects = instruction.op == Op::select;
    require(!selects || operand_type(instruction, 0) == Scalar::boolean, "a condition is not a bool");
    require_types_from(instruction, selects ? 1 : 0, from);
    require(instruction.type == (is_comparison(instruction.op) ? Scalar::boolean : from),
            "a result has the wrong type");
  }

  void check_access(const Instruction& instruction, bool in_phase) const {
    const Access& access = instruction.access;
    require(access.array >= 0 && access.array < std::ssize(kernel_.arrays), "there is no such array");
    const Array& array = kernel_.array_of(instruction);
    const int size = bytes_of(instruction.type);
    require(is_integer(operand_type(instruction, 0)), "an index is not an integer");
    require(instruction.type != Scalar::boolean, "memory holds no bool");
    require(instruction.lanes == 1 || (access.width == 1 && instruction.op != Op::atomic),
            "a vector's access is not a plain one");
    const bool is_within = access.offset + access.width * size <= access.stride;
    require(access.width > 0 && (is_within || access.stride == size || instruction.lanes > 1),
            "an access leaves its element");
    require(access.stride % size == 0 && access.offset % size == 0, "a field is not aligned to its size");
    require(!access.is_gated || kernel_[instruction.operands.back()].type == Scalar::boolean,
            "a gate is not a bool");
    for (const Id value : values_of(instruction))
      require(kernel_[value].type == instruction.type, "operands differ in type");
    require(instruction.op == Op::load || !array.is_read_only(), "an In buffer or a table is written");
    require(instruction.op != Op::store || std::ssize(values_of(instruction)) == access.width,
            "a store lacks values");
    require_of_user(
        in_phase || array.role != Role::per_item,
        "a per-item array is used outside a phase, where there is no item to own it; move this into g.each");
  }

  std::vector<Scalar> types_of(const Instruction& instruction) const {
    std::vector<Scalar> types;
    for (const Id operand : instruction.operands) types.push_back(kernel_[operand].type);
    return types;
  }

  void check_call(const Instruction& instruction) const {
    require(instruction.immediate < kernel_.calls.size(), "there is no such call");
    const Call& call = kernel_.calls[instruction.immediate];
    const Kernel& function = *call.function;
    require(function.is_function && !function.body.empty() && function[function.body.back()].op == Op::leave,
            "what is called is no function");
    std::vector<Scalar> scalars;
    for (const Parameter& parameter : function.parameters) {
      if (!parameter.is_buffer()) scalars.push_back(parameter.type);
    }
    require(
        types_of(instruction) == scalars && scalars.size() + call.arrays.size() == function.parameters.size(),
        "a call has the wrong arguments");
    require(instruction.access.width == std::ssize(result_types(function)), "a call has the wrong results");
  }

  void check(const Instruction& instruction, bool in_phase, bool in_loop) const {
    if (is_pure(instruction.op)) return check_pure(instruction);
    if (is_access(instruction.op)) return check_access(instruction, in_phase);
    switch (instruction.op) {
      case Op::set:
        require_of_user(
            !in_phase || made_in_phase_[instruction.operands.at(0)],
            "a Var declared outside a phase is assigned inside it, so the items would race for it. "
            "Declare it in "
            "the phase, keep one value an item with g.per_item, or combine values in shared memory");
        [[fallthrough]];
      case Op::variable:
      case Op::bound:
      case Op::join:
      case Op::shuffle:
      case Op::get: return require_types_from(instruction, 0, instruction.type);
      case Op::extract:
        return require(
            instruction.immediate < static_cast<u64>(kernel_[instruction.operands.at(0)].access.width),
            "there is no such lane");
      case Op::phase:
        require_of_user(!in_phase,
                        "a phase is opened inside another; use loop() there, or end the outer g.each first");
        require_of_user(
            !instruction.tile || !uses_items(kernel_, id_),
            "a per-item array is used for the elements of a tile, which may be on any item; use g.shared");
        return require(is_integer(instruction.type), "a phase counts in integers");
      case Op::loop:
        require(instruction.operands.empty() || instruction.operands.size() == 3, "a loop lacks bounds");
        return require_types_from(instruction, 0, instruction.type);
      case Op::branch:
        return require(operand_type(instruction, 0) == Scalar::boolean, "a condition is not a bool");
      case Op::exit:
        return require_of_user(
            in_loop,
            "break_if has no loop() to leave. A C++ loop is unrolled while tracing, and an item cannot "
            "leave a loop that is outside its phase");
      case Op::next: return require(in_loop, "there is no loop to continue");
      case Op::leave:
        return require(types_of(instruction) == result_types(kernel_), "a leave has the wrong results");
      case Op::call: return check_call(instruction);
      case Op::collective:
        return require_of_user(
            !in_phase,
            "a collective is inside a phase, and needs the whole group; call it between two g.each");
      case Op::prefetch:
        return require(is_integer(operand_type(instruction, 0)), "an index is not an integer");
      case Op::barrier: return require(!in_phase, "a barrier is inside a phase");
      default: return;
    }
  }

  const Kernel& kernel_;
  std::vector<bool> visible_;
  std::vector<bool> made_in_phase_;
  Where where_;
  Id id_ = 0;
};

}  // namespace

bool accepts(Op op, Scalar type, std::size_t count) {
  const bool number = type != Scalar::boolean;
  switch (op) {
    case Op::cast: return count == 1;
    case Op::select: return count == 3;
    case Op::to_half:
    case Op::from_half:
    case Op::to_bfloat16: return count == 1 && type == Scalar::u32;
    case Op::bit_cast:
    case Op::neg:
    case Op::abs: return count == 1 && number;
    case Op::add:
    case Op::sub:
    case Op::mul:
    case Op::div:
    case Op::min:
    case Op::max:
    case Op::lt:
    case Op::le: return count == 2 && number;
    case Op::advance:
    case Op::scale:
    case Op::rem:
    case Op::mul_high:
    case Op::shl:
    case Op::shr: return count == 2 && is_integer(type);
    case Op::popcount:
    case Op::leading_zeros: return count == 1 && is_integer(type);
    case Op::any_in_lockstep: return count == 1 && !number;
    case Op::bit_not: return count == 1 && !is_float(type);
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor: return count == 2 && !is_float(type);
    case Op::eq:
    case Op::ne: return count == 2;
    case Op::fma: return count == 3 && is_float(type);
#define CASE(name) case Op::name:
      SENNIT_BINARY_LIBRARY_FUNCTIONS(CASE)
#undef CASE
    case Op::copysign: return count == 2 && is_float(type);
    default: return is_pure(op) && count == 1 && is_float(type);
  }
}

void verify(const Kernel& kernel) {
  Verifier(kernel).check(kernel.body, kernel.is_function, false);
  verify_collectives(kernel);
}

}  // namespace sennit::ir
