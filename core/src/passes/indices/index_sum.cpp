#include "passes/indices/index_sum.hpp"

#include <algorithm>

namespace sennit::passes {

using namespace ir;

bool has_small_indices(const Array& array, const Access& access) {
  // An index may count components.
  return std::max(array.count, array.bytes() / std::max(access.stride, 1)) <= max_small_count;
}

IndexSum::IndexSum(const Kernel& kernel, const std::vector<Range>& ranges, Id index, int& budget) {
  add(kernel, ranges, index, 1, budget);
}

void IndexSum::add(const Kernel& kernel, const std::vector<Range>& ranges, Id id, u32 factor, int& budget) {
  const Instruction& each = kernel[id];
  if (const auto known = integer_of(kernel, id)) {
    constant += factor * static_cast<u32>(*known);
    return;
  }
  const auto is_word = [&](Id value) {
    return is_integer(kernel[value].type) && bytes_of(kernel[value].type) >= 4;
  };
  const auto add_part = [&](Id part, u32 times) { add(kernel, ranges, part, times, budget); };
  const bool opens = is_pure(each.op) && is_word(id) && is_word(each.operands[0]) && budget-- > 0;
  const Op op = opens ? each.op : Op::constant;
  const Id a = opens ? each.operands.front() : id;
  const Id b = opens ? each.operands.back() : id;
  const auto left = integer_of(kernel, a);
  const auto right = integer_of(kernel, b);
  const bool is_linear = op == Op::add || op == Op::sub || op == Op::neg || op == Op::mul || op == Op::shl;
  may_wrap |= is_linear && bytes_of(each.type) == 4 && !ranges[id].exact;
  has_wide_product |= op == Op::mul && !left && !right && !ranges[id].fits(Scalar::i32);
  if (op == Op::add || op == Op::advance || op == Op::sub) {
    add_part(a, factor);
    add_part(b, op == Op::sub ? -factor : factor);
  } else if (op == Op::cast || op == Op::neg) {
    add_part(a, op == Op::cast ? factor : -factor);
  } else if (op == Op::mul && (left || right)) {
    add_part(right ? a : b, factor * static_cast<u32>(right ? *right : *left));
  } else if (op == Op::shl && right && *right >= 0 && *right < 32) {
    add_part(a, factor << static_cast<int>(*right));
  } else {
    terms[id] += factor;
  }
}

}  // namespace sennit::passes
