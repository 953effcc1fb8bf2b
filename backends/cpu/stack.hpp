#pragma once

#include <functional>

#include "sennit/types.hpp"

namespace sennit::backend {

/// Whether the caller may use that much more of its stack. A fibre's stack has no known size, and so no room.
bool has_stack_room(i64 bytes);

/// Calls `work`, which may not throw, on a new stack of that size. False if there is no memory for one.
bool run_on_new_stack(i64 bytes, const std::function<void()>& work);

}  // namespace sennit::backend
