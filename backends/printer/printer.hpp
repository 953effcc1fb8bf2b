#pragma once

#include <fmt/core.h>

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "ir/kernel.hpp"
#include "ir/ranges.hpp"
#include "printer/dialect.hpp"

namespace sennit::backend {

using ir::bits_of, ir::bytes_of, ir::is_float, ir::is_integer, ir::is_signed, ir::name_of, ir::unsigned_like;

/// A lowered kernel and its source text.
struct Source {
  ir::Signature signature;
  /// The name of the function to call.
  std::string entry;
  std::string text;
};

/// The text without its `#line` directives.
std::string without_line_marks(const std::string& text);

/// Prints a lowered kernel in what CUDA C++, OpenCL C and C++ have in common. A `Dialect` supplies the words,
/// and a subclass the function around the body, with a prelude that defines the IR's type names (i8 to f64).
class Printer {
public:
  Printer(const ir::Kernel& kernel, Dialect dialect);
  virtual ~Printer() = default;

  Source print();

protected:
  using Id = ir::Id;
  using Op = ir::Op;
  using Scalar = ir::Scalar;
  using Texts = std::vector<std::string>;

  // What a subclass must say.
  virtual std::string prelude() const = 0;
  /// The function around the kernel's body, which it prints with `print_block`.
  virtual void print_function() = 0;
  /// Returns the expression for the old value, if the operation has one.
  virtual std::string print_atomic(Id id) = 0;

  // What a subclass may change.
  virtual void print_statement(Id id);
  virtual void print_wide_load(Id id);
  virtual void print_wide_store(Id id);
  /// Lowering leaves phases only to a target whose items are threads.
  virtual void print_phase(Id /*id*/) {}
  /// Lowering leaves collectives only to a target with subgroups.
  virtual void print_collective(Id /*id*/) {}
  /// How an operand is written.
  virtual std::string value(Id id);
  /// The subscript for an access, given its place counted in scalars.
  virtual std::string subscript(const ir::Instruction& /*access*/, std::string place) { return place; }

  void print_block(const ir::Block& block);
  void print_loop(Id id);
  void print_prefetch(Id id);
  void print_unroll(i64 count) { print_form(dialect_.unroll, {std::to_string(count)}); }
  /// Declares each table, with its contents.
  void print_tables();
  void define(Id id, std::string_view expression);
  /// A pure instruction.
  std::string expression(Id id);
  /// A pure operation whose operands have `type`. Unless `exact`, signed arithmetic is made to wrap.
  std::string operation(Op op, Scalar type, const Texts& operands, bool exact = false);
  /// The dialect's form for `op`, which is not one of C's operators.
  std::string call(Op op, Scalar type, const Texts& operands);
  /// The dialect's form for an atomic operation. The operands start with the cell's address.
  std::string call(ir::Atomic kind, Scalar type, const Texts& operands, bool within_group = false);
  /// Fills a form in, and requires its helper.
  std::string spell(const Form& form, const Texts& operands, Scalar type = Scalar::boolean,
                    std::string_view name = {});
  Texts values(std::span<const Id> ids);
  /// The lvalue of an access's `lane`th scalar.
  std::string element(const ir::Instruction& access, int lane = 0);
  /// The extent, then each scalar, and for each buffer what `declare_buffer(array, name)` gives.
  std::string parameter_list(
      const std::function<std::string(const ir::Array&, const std::string&)>& declare_buffer) const;
  /// The address space of an array, with a space after it.
  std::string_view space_of(const ir::Array& array) const;
  /// "const f32*" and the like.
  std::string pointer_type(const ir::Array& array, Scalar type) const;
  std::string array_name(int array) const;
  std::string parameter_name(std::size_t parameter) const;
  std::string entry_name() const;
  std::optional<i64> constant_of(Id id) const;
  /// "+" and the like, or nothing if the operation is not one of C's binary operators.
  static std::string_view symbol_of(Op op);
  static std::string join(const Texts& texts, std::string_view separator = ", ");

  /// Puts a definition before the kernel, once.
  void require(const std::string& definition);
  void mark_line(Where where);

  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    write(fmt::vformat(format, fmt::make_format_args(args...)));
  }
  /// Prints the line and an opening brace.
  template <class... Args>
  void open(fmt::format_string<Args...> format, Args&&... args) {
    const std::string head = fmt::vformat(format, fmt::make_format_args(args...));
    write(head.empty() ? "{" : head + " {");
    ++depth_;
  }
  void close();
  /// Closes a block and opens the next: "} else {".
  void reopen(std::string_view head);

  const ir::Kernel& kernel_;
  const Dialect dialect_;
  const std::vector<ir::Range> ranges_;
  const std::vector<int> uses_;

private:
  void write(std::string_view text);
  /// Prints nothing if the dialect has no such form.
  void print_form(const Form& form, const Texts& operands);
  std::string literal(Scalar type, ir::Bits bits);
  std::set<Id> compared_counters(Id loop) const;

  std::string helpers_;
  std::set<std::string> required_;
  std::string body_;
  int depth_ = 0;
};

}  // namespace sennit::backend
