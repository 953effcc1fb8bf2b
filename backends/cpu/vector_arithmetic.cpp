// The vector printer's pure operations. GCC and Clang have operators on vectors, but no functions.

#include "cpu/vector_printer.hpp"

namespace sennit::backend {

std::string VectorPrinter::vector_type(Scalar type, int width) {
  const Scalar lane = lane_type(type);
  std::string name = fmt::format("{}x{}", name_of(lane), width);
  require(fmt::format("typedef {} {} __attribute__((vector_size({})));", name_of(lane), name,
                      bytes_of(lane) * width));
  return name;
}

/// GCC's own conversion between sizes works on halves. It makes one instruction of these forms.
std::string VectorPrinter::convert(Scalar from, Scalar to, std::string_view text) {
  from = lane_type(from);
  to = lane_type(to);
  const bool widens = bytes_of(to) > bytes_of(from) && is_float(to) == is_float(from);
  const bool truncates = bytes_of(to) < bytes_of(from) && is_integer(to) && is_integer(from);
  if (!widens && !truncates) return fmt::format("__builtin_convertvector({}, {})", text, vector_type(to));

  const int parts = bytes_of(from) / bytes_of(to);
  Texts lanes;
  for (int lane = 0; lane < plan_.width; ++lane)
    lanes.push_back(widens ? fmt::format("({})x[{}]", name_of(to), lane) : std::to_string(lane * parts));
  const std::string result = widens ? fmt::format("{}{{{}}}", vector_type(to), join(lanes))
                                    : fmt::format("__builtin_shufflevector(({0})x, ({0})x, {1})",
                                                  vector_type(to, plan_.width * parts), join(lanes));
  require(
      fmt::format("HELPER {0} to_{0}({1} x) {{ return {2}; }}", vector_type(to), vector_type(from), result));
  return fmt::format("to_{}(({})({}))", vector_type(to), vector_type(from), text);
}

/// Compilers see a minimum or maximum only where both uses of an operand are one name.
std::string VectorPrinter::extreme_integer(Op op, const Texts& operands) {
  require(fmt::format("template <class T> HELPER T {}_integer(T a, T b) {{ return a {} b ? a : b; }}",
                      name_of(op), op == Op::min ? '<' : '>'));
  return fmt::format("{}_integer({})", name_of(op), join(operands));
}

std::string VectorPrinter::splat(Scalar type, std::string_view text) {
  const std::string name = vector_type(type);
  require(fmt::format("HELPER {0} all_{0}({1} x) {{ return {0}{{{2}}}; }}", name, name_of(lane_type(type)),
                      join(Texts(plan_.width, "x"))));
  return fmt::format("all_{}({}{})", name, type == Scalar::boolean ? "-(i32)" : "", text);
}

std::string VectorPrinter::any_lane(std::string_view mask) {
  const int bytes = plan_.width * plan_.lane_bytes;
  const std::string type = vector_type(Scalar::boolean);
  Texts lanes;
  for (int lane = 0; lane < plan_.width; ++lane) lanes.push_back(fmt::format("mask[{}]", lane));
  std::string body = fmt::format("  return ({}) != 0;", join(lanes, " | "));
  if (bytes >= 16) {
    const int part = std::min(bytes, 32);
    body = fmt::format(R"(#ifdef {}
  typedef char Bytes __attribute__((vector_size({})));
  return __builtin_ia32_pmovmskb{}(load<Bytes>(&mask){}) != 0;
#else
{}
#endif)",
                       part == 32 ? "__AVX2__" : "__SSE2__", part, 8 * part,
                       bytes > part ? " | load<Bytes>((Bytes*)&mask + 1)" : "", body);
  }
  require(fmt::format("HELPER bool any({} mask) {{\n{}\n}}", type, body));
  return fmt::format("any({})", mask);
}

/// A function of vectors a, b and c: Clang's own if it has one, else `builtin_call` where the compiler
/// defines `feature`, else by lane.
std::string VectorPrinter::with_builtin(Op op, Scalar type, std::string_view feature,
                                        const std::string& builtin_call, const Texts& operands) {
  const std::string name = vector_type(type);
  Texts parameters;
  Texts lanes;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    parameters.push_back(fmt::format("{} {}", name, "abc"[i]));
    lanes.push_back(fmt::format("{}[lane]", "abc"[i]));
  }
  require(fmt::format(R"(HELPER {0} vector_{1}({2}) {{
#if __has_builtin(__builtin_elementwise_{1})
  return __builtin_elementwise_{1}({7});
#elif {3}
  return {4};
#else
  for (int lane = 0; lane < {5}; ++lane) a[lane] = {6};
  return a;
#endif
}})",
                      name, name_of(op), join(parameters), plan_.width * bytes_of(type) < 16 ? "0" : feature,
                      builtin_call, plan_.width, call(op, type, lanes),
                      std::string_view("a, b, c", 3 * operands.size() - 2)));
  return fmt::format("vector_{}({})", name_of(op), join(operands));
}

std::string VectorPrinter::vector_fma(Scalar type, const Texts& operands) {
  const int bytes = plan_.width * bytes_of(type);
  // The AVX-512 forms also take a mask of lanes, and 4 for the current rounding mode.
  const std::string_view form = bytes == 64   ? "512_mask(a, b, c, -1, 4)"
                                : bytes == 32 ? "256(a, b, c)"
                                              : "(a, b, c)";
  return with_builtin(Op::fma, type, bytes == 64 ? "__AVX512F__" : "__FMA__",
                      fmt::format("__builtin_ia32_vfmaddp{}{}", type == Scalar::f32 ? 's' : 'd', form),
                      operands);
}

std::string VectorPrinter::vector_sqrt(Scalar type, const std::string& operand) {
  const int bytes = plan_.width * bytes_of(type);
  const std::string_view form = bytes == 64 ? "512_mask(a, a, -1, 4)" : bytes == 32 ? "256(a)" : "(a)";
  return with_builtin(Op::sqrt, type, bytes == 64 ? "__AVX512F__ && !__clang__" : "__AVX__",
                      fmt::format("__builtin_ia32_sqrtp{}{}", type == Scalar::f32 ? 's' : 'd', form),
                      {operand});
}

/// Adds neighbouring bits, pairs and nibbles, then all bytes by one product.
std::string VectorPrinter::vector_popcount(Scalar type, const std::string& operand) {
  require(fmt::format(R"(HELPER {0} vector_popcount({0} x) {{
  const {1} ones = ~({1})0;
  x -= x >> 1 & ones / 3;
  x = (x & ones / 5) + (x >> 2 & ones / 5);
  return (x + (x >> 4) & ones / 17) * (ones / 255) >> {2};
}})",
                      vector_type(type), name_of(type), bits_of(type) - 8));
  return fmt::format("vector_popcount({})", operand);
}

std::string VectorPrinter::vector_expression(Id id) {
  const ir::Instruction& instruction = kernel_[id];
  const Op op = instruction.op;
  const Scalar type = instruction.type;
  Texts operands;
  for (const Id operand : instruction.operands) operands.push_back(vector(operand));
  const std::string& a = operands.front();
  std::string b = operands.back();
  if ((op == Op::shl || op == Op::shr) && kind_of(instruction.operands[1]) == Lanes::uniform)
    b = value(instruction.operands[1]);

  const Scalar first_type = kernel_[instruction.operands[0]].type;
  if (ir::is_comparison(op))
    return convert(mask_type(first_type), type, fmt::format("{} {} {}", a, symbol_of(op), b));
  if (!symbol_of(op).empty()) return fmt::format("{} {} {}", a, symbol_of(op), b);
  const auto bits = [&] { return vector_type(unsigned_like(type)); };
  switch (op) {
    case Op::cast: return convert(first_type, type, a);
    case Op::bit_cast: return fmt::format("({}){}", vector_type(type), a);
    case Op::neg: return "-" + a;
    case Op::bit_not: return "~" + a;
    case Op::select:
      if (kind_of(instruction.operands[0]) == Lanes::uniform)
        return fmt::format("{} ? {} : {}", value(instruction.operands[0]), operands[1], b);
      return fmt::format("{} ? {} : {}", convert(first_type, mask_type(type), a), operands[1], b);
    case Op::min:
    case Op::max:
      return is_float(type) ? extreme_number(op, bits(), operands) : extreme_integer(op, operands);
    case Op::abs:
      return fmt::format("({})(({}){} & ~({})0 >> 1)", vector_type(type), bits(), a,
                         name_of(unsigned_like(type)));
    case Op::fma: return vector_fma(type, operands);
    case Op::sqrt: return vector_sqrt(type, a);
    case Op::rsqrt: return splat(type, "1") + " / " + vector_sqrt(type, a);
    case Op::popcount: return vector_popcount(type, a);
    default: return from_lanes(type, [&] { return expression(id); });
  }
}

}  // namespace sennit::backend
