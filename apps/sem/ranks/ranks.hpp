#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

#include "common/output_file.hpp"

namespace sennit::sem {

/// What two ranks swap. Each side must expect as many bytes as the other sends.
struct Swap {
  int rank = 0;
  std::span<const std::byte> outgoing;
  std::span<std::byte> incoming;
};

struct FilePiece {
  std::int64_t offset = 0;
  std::string_view bytes;
};

/// One of the processes that share a run, and its way to the others. This class itself is a process that is
/// alone. Unless said, all ranks must make each call together.
class Ranks {
public:
  virtual ~Ranks() = default;

  virtual int rank() const { return 0; }
  virtual int size() const { return 1; }

  /// Begins swaps with some ranks, and may return at once. Two ranks begin theirs in the same order.
  virtual void start(std::span<const Swap>) {}
  /// Lets them make headway without waiting for them, where they need the process for that.
  virtual void keep_moving() {}
  /// Returns when the swaps last begun are done.
  virtual void finish() {}
  /// Whether swaps may be in the memory of a device, such as "cuda:0".
  virtual bool takes_memory_of(std::string_view) const { return false; }

  /// Replaces each value with its sum over all ranks.
  virtual void sum(std::span<double>) {}
  /// The same for the largest.
  virtual void maximum(std::span<double>) {}

  /// Each rank writes its own pieces of a file that exists. Those that fail throw, once all are done.
  virtual void write(const std::filesystem::path& file, std::span<const FilePiece> pieces,
                     app::Durability durability);

  /// Rank 0 prints for all.
  bool is_root() const { return rank() == 0; }
  double total(double value);
  double largest(double value);
  bool any(bool condition) { return total(condition) > 0; }
  /// Returns when all ranks have called it.
  void meet() { total(0); }
  /// The sum of the counts of the lower ranks.
  std::int64_t count_before(std::int64_t own);
  std::int64_t count(std::size_t own) { return static_cast<std::int64_t>(total(static_cast<double>(own))); }
  /// The sum modulo 2^64.
  std::uint64_t checksum(std::uint64_t own);
};

Ranks& alone();

}  // namespace sennit::sem
