#pragma once

#include <functional>

#include "ir/kernel.hpp"

namespace sennit::ir {

/// The definition of every pure operation. `from` is the type of the last operand, `to` that of the result.
Bits evaluate(Op op, Scalar from, Scalar to, Bits a, Bits b = 0, Bits c = 0);

/// `evaluate` for `count` sets of operands. Those that the operation lacks may be anything readable.
using Evaluator = std::function<void(const Bits* a, const Bits* b, const Bits* c, Bits* results, int count)>;
Evaluator evaluator_for(Op op, Scalar from, Scalar to);

/// What an atomic operation leaves in a cell that held `old`.
Bits evaluate(Atomic kind, Scalar type, Bits old, Bits a, Bits b = 0);

/// The pure operation that an atomic one applies, from `add` to `bit_xor`.
Op combiner_of(Atomic kind);

}  // namespace sennit::ir
