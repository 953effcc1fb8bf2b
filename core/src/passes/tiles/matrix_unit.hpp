#pragma once

#include "ir/tile.hpp"
#include "passes/passes.hpp"

// How tiles can lie in registers and in memory, and what a back end says of its instructions for them.
namespace sennit::passes {

/// How a tile's elements are dealt out to the registers of threads. A kernel has one spread for all its
/// tiles, so an operation on elements needs no exchange.
///
/// A *team* of neighbouring items shares each row, taking `run` columns in turn. The whole group covers a
/// *band* of rows, of which each team has `stack`. A tile with one column is repeated on all of a team.
struct Spread {
  int team = 1;
  int run = 1;
  int stack = 1;
  /// From one of a team's rows to its next.
  int row_step = 1;
  /// How many teams interleave their rows, and how far apart they start.
  int woven_teams = 1;
  int team_step = 0;

  friend bool operator==(const Spread&, const Spread&) = default;

  int band(int items) const { return items / team * stack; }
  bool fits(int rows, int columns, int items) const {
    return items % (team * woven_teams) == 0 && rows > 1 && rows % band(items) == 0 &&
           (columns == 1 || columns % (team * run) == 0);
  }
};

/// How a tile lies in shared memory: as `lines` of `length` neighbouring elements, `pitch` apart.
struct Storage {
  /// A swizzled tile is cut into panels whose lines have this size. Within a line, pieces of 16 bytes are
  /// permuted by the line's number, so that a column's pieces lie in different banks.
  static constexpr int panel_bytes = 128;

  /// Whether the lines are its columns.
  bool is_transposed = false;
  int lines = 0;
  int length = 0;
  int pitch = 0;
  bool is_swizzled = false;

  int size() const { return lines * (is_swizzled ? length : pitch); }
};

/// A product, and for each factor whether the terms of a sum lie side by side in its memory.
struct Product : ir::TileOperation {
  bool left_runs_in_depth;
  bool right_runs_in_depth;
};

class TileWriter;

/// A target's instructions for tiles. The texts here are those of intrinsics.
class MatrixUnit {
public:
  /// What its way to multiply needs, and allows.
  struct Plan {
    /// That of the sums; without one, they lie in memory.
    std::optional<Spread> spread = {};
    bool takes_left_from_registers = false;
    bool swizzles = false;
    /// Whether a loop gains by leaving its product unfinished from one round to the next.
    bool can_linger = false;
  };

  /// Copies from a buffer to shared memory that go on while their thread does.
  struct AsyncCopies {
    /// To the place `$0`, from `$2` bytes past the place `$1`, copies `$3` bytes, and fills up to 16 with
    /// zeros.
    std::string start;
    /// Makes a batch of the copies since the last.
    std::string commit;
    /// Waits until only the last `$0` batches are unfinished.
    std::string await;
    /// The shared memory of a compute unit, and what each group takes of it without asking.
    i64 shared_bytes;
    i64 reserved_bytes;
  };

  /// An engine that one thread tells to copy a box of a `TensorMap`. It counts the bytes that have arrived in
  /// a *signal*: a word of shared memory, which is the place `$0` here, and which flips when a round is
  /// complete.
  struct CopyEngine {
    /// Sets the place `$0` to whether the engine can take this launch's views.
    std::string is_ready;
    std::string open_signal;
    std::string close_signal;
    /// Says that this round has `$1` bytes.
    std::string expect;
    /// Waits until the signal is no longer `$1`.
    std::string await;
    /// For a map, and its number of dimensions: copies to the place `$1` the box that starts at `$2`, `$3`...
    std::string (*start)(int map, int rank);
  };

  virtual ~MatrixUnit() = default;

  /// Nothing if it has no instructions for this product in a group of so many items.
  virtual std::optional<Plan> plan(const Product& product, int items) const = 0;
  /// If the product `lingers`, its sums need not be in their tile until `finish`.
  virtual void multiply(TileWriter& tiles, const Product& product, bool lingers) const = 0;
  /// Before and after the loop of a product that lingers.
  virtual void begin(TileWriter& /*tiles*/, const Product& /*product*/) const {}
  virtual void finish(TileWriter& /*tiles*/, const Product& /*product*/) const {}
  /// What each thread must do between writing a swizzled tile and the barrier before a product of it.
  virtual std::string publish() const { return {}; }
  virtual std::optional<AsyncCopies> async_copies() const { return std::nullopt; }
  virtual std::optional<CopyEngine> copy_engine() const { return std::nullopt; }
};

}  // namespace sennit::passes
