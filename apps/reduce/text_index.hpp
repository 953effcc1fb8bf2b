#pragma once

#include "table/column.hpp"

namespace sennit::app {

/// Numbers distinct texts from 0 on, in the order in which they come.
class TextIndex {
public:
  /// The number of each entry.
  std::vector<std::uint32_t> insert(const Dictionary& entries);
  const Dictionary& texts() const { return texts_; }

private:
  struct Slot {
    std::uint32_t hash = 0;
    std::int32_t number = -1;
  };

  Slot& home_of(std::uint32_t hash) { return slots_[hash & (slots_.size() - 1)]; }
  /// The first slot from the home of `hash` on that is empty or passes the test.
  template <class Test>
  Slot& find(std::uint32_t hash, const Test& is_it);
  void grow();

  Dictionary texts_;
  std::vector<Slot> slots_ = std::vector<Slot>(16);  ///< a power of two, and at most half full
};

}  // namespace sennit::app
