#include "ptx/ptx.hpp"

#include <fmt/core.h>

namespace sennit::backend::ptx {
namespace {

std::string_view state_space(const ir::Array& array) { return array.is_buffer() ? "global" : "shared"; }

char constraint_of(ir::Scalar type) { return type == ir::Scalar::f32 ? 'f' : 'd'; }

/// The operand of inline assembly that holds a pointer into the array.
std::string address_operand(const ir::Array& array, const std::string& pointer) {
  return array.is_buffer() ? fmt::format("\"l\"({})", pointer)
                           : fmt::format("\"r\"((u32)(size_t){})", pointer);
}

/// Whether a phase has an atomic update in a loop, whose rounds may differ from item to item.
bool repeats_atomics(const ir::Kernel& kernel) {
  const auto is_atomic = [](const ir::Instruction& each) {
    return each.op == ir::Op::atomic && each.atomic != ir::Atomic::load;
  };
  const auto is_such_a_loop = [&](const ir::Instruction& each) {
    return each.op == ir::Op::loop && any_of(kernel, each.body, is_atomic);
  };
  return any_of(kernel, kernel.body, [&](const ir::Instruction& each) {
    return each.op == ir::Op::phase &&
           (integer_of(kernel, each.operands[0]) ? any_of(kernel, each.body, is_such_a_loop)
                                                 : any_of(kernel, each.body, is_atomic));
  });
}

}  // namespace

std::span<const ir::Op> short_conversions(int capability) {
  static constexpr std::array all{ir::Op::to_half, ir::Op::from_half, ir::Op::to_bfloat16};
  return std::span(all).first(capability >= 80 ? 3 : capability > 0 ? 2 : 0);
}

Dialect extend(Dialect dialect, const ir::Kernel& kernel) {
  dialect.operations.insert(
      dialect.operations.end(),
      {{ir::Op::to_half,
        {},
        {"to_half($0)",
         R"($Hu16 to_half(u32 x) { u16 h; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "r"(x)); return h; })"}},
       {ir::Op::from_half,
        {},
        {"from_half($0)",
         R"($Hu32 from_half(u16 h) { u32 x; asm("cvt.f32.f16 %0, %1;" : "=r"(x) : "h"(h)); return x; })"}},
       {ir::Op::to_bfloat16,
        {},
        {"to_bfloat16($0)",
         R"($Hu16 to_bfloat16(u32 x) { u16 h; asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(h) : "r"(x)); return h; })"}}});
  dialect.subgroup_width = warp_width;
  // Threads that a group's last warp lacks count as having exited, so the mask may name all 32.
  dialect.shuffle = {"warp_shuffle($*)", R"($Hu32 warp_shuffle(u32 value, i32 lane, i32 width) {
  asm volatile("shfl.sync.idx.b32 %0, %0, %1, %2, 0xffffffff;" : "+r"(value) : "r"(lane), "r"((32 - width) << 8 | 31));
  return value;
})"};
  dialect.ballot = {"warp_ballot($0)", R"($Hu32 warp_ballot(u32 flag) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; }" : "+r"(flag));
  return flag;
})"};
  dialect.prefetch_for_atomics = {R"(asm volatile("prefetch.global.L2 [%0];" :: "l"(&$0));)"};
  // A warp can stay split after such a loop. The usual barrier promises the assembler a whole warp, and it
  // sometimes forgets to join one first. This barrier promises nothing.
  if (repeats_atomics(kernel)) dialect.barrier = {R"(asm volatile("barrier.sync 0;" ::: "memory");)"};
  // The printer hides values to step around three faults:
  // - The assembler widens the 16-bit negation of -32768 to +32768.
  // - It keeps only 16 bits of the larger or smaller of two integers that were both cut from longer ones.
  // - Where a loop is left if a counter has gone back past its start, NVVM leaves it in the second round.
  dialect.opaque = {"opaque($0)", R"($Hu32 opaque(u32 x) { asm("" : "+r"(x)); return x; })"};
  dialect.opaque_long = {"opaque_long($0)", R"($Hu64 opaque_long(u64 x) { asm("" : "+l"(x)); return x; })"};
  return dialect;
}

std::optional<std::string> mended(std::string text) {
  constexpr std::string_view select = "selp.f32";
  bool is_changed = false;
  for (std::size_t at = text.find(select); at != std::string::npos; at = text.find(select, at + 1)) {
    const std::string_view line = std::string_view(text).substr(at, text.find(';', at) - at);
    const auto has = [&](std::string_view constant) { return line.find(constant) != std::string_view::npos; };
    if (!has("0f80000000") || !(has("0f3F800000") || has("0fBF800000"))) continue;
    text.replace(at, select.size(), "selp.b32");
    is_changed = true;
  }
  return is_changed ? std::optional(std::move(text)) : std::nullopt;
}

bool has_reduction(int capability, const ir::Array& array, const ir::Instruction& atomic) {
  if (atomic.atomic != ir::Atomic::add || !ir::is_float(atomic.type)) return false;
  const int width = atomic.access.width;
  if (width == 1) return capability >= 60;
  return capability >= 90 && array.is_buffer() && atomic.type == ir::Scalar::f32 &&
         (width == 2 || width == 4) && alignment_of(array, atomic.access) >= 4 * width;
}

std::string reduction(const ir::Array& array, ir::Scalar type, const std::string& address,
                      std::span<const std::string> operands) {
  std::string slots;
  std::string inputs = address_operand(array, address);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    slots += fmt::format("{}%{}", i > 0 ? ", " : "", i + 1);
    inputs += fmt::format(", \"{}\"({})", constraint_of(type), operands[i]);
  }
  const bool is_vector = operands.size() > 1;
  return fmt::format(R"(asm volatile("red.{}{}.{}.add [%0], {};" :: {} : "memory");)", state_space(array),
                     is_vector ? fmt::format(".v{}", operands.size()) : "", ir::name_of(type),
                     is_vector ? "{" + slots + "}" : slots, inputs);
}

std::pair<std::string, std::string> fetch_add(const ir::Array& array, ir::Scalar type,
                                              const Dialect& dialect) {
  const std::string name = fmt::format("add_{}_{}", state_space(array), ir::name_of(type));
  return {name, fmt::format(R"({5}{0} {6}({3}{0}* cell, {0} value) {{
  {0} old;
  asm volatile("atom.{2}.add.{0} %0, [%1], %2;" : "={1}"(old) : {4}, "{1}"(value) : "memory");
  return old;
}})",
                            ir::name_of(type), constraint_of(type), state_space(array),
                            array.is_buffer() ? dialect.buffer_space : dialect.shared_space,
                            address_operand(array, "cell"), dialect.helper_prefix, name)};
}

}  // namespace sennit::backend::ptx
