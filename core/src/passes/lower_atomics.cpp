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

bool is_primitive(Atomic kind) {
  return kind == Atomic::load || kind == Atomic::store || kind == Atomic::compare_exchange;
}

/// Compares bits, not values, so that a NaN in the cell cannot make it spin.
Id compare_and_swap_loop(Builder& out, const Instruction& atomic) {
  const Scalar bits = unsigned_like(atomic.type);
  const auto primitive = [&](Atomic kind, std::vector<Id> operands) {
    Instruction instruction = atomic;
    instruction.type = bits;
    instruction.atomic = kind;
    instruction.operands = std::move(operands);
    return out.append(std::move(instruction));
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

Id lower_atomic(Builder& out, Instruction atomic, const NativeAtomics& is_native) {
  const Scalar type = atomic.type;
  if (ignores_type(atomic)) {
    atomic.type = unsigned_like(type);
    for (std::size_t i = 1; i < atomic.operands.size(); ++i)
      atomic.operands[i] = out.bit_cast(atomic.type, atomic.operands[i]);
  }
  if (is_primitive(atomic.atomic) || is_native(out.kernel().array_of(atomic), atomic)) {
    const Id old = out.append(atomic);
    return atomic.access.width == 1 && atomic.atomic != Atomic::store ? out.bit_cast(type, old) : old;
  }
  if (atomic.access.width == 1) return out.bit_cast(type, compare_and_swap_loop(out, atomic));

  Id last = 0;
  for (int lane = 0; lane < atomic.access.width; ++lane) {
    Instruction component = atomic;
    component.operands = {atomic.operands[0], atomic.operands[1 + lane]};
    component.access.offset += lane * bytes_of(type);
    component.access.width = 1;
    last = lower_atomic(out, component, is_native);
  }
  return last;
}

}  // namespace

Kernel lower_atomics(const Kernel& kernel, const NativeAtomics& is_native) {
  return rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    if (kernel[old].op != Op::atomic) return std::nullopt;
    return lower_atomic(out, out.translated(old), is_native);
  });
}

}  // namespace sennit::passes
