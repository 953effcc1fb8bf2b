#pragma once

#include <cfenv>

namespace sennit::detail {

/// While it lasts, this thread rounds to nearest, keeps subnormals and traps nothing, whatever the program
/// has set. Linking with -ffast-math is enough to set another mode.
class StandardFloatMode {
public:
  StandardFloatMode() {
    fegetenv(&callers_);
    fesetenv(FE_DFL_ENV);
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;
  ~StandardFloatMode() { fesetenv(&callers_); }

private:
  fenv_t callers_{};
};

}  // namespace sennit::detail
