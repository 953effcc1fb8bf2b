#pragma once

#include <cfenv>

namespace sennit::detail {

/// While it lasts, this thread rounds to nearest, keeps subnormals and traps nothing, whatever the program
/// has set. Linking with -ffast-math is enough to set another mode.
class StandardFloatMode {
public:
  StandardFloatMode() {
    fegetmode(&callers_);
    fesetmode(FE_DFL_MODE);
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;
  ~StandardFloatMode() { fesetmode(&callers_); }

private:
  femode_t callers_{};
};

}  // namespace sennit::detail
