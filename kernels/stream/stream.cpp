#include "sennit/kernels/triad.hpp"

namespace sennit {

template <class T>
Kernel<In<T>, Out<T>> copy_kernel() {
  return for_each("copy", [](Val<i64> i, In<T> from, Out<T> to) { to[i] = from[i]; },
                  {.labels = {"from", "to"}});
}

template <class T>
Kernel<Val<T>, In<T>, In<T>, Out<T>> triad_kernel() {
  return for_each("triad",
                  [](Val<i64> i, Val<T> scale, In<T> b, In<T> c, Out<T> a) { a[i] = b[i] + scale * c[i]; },
                  {.labels = {"scale", "b", "c", "a"}});
}

template Kernel<In<float>, Out<float>> copy_kernel();
template Kernel<In<double>, Out<double>> copy_kernel();
template Kernel<Val<float>, In<float>, In<float>, Out<float>> triad_kernel();
template Kernel<Val<double>, In<double>, In<double>, Out<double>> triad_kernel();

}  // namespace sennit
