#include "ir/interpreter.hpp"

#include <fmt/core.h>

#include <cstring>

#include "ir/collective.hpp"
#include "ir/evaluate.hpp"
#include "sennit/error.hpp"

namespace sennit::ir {
namespace {

static_assert(std::endian::native == std::endian::little);

Bits read(const std::byte* address, Scalar type) {
  u64 bits = 0;
  std::memcpy(&bits, address, bytes_of(type));
  return wrap(type, bits);
}

void write(std::byte* address, Scalar type, Bits bits) { std::memcpy(address, &bits, bytes_of(type)); }

class Interpreter final : GroupMachine {
public:
  Interpreter(const Kernel& kernel, i64 extent, std::span<const HostArgument> arguments)
      : kernel_(kernel),
        extent_(extent),
        arguments_(arguments),
        values_(kernel.code.size()),
        arrays_(kernel.arrays.size()),
        storage_(kernel.arrays.size()),
        lanes_(kernel.code.size()) {
    for (std::size_t i = 0; i < kernel.arrays.size(); ++i) {
      const Array& array = kernel.arrays[i];
      if (array.is_buffer()) continue;
      storage_[i].resize(array.bytes() * (array.role == Role::per_item ? kernel.group_size : 1));
      arrays_[i] = {storage_[i].data(), static_cast<u64>(array.count)};
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (kernel.parameters[i].is_buffer()) arrays_[kernel.parameters[i].array] = arguments[i];
    }
  }

  void run_group(i64 group) {
    group_ = group;
    run(kernel_.body);
  }

private:
  enum class Flow { onward, exit };

  Flow run(const Block& block) {
    for (const Id id : block) {
      const Instruction& instruction = kernel_[id];
      switch (instruction.op) {
        case Op::phase: run_phase(id); break;
        case Op::loop: run_loop(id); break;
        case Op::branch:
          if (run(operand(instruction, 0) != 0 ? instruction.body : instruction.otherwise) == Flow::exit) {
            return Flow::exit;
          }
          break;
        case Op::exit: return Flow::exit;
        case Op::prefetch:
        case Op::barrier: break;
        case Op::collective: collectives_.run(id, *this); break;
        case Op::set: values_[instruction.operands[0]] = operand(instruction, 1); break;
        case Op::load:
        case Op::store:
        case Op::atomic: access(id); break;
        default: values_[id] = compute(instruction);
      }
    }
    return Flow::onward;
  }

  Bits& value(Id variable) override { return values_[variable]; }
  void run_operator(const Block& body) override { run(body); }
  std::byte* item_cell(const Instruction&, int array, i64 item, i64 offset, int, bool) override {
    return arrays_[array].data + item * kernel_.arrays[array].bytes() + offset;
  }

  Bits operand(const Instruction& instruction, std::size_t i) const {
    return i < instruction.operands.size() ? values_[instruction.operands[i]] : 0;
  }

  Wide integer(const Instruction& instruction, std::size_t i) const {
    return integer_value(kernel_[instruction.operands[i]].type, operand(instruction, i));
  }

  Bits compute(const Instruction& instruction) const {
    switch (instruction.op) {
      case Op::constant: return instruction.immediate;
      case Op::parameter: return arguments_[instruction.immediate].value;
      case Op::size: return arrays_[instruction.access.array].value;
      case Op::extent: return extent_;
      case Op::group_id: return group_;
      case Op::variable:
      case Op::get: return operand(instruction, 0);
      case Op::extract: return lanes_[instruction.operands[0]][instruction.immediate];
      default:
        return evaluate(instruction.op, kernel_[instruction.operands.back()].type, instruction.type,
                        operand(instruction, 0), operand(instruction, 1), operand(instruction, 2));
    }
  }

  void run_phase(Id id) {
    const auto count = static_cast<i64>(integer(kernel_[id], 0));
    for (i64 index = 0; index < count; ++index) {
      values_[id] = index;
      item_ = kernel_.is_for_each() ? index : index % kernel_.group_size;
      run(kernel_[id].body);
    }
  }

  void run_loop(Id id) {
    const Instruction& loop = kernel_[id];
    if (loop.operands.empty()) {
      while (run(loop.body) == Flow::onward) {
      }
      return;
    }
    for (Wide index = integer(loop, 0); index < integer(loop, 1); index += integer(loop, 2)) {
      values_[id] = static_cast<Bits>(index);
      if (run(loop.body) == Flow::exit) return;
    }
  }

  std::byte* address_of(const Instruction& instruction) const {
    const Access& access = instruction.access;
    const Array& array = kernel_.array_of(instruction);
    const HostArgument& memory = arrays_[access.array];
    const Wide first = integer(instruction, 0) * access.stride + access.offset;
    const Wide last = first + access.width * bytes_of(instruction.type) - 1;
    if (first < 0 || last >= Wide{memory.value} * array.element_bytes) {
      throw Error(fmt::format("kernel '{}', at {}: element {} is outside '{}', which has {}", kernel_.name,
                              to_string(instruction.where), (first < 0 ? first : last) / array.element_bytes,
                              array.label, memory.value));
    }
    return memory.data + (array.role == Role::per_item ? item_ * array.bytes() : 0) + static_cast<i64>(first);
  }

  void access(Id id) {
    const Instruction& instruction = kernel_[id];
    const Scalar type = instruction.type;
    std::byte* address = address_of(instruction);
    lanes_[id].resize(instruction.access.width);
    for (int lane = 0; lane < instruction.access.width; ++lane, address += bytes_of(type)) {
      const Bits given = operand(instruction, 1 + lane);
      if (instruction.op == Op::store) {
        write(address, type, given);
        continue;
      }
      const Bits old = values_[id] = lanes_[id][lane] = read(address, type);
      if (instruction.op == Op::atomic) {
        write(address, type, evaluate(instruction.atomic, type, old, given, operand(instruction, 2)));
      }
    }
  }

  const Kernel& kernel_;
  i64 extent_;
  std::span<const HostArgument> arguments_;
  // No value outlives its phase, so all items can use one set of them.
  std::vector<Bits> values_;
  std::vector<HostArgument> arrays_;
  std::vector<std::vector<std::byte>> storage_;
  std::vector<std::vector<Bits>> lanes_;
  Collectives collectives_{kernel_};
  i64 group_ = 0;
  i64 item_ = 0;
};

}  // namespace

void interpret(const Kernel& kernel, i64 extent, std::span<const HostArgument> arguments) {
  Interpreter interpreter(kernel, extent, arguments);
  const i64 groups = kernel.is_for_each() ? 1 : kernel.groups(extent);
  for (i64 group = 0; group < groups; ++group) interpreter.run_group(group);
}

}  // namespace sennit::ir
