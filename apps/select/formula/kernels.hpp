#pragma once

#include "select/formula/program.hpp"
#include "sennit/sennit.hpp"

// A program, traced. Every value travels as 64 bits, which for a double are its own.
namespace sennit::app {

/// What a program reads. Each list is in the order of the steps. For bounds, an input has two buffers of
/// values, the low and the high or else its codes and their ends, and a test two bitmaps, the certain rows
/// and the possible ones.
struct Sources {
  SENNIT_PARAMETERS((std::vector<In<u8>>)bytes, (std::vector<In<u16>>)shorts, (std::vector<In<u32>>)words,
                    (std::vector<In<u64>>)longs, (std::vector<In<u32>>)bitmaps, (std::vector<In<i32>>)tables,
                    (In<i64>)constants, (In<u32>)wanted);
};

/// (sources, values, flags, overflows). A flag says that the value is not null or, for a condition, which has
/// no values, that it holds in a wanted row. `overflows[0]` becomes 1 if a wanted row has no exact value.
using ValueKernel = Kernel<Sources, Out<i64>, Out<u8>, Accum<u32>>;
ValueKernel value_kernel(const Program& program, const Sources::Arguments& like);

/// (sources, low, high, possible, certain, overflows). The flags say that a wanted row may have a value, and
/// that it must. Doubles that may be NaN or infinite lie between the infinities.
using BoundsKernel = Kernel<Sources, Out<i64>, Out<i64>, Out<u8>, Out<u8>, Accum<u32>>;
BoundsKernel bounds_kernel(const Program& program, const Sources::Arguments& like);

}  // namespace sennit::app
