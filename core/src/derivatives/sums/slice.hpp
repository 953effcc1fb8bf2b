#pragma once

#include <algorithm>

#include "derivatives/sums/sums.hpp"

namespace sennit::derivatives {

/// The instructions that some atomic additions need, if the code wrote no buffer otherwise.
inline std::vector<bool> slice_for(Kernel code, std::span<const Addend> addends) {
  const auto is_other_write = [&](Id id) {
    return is_write(code[id]) && code.array_of(code[id]).is_buffer() &&
           std::ranges::count(addends, id, &Addend::atomic) == 0;
  };
  for (Instruction& each : code.code) {
    std::erase_if(each.body, is_other_write);
    std::erase_if(each.otherwise, is_other_write);
  }
  const Kernel slice = keep_needed(std::move(code));
  std::vector<bool> is_needed(slice.code.size());
  walk(slice, slice.body, [&](Id id) { is_needed[id] = true; });
  return is_needed;
}

}  // namespace sennit::derivatives
