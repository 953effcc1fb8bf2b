#pragma once

#include <algorithm>

#include "ir/kernel.hpp"

namespace sennit::passes {

/// The branch whose two sides hold all of a block's effects, if there is one.
inline std::optional<ir::Id> closing_branch(const ir::Kernel& kernel, const ir::Block& body) {
  using ir::Op;
  if (body.empty() || kernel[body.back()].op != Op::branch) return std::nullopt;
  const auto is_idle = [&](ir::Id id) {
    const Op op = kernel[id].op;
    return ir::is_leaf(op) || ir::is_pure(op) || op == Op::load || op == Op::extract;
  };
  return std::all_of(body.begin(), body.end() - 1, is_idle) ? std::optional(body.back()) : std::nullopt;
}

/// The same, if it has only one side.
inline std::optional<ir::Id> only_branch(const ir::Kernel& kernel, const ir::Block& body) {
  const auto branch = closing_branch(kernel, body);
  return branch && kernel[*branch].otherwise.empty() ? branch : std::nullopt;
}

}  // namespace sennit::passes
