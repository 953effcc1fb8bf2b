#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "table/sources/share.hpp"

namespace sennit::app {

/// The processes that `mpirun` started for one command. Each reads a share of the table, and the first adds
/// up and prints.
struct Ranks {
  using Bytes = std::vector<std::byte>;

  Share share;
  /// All ranks call it. The first gets the bytes of each, in their order, and the others nothing.
  std::function<std::vector<Bytes>(std::span<const std::byte>)> gather;
  /// This rank's number among those on its machine, which take its devices in turn.
  int local_index = 0;

  bool has_others() const { return share.count > 1; }
  bool is_first() const { return share.index == 0; }
  /// On the first rank, the `results` of all others. Throws unless all describe their `task` alike.
  std::vector<Bytes> collect(const std::string& task, const Bytes& results) const;
};

}  // namespace sennit::app
