#pragma once

#include "cpu/cpp_printer.hpp"
#include "cpu/lanes.hpp"

namespace sennit::backend {

/// Prints phases with the compiler's vector types, a lane for each of several consecutive indices. Compilers
/// do not do this reliably by themselves: it takes vectorising outer loops, rare branches and transposed
/// accesses.
///
/// Vector code always has every lane active, so it needs no masks. Where lanes part ways, the region runs as
/// scalar code, once for each lane.
class VectorPrinter final : public CppPrinter {
public:
  using CppPrinter::CppPrinter;

private:
  // vector_printer.cpp: control flow, and values in their several forms
  void print_phase(Id id) override;
  void print_statement(Id id) override;
  std::string value(Id id) override;
  void print_divergent_branch(Id id);
  void print_by_lane(Id region);
  /// A scalar test that, if true, shows a condition to be `wanted` in every lane.
  std::string in_all_lanes(Id condition, bool wanted);
  std::string compare_outer_lanes(const ir::Instruction& comparison, std::string_view symbol);
  std::string vector(Id id);
  void define_vector(Id id, std::string_view expression);
  /// What `make()` gives while operands stand for one lane.
  std::string in_lane(int lane, const std::function<std::string()>& make);
  /// A vector of what `make()` gives in each lane.
  std::string from_lanes(Scalar type, const std::function<std::string()>& make);
  Lanes::Kind kind_of(Id id) const {
    return plan_.width > 1 && !scalars_.contains(id) ? plan_.of[id].kind : Lanes::uniform;
  }

  // vector_arithmetic.cpp
  /// A condition's lanes are all ones or all zeros.
  Scalar lane_type(Scalar type) const {
    return type == Scalar::boolean ? ir::signed_of_size(plan_.lane_bytes) : type;
  }
  /// What comparing vectors of this type gives.
  Scalar mask_type(Scalar type) const { return ir::signed_of_size(bytes_of(lane_type(type))); }
  std::string vector_type(Scalar type, int width);
  std::string vector_type(Scalar type) { return vector_type(type, plan_.width); }
  std::string convert(Scalar from, Scalar to, std::string_view text);
  std::string extreme_integer(Op op, const Texts& operands);
  std::string splat(Scalar type, std::string_view text);
  std::string any_lane(std::string_view mask);
  std::string vector_expression(Id id);
  std::string vector_fma(Scalar type, const Texts& operands);
  std::string vector_sqrt(Scalar type, const std::string& operand);
  std::string vector_popcount(Scalar type, const std::string& operand);
  std::string with_builtin(Op op, Scalar type, std::string_view feature, const std::string& builtin_call,
                           const Texts& operands);

  // vector_memory.cpp
  void print_look_ahead(const ir::Instruction& access);
  void print_vector_load(Id id);
  void print_vector_store(Id id);
  void print_vector_atomic(Id id);
  void print_in_each_lane(Id id);
  bool has_records(const ir::Instruction& access) const;
  /// Each lane's scalars of a wide store or addition, as one short vector.
  Texts records_of(Id id);
  Texts transposed(Id id, const Texts& rows);

  LanePlan plan_;
  /// While scalar code is printed for one lane: its number, or the variable that holds it.
  std::string lane_;
  /// The values made inside the region that is being printed lane by lane.
  std::set<Id> scalars_;
};

}  // namespace sennit::backend
