#pragma once

#include "cpu/source/cpp_source.hpp"

namespace sennit::backend {

/// The C++ dialect, for scalars. A group is an iteration of the outer loop.
class CppPrinter : public Printer {
public:
  CppPrinter(const ir::Kernel& kernel, const CppTarget& target);

protected:
  std::string prelude() const override;
  void print_function() override;
  std::string print_atomic(Id id) override;

  const CppTarget target_;

private:
  void print_entry();
  std::string plain_atomic(Id id, const Texts& operands);
};

}  // namespace sennit::backend
