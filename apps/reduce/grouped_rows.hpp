#pragma once

#include <deque>

#include "reduce/groups.hpp"
#include "reduce/join.hpp"
#include "select/data/loaded_table.hpp"
#include "select/filter.hpp"

namespace sennit::app {

/// The rows that `sennit reduce` works on: those that find their keys in --join and pass --where, in the
/// groups of --by. The table's own columns come first, then those that are joined, then those computed.
class GroupedRows {
public:
  /// A column, or an expression, that an option names.
  struct Named {
    std::size_t column;
    std::string alias;  ///< empty if it has none
  };

  /// `measured` has the arguments whose values will be asked for.
  GroupedRows(const ReduceOptions& options, std::span<const std::string> measured);

  /// Starts a query, with no groups so far.
  void start(const std::optional<Expression>& where);

  const Stream& stream() const { return dataset_.stream(); }
  /// For one of the arguments that are `measured`.
  const std::vector<Named>& find(const std::string& list) const { return lists_.at(list); }
  Field field(std::size_t column);
  /// Of a computed column. With --approx, all that are measured are computed.
  const Formula& formula(std::size_t column) const { return formulas_[column - names_.size()]; }
  const std::vector<Field>& key_fields() const { return key_fields_; }
  const Groups& groups() const { return *groups_; }
  Groups& groups() { return *groups_; }
  /// The names and sizes of the large table's files.
  const std::string& identity() const { return dataset_.identity(); }

  /// A segment's rows. What only some statistics need is computed when it is asked for.
  class Rows {
  public:
    Rows(const GroupedRows& all, Segment& segment, Buffer<u32> numbers, const Approximation& rows);

    /// Each row's group, whether it passes or not; empty without --by.
    const Buffer<u32>& numbers() const { return numbers_; }
    /// Bitmaps, empty for all rows: those that pass, or with --approx may pass; and those of them that must.
    const Buffer<u32>& passing() const { return passing_; }
    const Buffer<u32>& certain() const { return certain_; }
    /// Each row's group, or `no_group` if it does not pass.
    const Buffer<u32>& groups();
    /// The segment, which then has this column even if it is computed.
    Segment& with(std::size_t column);
    Segment& segment() { return segment_; }

  private:
    const GroupedRows& all_;
    Segment& segment_;
    Buffer<u32> numbers_, passing_, certain_, groups_;
  };
  using Visitor = std::function<void(Rows&)>;
  /// Visits the segments. While `skips_rows` says so, the visitor spends nothing on rows that do not pass.
  void read(const Visitor& use, const std::function<bool()>& skips_rows = {}) {
    read(*groups_, use, skips_rows);
  }
  /// The same, as if there were no --by.
  void read_ungrouped(const Visitor& use);
  /// The program of a column, computed or not.
  Program program(std::size_t column, const Field& field) const;

private:
  std::vector<Named> resolve(const std::string& list, bool computes_all);
  Schema schema();
  std::vector<std::size_t> own(std::vector<std::size_t> columns) const;
  void read(Groups& groups, const Visitor& use, const std::function<bool()>& skips_rows);
  bool is_read_in_place(const Segment& segment) const;
  void visit(Groups& groups, Segment& segment, Approximation rows, const Visitor& use);
  /// For the rows that pass the simple part of the filter, whose count is `rows.bounds.upper`.
  void visit_passing(Groups& groups, Segment& segment, Approximation rows, bool skips_rows,
                     const Visitor& use);

  const ReduceOptions& options_;
  Dataset dataset_;
  std::vector<std::string> names_;
  std::deque<Join> joins_;
  std::vector<Item> computed_;
  std::vector<Formula> formulas_;
  std::map<std::string, std::vector<Named>> lists_;
  std::vector<Named> keys_;
  std::vector<std::size_t> key_columns_;
  std::vector<std::size_t> keyed_;     ///< the stored columns that keys of groups and joins come from
  std::vector<std::size_t> measured_;  ///< those that the measured values come from
  std::optional<LoadedTable> loaded_;

  // Of the present query.
  std::optional<Filter> filter_;
  std::vector<std::size_t> needed_;
  std::vector<std::size_t> estimated_;  ///< those of the table's own that --approx knows by their planes
  std::vector<Field> key_fields_;
  std::optional<Groups> groups_;
};

}  // namespace sennit::app
