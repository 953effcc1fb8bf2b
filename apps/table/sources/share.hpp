#pragma once

#include <cstddef>

namespace sennit::app {

/// Which of a table's pieces, such as row groups, one of `count` readers takes: they take turns.
struct Share {
  std::size_t index = 0;
  std::size_t count = 1;

  bool has(std::size_t piece) const { return piece % count == index; }
};

}  // namespace sennit::app
