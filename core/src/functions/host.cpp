#include "functions/host.hpp"

#include "functions/functions.hpp"
#include "functions/short_floats.hpp"

namespace sennit::functions {
namespace {

struct Host {
  template <class T>
  using Value = T;

  template <class T>
  static T constant(T value) {
    return value;
  }
  template <class To, class Compute, class... Values>
  static To apply(detail::Op, const Compute& compute, Values... values) {
    return compute(values...);
  }
  template <class Body, class... Values>
  static void rarely(bool condition, const Body& body, Values&...) {
    if (condition) body();
  }
  template <class Body, class... Values>
  static void repeat(int count, const Body& body, Values&...) {
    for (int round = 0; round < count; ++round) body(round);
  }
  template <class Table>
  static auto look_up(const char*, const Table& table, int round) {
    return table[round];
  }
};

}  // namespace

float on_host(detail::Op op, float a, float b) { return elementary<Number<float, Host>>(op, a, b).value; }
double on_host(detail::Op op, double a, double b) { return elementary<Number<double, Host>>(op, a, b).value; }
u32 convert_on_host(detail::Op op, u32 bits) { return convert_short<Number<u32, Host>>(op, bits).value; }

}  // namespace sennit::functions
