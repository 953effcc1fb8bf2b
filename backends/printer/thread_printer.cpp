#include "printer/thread_printer.hpp"

namespace sennit::backend {
namespace {

/// Beyond this, a phase's rounds are left as a loop.
constexpr i64 max_unrolled_rounds = 16;

}  // namespace

std::string ThreadPrinter::vector_type(Scalar type, int width) const {
  constexpr std::array names{"",     "char", "uchar", "short", "ushort", "int",
                             "uint", "long", "ulong", "float", "double"};
  return fmt::format("{}{}", names[static_cast<int>(type)], width);
}

bool ThreadPrinter::may_restrict(const ir::Array& array) const {
  // It would let the compiler move accesses across a barrier or an atomic, where other threads' writes come
  // in.
  const auto meets_others = [](const ir::Instruction& i) {
    return i.op == Op::barrier || i.op == Op::atomic;
  };
  return array.role == ir::Role::in || !any_of(kernel_, kernel_.body, meets_others);
}

std::string ThreadPrinter::wrapped(Scalar type, const std::string& text) {
  if (!makes_ptx() || bytes_of(type) != 2) return Printer::wrapped(type, text);
  // NVIDIA's assembler widens the 16-bit negation of -32768 to +32768. Hiding the 32-bit result from the
  // compiler keeps it from using that instruction.
  require(fmt::format(R"({}u32 opaque(u32 x) {{ asm("" : "+r"(x)); return x; }})", helper_prefix()));
  return Printer::wrapped(type, fmt::format("opaque({})", text));
}

void ThreadPrinter::print_body() {
  for (int i = 0; i < std::ssize(kernel_.arrays); ++i) {
    const ir::Array& array = kernel_.arrays[i];
    if (array.role != ir::Role::per_item) continue;
    line("{} {}[{}] __attribute__((aligned(8)));", name_of(array.scalar), array_name(i),
         array.bytes() / bytes_of(array.scalar));
  }
  print_block(kernel_.body);
}

/// Prints a phase whose count is known, without a guard where every item has work.
void ThreadPrinter::print_rounds(Id id, i64 count) {
  const int size = kernel_.group_size;
  const i64 rounds = (count + size - 1) / size;
  if (rounds > 1) {
    if (rounds <= max_unrolled_rounds) print_unroll(rounds);
    open("for (i32 turn = 0; turn < {}; ++turn)", rounds);
    define(id, fmt::format("item + turn * {}", size));
    if (count % size != 0) line("if (v{} >= {}) break;", id, count);
  } else {
    count == size ? open("") : open("if (item < {})", count);
    define(id, "item");
  }
  print_block(kernel_[id].body);
  close();
}

void ThreadPrinter::print_phase(Id id) {
  const Id count = kernel_[id].operands[0];
  if (const auto known = constant_of(count)) return print_rounds(id, *known);

  const int size = kernel_.group_size;
  const auto most = static_cast<i64>(ranges_[count].high);
  if (most <= size) {
    open("if (item < {})", value(count));
    define(id, "item");
    print_block(kernel_[id].body);
    return close();
  }
  // A count that is capped is usually at its cap: all tiles but the last are full.
  const bool has_full_copy = most <= max_unrolled_rounds * size;
  if (has_full_copy) {
    open("if ({} == {})", value(count), most);
    print_rounds(id, most);
    reopen("else");
    line("#pragma unroll 1");
  }
  open("for (u32 next = item; next < (u32)({0} > 0 ? {0} : 0); next += {1})", value(count), size);
  define(id, "(i32)next");
  print_block(kernel_[id].body);
  close();
  if (has_full_copy) close();
}

void ThreadPrinter::print_wide_load(Id id) {
  const ir::Instruction& load = kernel_[id];
  line("const {0} v{1} = *({2}const {0}*)&{3};", vector_type(load.type, load.access.width), id,
       space_of(kernel_.array_of(load)), element(load));
  for (int lane = 0; lane < load.access.width; ++lane)
    line("const {0} v{1}_{2} = v{1}.{3};", name_of(load.type), id, lane, "xyzw"[lane]);
}

void ThreadPrinter::print_wide_store(Id id) {
  const ir::Instruction& store = kernel_[id];
  const std::string type = vector_type(store.type, store.access.width);
  line("*({}{}*)&{} = {};", space_of(kernel_.array_of(store)), type, element(store),
       make_vector(type, values(std::span(store.operands).subspan(1))));
}

/// Swaps the word around an 8- or 16-bit cell, trying again if only its neighbours differed.
std::string ThreadPrinter::small_compare_and_swap(const ir::Instruction& atomic, const Texts& operands) {
  const ir::Array& array = kernel_.array_of(atomic);
  const std::string name =
      fmt::format("swap_{}_{}", array.is_buffer() ? "global" : "shared", name_of(atomic.type));
  ir::Instruction anywhere = atomic;
  anywhere.scope = array.is_buffer() ? Scope::device : Scope::group;
  require(fmt::format(R"({0}{1} {2}({3}{1}* cell, {1} expected, {1} desired) {{
  const u32 place = (u32)((size_t)cell & 3), shift = 8 * place;
  {3}u32* word = ({3}u32*)(({3}u8*)cell - place);
  for (u32 seen = (u32)expected << shift;;) {{
    if (({1})(seen >> shift) != expected) return ({1})(seen >> shift);
    const u32 found = {4};
    if (found == seen) return expected;
    seen = found;
  }}
}})",
                      helper_prefix(), name_of(atomic.type), name, space_of(array),
                      compare_and_swap(anywhere, Scalar::u32,
                                       {"word", "seen", "seen ^ ((u32)(expected ^ desired) << shift)"})));
  return fmt::format("{}({})", name, join(operands));
}

std::string ThreadPrinter::print_atomic(Id id) {
  const ir::Instruction& atomic = kernel_[id];
  const std::string pointer = "&" + element(atomic);
  Texts operands = values(std::span(atomic.operands).subspan(1));
  const std::string cell =
      fmt::format("*(volatile {}{}*){}", space_of(kernel_.array_of(atomic)), name_of(atomic.type), pointer);
  switch (atomic.atomic) {
    case ir::Atomic::load: return uses_[id] > 0 ? cell : "";
    case ir::Atomic::store: line("{} = {};", cell, operands[0]); return {};
    case ir::Atomic::compare_exchange:
      operands.insert(operands.begin(), pointer);
      return bytes_of(atomic.type) < 4 ? small_compare_and_swap(atomic, operands)
                                       : compare_and_swap(atomic, atomic.type, operands);
    default: return native_atomic(id, pointer, operands);
  }
}

std::string_view ThreadPrinter::ptx_space(const ir::Instruction& access) const {
  return kernel_.array_of(access).is_buffer() ? "global" : "shared";
}

std::string ThreadPrinter::ptx_address(const ir::Instruction& access, const std::string& pointer) const {
  return kernel_.array_of(access).is_buffer() ? fmt::format("\"l\"({})", pointer)
                                              : fmt::format("\"r\"((u32)(size_t){})", pointer);
}

void ThreadPrinter::print_ptx_reduction(const ir::Instruction& atomic, const std::string& address,
                                        const Texts& operands) {
  Texts slots;
  Texts inputs{ptx_address(atomic, address)};
  for (const std::string& operand : operands) {
    slots.push_back(fmt::format("%{}", inputs.size()));
    inputs.push_back(fmt::format("\"{}\"({})", atomic.type == Scalar::f32 ? 'f' : 'd', operand));
  }
  const bool is_vector = operands.size() > 1;
  line(R"(asm volatile("red.{}{}.{}.add [%0], {};" :: {} : "memory");)", ptx_space(atomic),
       is_vector ? fmt::format(".v{}", operands.size()) : "", name_of(atomic.type),
       is_vector ? "{" + join(slots) + "}" : slots[0], join(inputs));
}

bool has_ptx_reduction(int capability, const ir::Array& array, const ir::Instruction& atomic) {
  if (atomic.atomic != ir::Atomic::add || !is_float(atomic.type)) return false;
  const int width = atomic.access.width;
  if (width == 1) return capability >= 60;
  return capability >= 90 && array.is_buffer() && atomic.type == ir::Scalar::f32 &&
         (width == 2 || width == 4) && alignment_of(array, atomic.access) >= 4 * width;
}

}  // namespace sennit::backend
