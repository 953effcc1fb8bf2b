// Loads and stores of vectors. With a gate, they touch no memory in the lanes that it turns off.

#include "cpu/source/vector_printer.hpp"

namespace sennit::backend {
namespace {

/// How x86's instructions name an integer of 4 or 8 bytes.
char size_letter(ir::Scalar type) { return bytes_of(type) == 4 ? 'd' : 'q'; }

}  // namespace

std::string VectorPrinter::vector_load(const ir::Instruction& load) {
  const Shape shape{load.type, load.lanes};
  if (kernel_[load.operands[0]].lanes > 1) return gathered(load);
  if (!load.access.is_gated) return fmt::format("load<{}>(&{})", type_name(shape), element(load));
  return gated_load(shape, "&" + element(load), vector(load.operands.back(), load.lanes));
}

std::string VectorPrinter::vector_store(const ir::Instruction& store) {
  const std::string values = vector(store.operands[1], store.lanes);
  if (!store.access.is_gated) return fmt::format("store(&{}, {})", element(store), values);
  return gated_store({store.type, store.lanes}, "&" + element(store), values,
                     vector(store.operands.back(), store.lanes));
}

std::string VectorPrinter::gated_load(Shape shape, const std::string& address, const std::string& gate) {
  const std::string name = type_name(shape);
  const Shape whole{shape.type, std::max(shape.lanes, 16 / bytes_of(shape.type))};
  std::string body;
  if (has_bit_masks()) {
    // Even the form that zeroes would wait for the register's last value, so we clear it ourselves.
    body = fmt::format(R"(  {0} r = {{}};
  asm("vmovdqu{1} %1, %0%{{%2%}}" : "+v"(r) : "m"(*(const {0}*)a), "Yk"(({3})b));
  return {2};)",
                       type_name(whole), bits_of(shape.type), resize(whole, shape.lanes, "r"),
                       mask_type_name(whole.lanes));
  } else if (target_.vector_bytes == 32 && bytes_of(shape.type) >= 4 && shape.bytes() >= 16) {
    body = fmt::format(R"(  {0} r;
  asm("vpmaskmov{1} %1, %2, %0" : "=x"(r) : "m"(*(const {0}*)a), "x"({2}));
  return r;)",
                       name, size_letter(shape.type), mask_like(shape, "b"));
  } else {
    body = fmt::format(R"(  u64 left = {2};
  if (left == {3:#x}) return load<{0}>(a);
  {1} r[{4}] = {{}};
  for (; left != 0; left &= left - 1) r[__builtin_ctzl(left)] = ((const {1}*)a)[__builtin_ctzl(left)];
  return load<{0}>(r);)",
                       name, name_of(shape.type), bits_of_mask(shape.lanes, "b"),
                       ~u64{0} >> (64 - shape.lanes), shape.lanes);
  }
  return helper("load_if", name, {"const void*", mask_type_name(shape.lanes)}, body, {address, gate});
}

std::string VectorPrinter::gated_store(Shape shape, const std::string& address, const std::string& values,
                                       const std::string& gate) {
  const std::string name = type_name(shape);
  const Shape whole{shape.type, std::max(shape.lanes, 16 / bytes_of(shape.type))};
  std::string body;
  if (has_bit_masks()) {
    body = fmt::format(R"(asm("vmovdqu{1} %1, %0%{{%2%}}" : "+m"(*({0}*)a) : "v"({2}), "Yk"(({3})c));)",
                       type_name(whole), bits_of(shape.type), resize(shape, whole.lanes, "b"),
                       mask_type_name(whole.lanes));
  } else {
    // AMD's cores take far longer over a masked store than over a plain one.
    body = fmt::format("  u64 left = {};\n  if (left == {:#x}) return store(a, b);\n",
                       bits_of_mask(shape.lanes, "c"), ~u64{0} >> (64 - shape.lanes));
    body += target_.vector_bytes == 32 && bytes_of(shape.type) >= 4 && shape.bytes() >= 16
                ? fmt::format(R"(  asm("vpmaskmov{1} %1, %2, %0" : "+m"(*({0}*)a) : "x"(b), "x"({2}));)",
                              name, size_letter(shape.type), mask_like(shape, "c"))
                : fmt::format(R"(  {0} r[{1}];
  store(r, b);
  for (; left != 0; left &= left - 1) (({0}*)a)[__builtin_ctzl(left)] = r[__builtin_ctzl(left)];)",
                              name_of(shape.type), shape.lanes);
  }
  return helper("store_if", "void", {"void*", name, mask_type_name(shape.lanes)}, body,
                {address, values, gate});
}

/// The instruction's memory is hidden from the compiler. So it is volatile, lest it be moved out of a branch.
std::string VectorPrinter::gathered(const ir::Instruction& load) {
  const Shape shape{load.type, load.lanes};
  const Shape indices = shape_of(load.operands[0]);
  const std::string name = type_name(shape);
  const bool is_read_only = kernel_.array_of(load).is_read_only();
  const std::string gate = has_bit_masks() ? "c" : mask_like(shape, "c");
  const std::string form = has_bit_masks() ? "(%2,%3,{0}), %0%{{%1%}}" : "%1, (%2,%3,{0}), %0";
  const std::string body =
      fmt::format(R"(  {0} r = {{}};
  auto left = {1};
  asm volatile("vpgather{2}{3} {4}" : "+&{5}"(r), "+&{6}"(left) : "r"(a), "{5}"(b){7});
  return r;)",
                  name, gate, size_letter(indices.type), size_letter(shape.type),
                  fmt::format(fmt::runtime(form), load.access.stride), has_bit_masks() ? "v" : "x",
                  has_bit_masks() ? "Yk" : "x", is_read_only ? "" : R"( : "memory")");
  const std::string all = has_bit_masks() ? "-1" : "~" + mask_type_name(load.lanes) + "{}";
  return helper(
      fmt::format("gather_by_{}{}", load.access.stride, is_read_only ? "" : "_fresh"), name,
      {"const void*", type_name(indices), mask_type_name(load.lanes)}, body,
      {fmt::format("(const char*){} + {}", array_name(load.access.array), load.access.offset),
       value(load.operands[0]), load.access.is_gated ? vector(load.operands.back(), load.lanes) : all});
}

}  // namespace sennit::backend
