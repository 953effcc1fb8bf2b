#include "sennit/half.hpp"

#include <fmt/core.h>

#include "functions/host.hpp"
#include "language/trace.hpp"

namespace sennit {
namespace {

using detail::Op;

Val<u32> converted(Op op, const Val<u32>& bits) { return Val<u32>(detail::apply(op, {bits.node()})); }

}  // namespace

half::half(float value) : bits(functions::convert_on_host(Op::to_half, std::bit_cast<u32>(value))) {}
half::operator float() const { return std::bit_cast<float>(functions::convert_on_host(Op::from_half, bits)); }
bfloat16::bfloat16(float value)
    : bits(functions::convert_on_host(Op::to_bfloat16, std::bit_cast<u32>(value))) {}
bfloat16::operator float() const { return std::bit_cast<float>(u32{bits} << 16); }

Val<u16> detail::shorten(std::type_identity<half>, Val<float> value) {
  return cast<u16>(converted(Op::to_half, bit_cast<u32>(value)));
}
Val<u16> detail::shorten(std::type_identity<bfloat16>, Val<float> value) {
  return cast<u16>(converted(Op::to_bfloat16, bit_cast<u32>(value)));
}
Val<float> detail::widen(std::type_identity<half>, Val<u16> bits) {
  return bit_cast<float>(converted(Op::from_half, bits));
}
Val<float> detail::widen(std::type_identity<bfloat16>, Val<u16> bits) {
  return bit_cast<float>(cast<u32>(bits) << 16);
}

void detail::check_short_constant(double given, float rounded) {
  if (std::isinf(rounded) == std::isinf(given) && (rounded == 0) == (given == 0)) return;
  Trace::current().fail(
      fmt::format("the constant {} does not fit a 16-bit float; cast the other operand to float", given));
}

}  // namespace sennit
