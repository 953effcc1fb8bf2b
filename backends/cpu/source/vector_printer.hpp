#pragma once

#include <map>

#include "cpu/source/cpp_printer.hpp"

namespace sennit::backend {

/// Spells the IR's vectors with GCC's and Clang's vector types, and with x86's instructions where those types
/// have no operator.
///
/// With AVX-512 a vector of conditions is an integer, with a bit for each lane. Elsewhere its lanes are
/// integers of all ones or all zeros.
class VectorPrinter final : public CppPrinter {
public:
  VectorPrinter(const ir::Kernel& kernel, const CppTarget& target);

private:
  /// The type of a vector.
  struct Shape {
    Scalar type;
    int lanes;

    int bytes() const { return lanes * bytes_of(type); }
    Shape of(Scalar other) const { return {other, lanes}; }
    Shape as_unsigned() const { return of(unsigned_like(type)); }
  };

  // vector_printer.cpp: statements, types, and moves between lanes
  void print_statement(Id id) override;
  std::string value(Id id) override;
  Shape shape_of(Id id) const { return {kernel_[id].type, kernel_[id].lanes}; }
  std::string type_name(Shape shape);
  /// The value as a vector, even if it is a scalar.
  std::string vector(Id id, int lanes);
  /// Requires a function of the parameters a, b and c, and returns a call of it.
  std::string helper(std::string_view name, std::string_view result, const Texts& types,
                     std::string_view body, const Texts& operands);
  std::string convert(Shape from, Scalar to, const std::string& text);
  /// With lanes added or dropped at the end.
  std::string resize(Shape from, int lanes, const std::string& text);
  std::string joined(const ir::Instruction& each);
  std::string inserted(const ir::Instruction& each);
  std::string shuffled(const ir::Instruction& each);
  void find_spilled_lanes(const ir::Block& block);
  void print_spilled_lane(Id id);

  // vector_masks.cpp
  bool has_bit_masks() const { return target_.vector_bytes == 64; }
  /// The integers that hold a mask without AVX-512.
  Shape mask_shape(int lanes) const;
  std::string mask_type_name(int lanes);
  /// All ones in the lanes of `shape` where the mask holds.
  std::string mask_like(Shape shape, const std::string& mask);
  std::string bits_of_mask(int lanes, const std::string& mask);
  std::string comparison(Op op, Shape shape, const std::string& a, const std::string& b);
  std::string blend(Shape shape, const std::string& mask, const std::string& a, const std::string& b);
  std::string mask_expression(const ir::Instruction& each, const Texts& operands);

  // vector_arithmetic.cpp
  std::string vector_expression(Id id);
  std::string by_lane(Op op, Shape shape, const Texts& operands);
  std::string first_if_beyond(Op op, Shape shape, const Texts& operands);
  std::string selection(const ir::Instruction& each, const Texts& operands);
  std::string extreme(const ir::Instruction& each, const Texts& operands);
  std::string fused(Shape shape, const Texts& operands);
  std::string half_conversion(Op op, Shape shape, const std::string& operand);
  std::string root(Shape shape, const std::string& operand);
  std::string inverse_root(Shape shape, const std::string& operand);
  std::string rounded(Op op, Shape shape, const std::string& operand);
  std::string with_sign(Shape shape, const std::string& magnitude, const std::string& sign);
  std::string quotient(Op op, Shape shape, const Texts& operands);
  std::string wide_product(Shape shape, bool is_signed, const std::string& a, const std::string& b);
  std::string long_product(Shape shape, const Texts& operands);
  std::string long_to_double(Shape shape, const std::string& operand);
  std::string high_product(Shape shape, const Texts& operands);
  std::string bit_count(Shape shape, const std::string& operand);
  std::string leading_zeros(Shape shape, const std::string& operand);

  // vector_memory.cpp
  std::string vector_load(const ir::Instruction& load);
  std::string vector_store(const ir::Instruction& store);
  std::string gathered(const ir::Instruction& load);
  std::string gated_load(Shape shape, const std::string& address, const std::string& gate);
  std::string gated_store(Shape shape, const std::string& address, const std::string& values,
                          const std::string& gate);

  /// By number of lanes, the size of the widest scalars that a vector has.
  std::map<int, int> widest_;
  /// For each lane that is read back from memory, the first such lane of its vector.
  std::map<Id, Id> spilled_;
};

}  // namespace sennit::backend
