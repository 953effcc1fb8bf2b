#pragma once

#include "printer/printer.hpp"

namespace sennit::backend {

/// What the dialects whose items are threads share. Their function must define `item` and `group`.
class ThreadPrinter : public Printer {
public:
  using Printer::Printer;

protected:
  /// The target's name for `width` scalars, such as "float4".
  virtual std::string vector_type(Scalar type, int width) const;
  virtual std::string make_vector(const std::string& type, const Texts& lanes) const = 0;
  /// A compare-and-swap of the 32- or 64-bit word at `pointer`.
  virtual std::string compare_and_swap(const ir::Instruction& atomic, Scalar word, const Texts& operands) = 0;
  /// An atomic operation that the target's `NativeAtomics` accepted.
  virtual std::string native_atomic(Id id, const std::string& pointer, const Texts& operands) = 0;
  /// What goes before the definition of a helper function.
  virtual std::string_view helper_prefix() const = 0;

  /// Whether the source goes to NVIDIA's assembler.
  virtual bool makes_ptx() const { return false; }

  std::string wrapped(Scalar type, const std::string& text) override;
  void print_phase(Id id) override;
  void print_collective(Id id) override;
  void print_wide_load(Id id) override;
  void print_wide_store(Id id) override;
  std::string print_atomic(Id id) override;

  /// Whether a buffer's pointer can be `restrict`.
  bool may_restrict(const ir::Array& array) const;
  /// Declares the per-item arrays, and prints the kernel's code.
  void print_body();
  /// The state space of an access in PTX, and the operand of inline assembly that holds `pointer` into it.
  std::string_view ptx_space(const ir::Instruction& access) const;
  std::string ptx_address(const ir::Instruction& access, const std::string& pointer) const;
  /// Prints PTX for an atomic addition of one float or a vector of them, with no result.
  void print_ptx_reduction(const ir::Instruction& atomic, const std::string& address, const Texts& operands);

private:
  void print_rounds(Id id, i64 count);
  std::string small_compare_and_swap(const ir::Instruction& atomic, const Texts& operands);
};

/// Whether PTX for this compute capability (90 for 9.0) adds these floats to a buffer in one instruction.
bool has_ptx_reduction(int capability, const ir::Array& array, const ir::Instruction& atomic);

}  // namespace sennit::backend
