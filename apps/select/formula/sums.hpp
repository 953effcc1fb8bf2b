#pragma once

#include <array>

#include "select/formula/binding.hpp"
#include "table/cells/text.hpp"

namespace sennit::app {

/// Of a pair of bounds. An exact answer has the same on both.
enum Side { lower, upper };

/// Counts rows and adds up integer formulas, for a few groups, in one kernel: no value passes through memory.
///
/// The kernel does not look for overflows. It notes how large its inputs were, unless that is known, and the
/// host then works out whether anything could have overflowed. If so, the answer is dropped and the caller
/// takes a slower way.
class FormulaSums {
public:
  /// Whether such a value can be among the formulas.
  static bool takes(const Field& field);
  /// The formula of a stored column.
  static Program program_of(std::size_t column, const Field& field);

  FormulaSums(std::span<const Program> programs, bool for_bounds);

  /// For each side and each group.
  using Figures = std::array<std::vector<Int128>, 2>;
  struct Totals {
    Figures rows;
    /// For each formula: of its values that are not null.
    std::vector<Figures> counts, sums;
  };

  /// `groups` is empty if there is one. `passing` and `certain` are bitmaps, empty for all rows: those that
  /// may count, and those of them that must. Nothing if the groups are too many or the values too large.
  std::optional<Totals> add(Segment& segment, const Buffer<u32>& groups, i64 group_count,
                            const Buffer<u32>& passing, const Buffer<u32>& certain);
  /// Whether it has declined. It then always will.
  bool has_given_up() const { return has_given_up_; }

  /// One figure that the kernel keeps for each group.
  struct Slot {
    int step;  ///< -1 for the rows themselves
    bool is_count;
    Side side;

    bool operator==(const Slot&) const = default;
  };

private:
  struct Result {
    int step;
    std::vector<int> steps;  ///< all of its formula
  };

  /// For the segment of `binding`.
  void make_promises(const Binding& binding);
  Slot slot_for(const Binding& binding, const Result* result, bool is_count, Side side, bool has_doubt) const;
  /// Returns false if what was promised may not have held, and then promises less.
  bool check_promises(const Binding& binding, std::span<const i64> extents);

  std::vector<Step> steps_;
  std::vector<Result> results_;
  bool for_bounds_;
  /// A column's range also covers the rows that are filtered out, so it may be too wide where extents are
  /// not.
  bool trusts_ranges_ = true;
  bool has_given_up_ = false;
};

}  // namespace sennit::app
