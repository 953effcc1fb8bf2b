// What a newcomer might write. Each case is compiled alone, and its first error must hold the words beside
// it.

#include <algorithm>
#include <cmath>

#include "sennit/sennit.hpp"

using namespace sennit;

#if CASE == 1  // a member of a parameter struct has no argument
struct Pair {
  SENNIT_PARAMETERS((In<float>)x, (Out<float>)y);
};
const Pair::Arguments half_of_it{.x = Buffer<float>()};
#endif

int main() {
  const auto habit = for_each("habit", [](Val<i64> i, In<float> x, Out<float> y) {
    Var<float> sum;
#if CASE == 2  // when() for if
    if (x[i] > 0 && x[i] < 1) y[i] = std::max(x[i], x[0]);
#elif CASE == 3   // without std::
    y[i] = std::sqrt(x[i]);
#elif CASE == 4   // write sqrt for sqrtf
    y[i] = sqrtf(x[i]);
#elif CASE == 5   // declare it InOut
    y[i] += x[i];
#elif CASE == 6   // declare it Out or InOut
    x[i] = 1.0f;
#elif CASE == 7   // capture it by [&]
    loop(0, 4, [=](Val<i32> k) { sum += x[k]; });
#elif CASE == 8   // Val<i64> for a size()
    loop(0, x.size(), [&](Val<i32> k) { y[k] = 0; });
#elif CASE == 9   // a body cannot return a value
    when(x[i] > 0, [&] { return x[i]; });
#elif CASE == 10  // use cast<T>()
    y[i] = cast<double>(x[i]);
#elif CASE == 11  // not defined on complex numbers
    y[i] = floor(Val<std::complex<float>>(x[i], x[i])).real();
#elif CASE == 14  // cannot index a host array
    const std::vector<float> table{1, 2};
    y[i] = table[i];
#elif CASE == 13  // assign to a[k] itself
    Var<std::array<float, 2>> pair;
    auto&& element = pair[i];
    element += 1;
#endif
  });
#if CASE == 12  // one argument for each parameter
  Device::open().launch(habit, 1, Buffer<float>());
#endif
}
