#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "vulkan/spirv/rewrites.hpp"

namespace sennit::backend::spirv {
namespace {

using Accesses = std::vector<ir::Instruction*>;

bool needs_words(const ir::Array& array, const Accesses& accesses, const VulkanFeatures& features) {
  return std::ranges::any_of(accesses, [&](const ir::Instruction* access) {
    return (access->op == ir::Op::atomic && ir::bytes_of(access->type) < 4) ||
           (array.role == ir::Role::shared && features.lacks(access->type));
  });
}

/// Moves accesses of one size to a new array. Their places repeat with a period, in which the new array has a
/// cell for each place that is used.
void move_to_new_array(ir::Kernel& kernel, ir::Array array, int size, const Accesses& accesses,
                       const VulkanFeatures& features) {
  int period = array.bytes();
  for (const ir::Instruction* access : accesses) period = std::gcd(period, access->access.stride);
  const auto place_of = [&](int offset) { return (offset % period + period) % period; };
  std::set<int> places;
  for (const ir::Instruction* access : accesses) {
    for (int lane = 0; lane < access->access.width; ++lane)
      places.insert(place_of(access->access.offset + lane * size));
  }
  const int cells = std::ssize(places);
  for (ir::Instruction* instruction : accesses) {
    ir::Access& access = instruction->access;
    const int place = place_of(access.offset);
    const int rank = std::distance(places.begin(), places.find(place));
    access.array = std::ssize(kernel.arrays);
    access.stride = access.stride / period * cells * size;
    access.offset = ((access.offset - place) / period * cells + rank) * size;
  }
  array.count = array.bytes() / period * cells;
  array.scalar = ir::unsigned_of_size(needs_words(array, accesses, features) ? 4 : size);
  array.element_bytes = array.alignment = size;
  kernel.arrays.push_back(std::move(array));
}

}  // namespace

ir::Kernel separate_sizes(ir::Kernel kernel, const VulkanFeatures& features) {
  std::map<int, std::map<int, Accesses>> by_array;
  walk(kernel, kernel.body, [&](ir::Id id) {
    ir::Instruction& access = kernel.code[id];
    if (ir::is_access(access.op) && kernel.array_of(access).is_scratch())
      by_array[access.access.array][ir::bytes_of(access.type)].push_back(&access);
  });
  for (const auto& [array, by_size] : by_array) {
    const auto& [first_size, first] = *by_size.begin();
    if (by_size.size() == 1 && first_size == ir::bytes_of(kernel.arrays[array].scalar) &&
        !needs_words(kernel.arrays[array], first, features))
      continue;
    for (const auto& [size, accesses] : by_size)
      move_to_new_array(kernel, kernel.arrays[array], size, accesses, features);
    kernel.arrays[array].count = 0;
  }
  return kernel;
}

}  // namespace sennit::backend::spirv
