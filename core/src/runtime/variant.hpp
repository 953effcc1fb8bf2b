#pragma once

#include "runtime/backend.hpp"

namespace sennit::detail {

/// What holds for a launch whose arguments have been checked.
backend::Variant variant_for(const ir::Signature& kernel, i64 count,
                             std::span<const backend::Binding> bindings, const Traits& traits);

/// How many groups a grid has if it is walked in the order of memory.
i64 groups_in_order(const ir::Signature& kernel, std::span<const backend::Binding> bindings);

}  // namespace sennit::detail
