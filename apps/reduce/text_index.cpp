#include "reduce/text_index.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "table/blocks.hpp"

namespace sennit::app {

template <class Test>
TextIndex::Slot& TextIndex::find(std::uint32_t hash, const Test& is_it) {
  for (std::uint32_t place = hash;; ++place)
    if (Slot& slot = home_of(place); slot.number < 0 || is_it(slot)) return slot;
}

void TextIndex::grow() {
  if (texts_.size() >= 1U << 30)
    throw std::runtime_error("there are over 2^30 different texts to tell apart");
  for (const Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size())))
    if (old.number >= 0) find(old.hash, [](const Slot&) { return false; }) = old;
}

std::vector<std::uint32_t> TextIndex::insert(const Dictionary& entries) {
  constexpr std::size_t ahead = 16;
  std::vector<std::uint32_t> hashes(entries.size()), numbers(entries.size());
  in_blocks(hashes.size(),
            [&](std::size_t i) { hashes[i] = std::uint32_t(std::hash<std::string_view>()(entries[i])); });
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    if (2 * texts_.size() >= slots_.size()) grow();
    __builtin_prefetch(&home_of(hashes[std::min(i + ahead, hashes.size() - 1)]));
    Slot& slot = find(hashes[i], [&](const Slot& taken) {
      return taken.hash == hashes[i] && texts_[taken.number] == entries[i];
    });
    if (slot.number < 0) slot = {hashes[i], texts_.add(entries[i])};
    numbers[i] = slot.number;
  }
  return numbers;
}

}  // namespace sennit::app
