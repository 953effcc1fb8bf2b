#pragma once

#include <string_view>

// The life of the process, as far as devices depend on it.
namespace sennit::backend {

/// Remembers the process that made it. Threads and vendors' drivers do not survive a fork.
class Origin {
public:
  Origin();
  bool is_this_process() const;
  /// Throws an Error that names `what` unless it is.
  void require(std::string_view what) const;

private:
  unsigned forks_;
};

/// Whether this process is a fork of the one that started the program.
bool is_forked();

/// Throws a CompileError once static destructors have begun: a vendor's compiler may have lost its own by
/// then.
void refuse_to_compile_at_exit(std::string_view kernel);

}  // namespace sennit::backend
