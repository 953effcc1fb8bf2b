#pragma once

#include "sennit/detail/op.hpp"

namespace sennit::functions {

/// An elementary function's value, with the bits that every device gives.
float on_host(detail::Op op, float a, float b);
double on_host(detail::Op op, double a, double b);
/// A conversion to or from a 16-bit float.
u32 convert_on_host(detail::Op op, u32 bits);

}  // namespace sennit::functions
