#include "ir/builder.hpp"
#include "ir/evaluate.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

bool ignores_type(const Instruction& atomic) {
  if (atomic.atomic == Atomic::min || atomic.atomic == Atomic::max) return false;
  return atomic.atomic != Atomic::add || is_integer(atomic.type);
}

bool is_native(const Builder& out, const Instruction& atomic, const Target& target) {
  const Atomic kind = atomic.atomic;
  if (kind == Atomic::load || kind == Atomic::store || kind == Atomic::compare_exchange) return true;
  return !out.kernel().portable && target.native_atomics(out.kernel().array_of(atomic), atomic);
}

/// Turns a load or store into the swap that does the same, if the target needs that.
Instruction spelled_for(Builder& out, Instruction atomic, const Target& target) {
  if (target.has_atomic_loads) return atomic;
  if (atomic.atomic == Atomic::store) atomic.atomic = Atomic::exchange;
  if (atomic.atomic == Atomic::load) {
    atomic.atomic = Atomic::compare_exchange;
    atomic.operands.resize(3, out.constant(atomic.type, 0));
  }
  return atomic;
}

/// Compares bits, not values, so that a NaN in the cell cannot make it spin.
Id compare_and_swap_loop(Builder& out, const Instruction& atomic, const Target& target) {
  const Scalar bits = unsigned_like(atomic.type);
  const auto primitive = [&](Atomic kind, std::vector<Id> operands) {
    Instruction instruction = atomic;
    instruction.type = bits;
    instruction.atomic = kind;
    instruction.operands = std::move(operands);
    return out.append(spelled_for(out, std::move(instruction), target));
  };
  const auto exit_if_equal = [&](Id a, Id b) {
    out.branch(out.apply(Op::eq, {a, b}), [&] { out.append({Op::exit}); });
  };

  const Id index = atomic.operands[0];
  const Id seen = out.variable(primitive(Atomic::load, {index}));
  out.open({Op::loop});
  const Id old = out.get(seen);
  Id wanted = atomic.operands[1];
  if (atomic.atomic != Atomic::exchange)
    wanted = out.apply(combiner_of(atomic.atomic), {out.bit_cast(atomic.type, old), wanted});
  wanted = out.bit_cast(bits, wanted);
  exit_if_equal(wanted, old);
  const Id found = primitive(Atomic::compare_exchange, {index, old, wanted});
  exit_if_equal(found, old);
  out.set(seen, found);
  out.close();
  return out.get(seen);
}

Id lower_atomic(Builder& out, Instruction atomic, const Target& target) {
  atomic = spelled_for(out, std::move(atomic), target);
  const Scalar type = atomic.type;
  if (ignores_type(atomic)) {
    atomic.type = unsigned_like(type);
    for (std::size_t i = 1; i < atomic.operands.size(); ++i)
      atomic.operands[i] = out.bit_cast(atomic.type, atomic.operands[i]);
  }
  if (is_native(out, atomic, target)) {
    const Id old = out.append(atomic);
    return atomic.access.width == 1 && atomic.atomic != Atomic::store ? out.bit_cast(type, old) : old;
  }
  if (atomic.access.width == 1) return out.bit_cast(type, compare_and_swap_loop(out, atomic, target));

  Id last = 0;
  for (int lane = 0; lane < atomic.access.width; ++lane) {
    Instruction component = atomic;
    component.operands = {atomic.operands[0], atomic.operands[1 + lane]};
    component.access.offset += lane * bytes_of(type);
    component.access.width = 1;
    last = lower_atomic(out, component, target);
  }
  return last;
}

}  // namespace

Kernel lower_atomics(const Kernel& kernel, const Target& target) {
  return rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    if (kernel[old].op != Op::atomic) return std::nullopt;
    return lower_atomic(out, out.translated(old), target);
  });
}

}  // namespace sennit::passes
