#include "ir/kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace sennit::ir {

Bits Array::table_value(i64 i) const {
  u64 bits = 0;
  std::memcpy(&bits, &contents[i * bytes_of(scalar)], bytes_of(scalar));
  return wrap(scalar, bits);
}

// Granlund and Montgomery, "Division by invariant integers using multiplication", 1994.
Reciprocal::Reciprocal(u32 divisor) {
  if (divisor == 0) return;
  shift = std::bit_width(divisor - 1);
  multiplier = (((u64{1} << shift) - divisor) << 32) / divisor + 1;
}

i64 Signature::shared_bytes() const {
  i64 total = 0;
  for (const Array& array : arrays) {
    if (array.role != Role::shared || array.tile_columns != 0) continue;
    total = array.aligned(total) + array.padded_bytes();
  }
  return total;
}

i64 Signature::per_item_bytes() const {
  i64 total = 0;
  for (const Array& array : arrays) total += array.role == Role::per_item ? array.bytes() : 0;
  return total;
}

std::string_view name_of(Op op) {
  // clang-format off
  switch (op) {
#define NAME(name) case Op::name: return #name;
    NAME(constant) NAME(parameter) NAME(size) NAME(extent) NAME(group_id) NAME(has_threads) NAME(merged_groups)
    NAME(lane) NAME(advance) NAME(scale) NAME(discard) NAME(join) NAME(shuffle) NAME(mask_bits) NAME(cast) NAME(bit_cast) NAME(select)
    NAME(neg) NAME(abs) NAME(add) NAME(sub) NAME(mul) NAME(div) NAME(rem) NAME(min) NAME(max) NAME(mul_high)
    NAME(bit_not) NAME(bit_and) NAME(bit_or) NAME(bit_xor) NAME(shl) NAME(shr) NAME(popcount) NAME(leading_zeros)
    NAME(eq) NAME(ne) NAME(lt) NAME(le) NAME(any_in_lockstep)
    NAME(fma) NAME(sqrt) NAME(rsqrt) NAME(floor) NAME(ceil) NAME(trunc) NAME(rint) NAME(round) NAME(copysign)
    SENNIT_UNARY_LIBRARY_FUNCTIONS(NAME) SENNIT_BINARY_LIBRARY_FUNCTIONS(NAME)
    NAME(variable) NAME(get) NAME(set) NAME(load) NAME(extract) NAME(store) NAME(atomic) NAME(prefetch)
    NAME(bound) NAME(report) NAME(place) NAME(intrinsic) NAME(to_half) NAME(from_half) NAME(to_bfloat16)
    NAME(phase) NAME(loop) NAME(branch) NAME(exit) NAME(barrier) NAME(collective) NAME(next) NAME(leave) NAME(call)
#undef NAME
  }
  // clang-format on
  return {};
}

int alignment_of(const Array& array, const Access& access) {
  const int all = array.alignment | access.stride | access.offset;
  return all & -all;
}

std::optional<int> short_rounds_of(const Kernel& kernel, Id id) {
  const Instruction& loop = kernel[id];
  if (loop.op != Op::loop || loop.operands.empty()) return std::nullopt;
  const auto begin = integer_of(kernel, loop.operands[0]);
  const auto end = integer_of(kernel, loop.operands[1]);
  const auto step = integer_of(kernel, loop.operands[2]);
  if (!begin || !end || !step || *end - *begin > 32 * *step) return std::nullopt;
  return *end > *begin ? static_cast<int>((*end - *begin + *step - 1) / *step) : 0;
}

namespace {

int weight_of_block(const Kernel& kernel, const Block& block) {
  constexpr int function_weight = 40;
  int weight = 0;
  for (const Id id : block) {
    const Instruction& each = kernel[id];
    const int inside = weight_of_block(kernel, each.body) + weight_of_block(kernel, each.otherwise);
    weight += each.op == Op::loop      ? inside * short_rounds_of(kernel, id).value_or(loop_weight)
              : is_elementary(each.op) ? function_weight
              : is_leaf(each.op) || each.op == Op::bound ? 0
                                                         : 1 + inside;
    weight = std::min(weight, loop_weight);
  }
  return weight;
}

std::optional<int> span_over_registers(const Kernel& kernel, Id id) {
  constexpr int longest = 64;
  const Instruction& loop = kernel[id];
  const auto is_constant = [&](Id value) { return kernel[value].op == Op::constant; };
  if (loop.op != Op::loop || loop.operands.empty() || !std::ranges::all_of(loop.operands, is_constant))
    return std::nullopt;
  const Wide span = *integer_of(kernel, loop.operands[1]) - *integer_of(kernel, loop.operands[0]);
  const bool indexes_registers = any_of(kernel, loop.body, [&](const Instruction& inner) {
    return (is_access(inner.op) || inner.op == Op::place) && kernel.array_of(inner).role == Role::per_item &&
           !is_constant(inner.operands[0]);
  });
  return span > 1 && span <= longest && indexes_registers ? std::optional(static_cast<int>(span))
                                                          : std::nullopt;
}

constexpr i64 most_unrolled = 1 << 13;

i64 unrolled_size_of(const Kernel& kernel, const Block& block) {
  i64 size = 0;
  for (const Id id : block) {
    const Instruction& each = kernel[id];
    const i64 inside = unrolled_size_of(kernel, each.body) + unrolled_size_of(kernel, each.otherwise);
    const auto span = span_over_registers(kernel, id);
    const Wide step = span ? std::max<Wide>(*integer_of(kernel, each.operands[2]), 1) : 1;
    size += (is_leaf(each.op) ? 0 : 1) + inside * static_cast<i64>((span.value_or(1) + step - 1) / step);
    size = std::min(size, most_unrolled + 1);
  }
  return size;
}

}  // namespace

std::optional<int> span_to_unroll(const Kernel& kernel, Id id) {
  const auto span = span_over_registers(kernel, id);
  return span && unrolled_size_of(kernel, {id}) <= most_unrolled ? span : std::nullopt;
}

int weight_of(const Kernel& kernel) { return weight_of_block(kernel, kernel.body); }

bool has_exit(const Kernel& kernel, const Block& body) {
  return std::any_of(body.begin(), body.end(), [&](Id id) {
    const Instruction& each = kernel[id];
    return each.op == Op::exit ||
           (each.op == Op::branch && (has_exit(kernel, each.body) || has_exit(kernel, each.otherwise)));
  });
}

bool uses_items(const Kernel& kernel, Id phase) {
  return any_of(kernel, kernel[phase].body, [&](const Instruction& each) {
    return is_access(each.op) && kernel.array_of(each).role == Role::per_item &&
           !kernel.array_of(each).is_local;
  });
}

std::vector<bool> find_invariants(const Kernel& kernel, Id region) {
  std::vector<bool> is_invariant(kernel.code.size(), true);
  walk(kernel, {region}, [&](Id id) {
    const Instruction& each = kernel[id];
    const bool can_move = is_leaf(each.op) || (is_pure(each.op) && each.op != Op::any_in_lockstep);
    is_invariant[id] =
        can_move && std::ranges::all_of(each.operands, [&](Id operand) { return is_invariant[operand]; });
  });
  return is_invariant;
}

std::optional<Wide> integer_of(const Kernel& kernel, Id id) {
  if (kernel[id].op != Op::constant || is_float(kernel[id].type)) return std::nullopt;
  return integer_value(kernel[id].type, kernel[id].immediate);
}

std::vector<Scalar> result_types(const Kernel& function) {
  std::vector<Scalar> types;
  if (!function.is_function) return types;
  for (const Id result : function[function.body.back()].operands) types.push_back(function[result].type);
  return types;
}

std::vector<int> count_uses(const Kernel& kernel) {
  std::vector<int> uses(kernel.code.size());
  walk(kernel, kernel.body, [&](Id id) {
    for (const Id operand : kernel[id].operands) ++uses[operand];
  });
  return uses;
}

std::string to_string(Where where) { return fmt::format("{}:{}", where.file, where.line); }

}  // namespace sennit::ir
