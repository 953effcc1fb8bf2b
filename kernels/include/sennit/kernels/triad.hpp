#pragma once

#include "sennit/kernel.hpp"

// The kernels of McCalpin's STREAM benchmark, which show how fast a device's memory is. T is float or double.
namespace sennit {

/// `to[i] = from[i]`, launched with (from, to).
template <class T>
Kernel<In<T>, Out<T>> copy_kernel();

/// `a[i] = b[i] + scale * c[i]`, launched with (scale, b, c, a).
template <class T>
Kernel<Val<T>, In<T>, In<T>, Out<T>> triad_kernel();

}  // namespace sennit
