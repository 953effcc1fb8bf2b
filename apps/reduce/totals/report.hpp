#pragma once

#include "reduce/grouped_rows.hpp"
#include "reduce/totals/statistics.hpp"
#include "select/formula/sums.hpp"

namespace sennit::app {

/// One statistic that was asked for.
struct Wish {
  Statistic statistic;
  std::optional<std::size_t> column;  ///< absent for the count of rows
  Field field;                        ///< of that column
  std::string name;                   ///< in the output
};

/// Columns of the output, with a row for each group.
struct Results {
  std::vector<Field> fields;
  std::vector<Column> columns;

  /// Appends a statistic's values. As in SQL, it is null for a group whose count of values is 0.
  void add(const Wish& wish, std::string name, const Column& values, std::span<const u64> counts);
  void add_counts(std::string name, const std::vector<u64>& counts);
};

/// The count of rows, and those measured columns whose statistics all follow from sums of integers. While the
/// groups are few, one kernel finds all of that.
class FusedTotals {
public:
  FusedTotals(const GroupedRows& rows, std::span<const Wish> wishes, bool for_bounds);

  /// Nothing if it declines, and then all must be found column by column.
  std::optional<FormulaSums::Totals> add(GroupedRows::Rows& rows, i64 group_count);
  /// A column's place among the totals, if it has one.
  std::optional<std::size_t> place_of(std::size_t column) const;
  bool covers_all() const { return covers_all_ && !columns_.empty() && !sums_->has_given_up(); }

private:
  std::vector<std::size_t> columns_;
  std::optional<FormulaSums> sums_;
  bool covers_all_ = true;
};

/// Gathers statistics from segment to segment.
class Report {
public:
  virtual ~Report() = default;
  virtual std::vector<std::string> names() const = 0;
  virtual void add(GroupedRows::Rows& rows) = 0;
  /// Whether it spends nothing on rows that do not pass.
  virtual bool skips_rows() const = 0;
  /// Appends its columns, and returns how many rows each group has, or may have.
  virtual std::vector<u64> finish(Results& results) const = 0;
};

/// One that ranks can share.
class MergingReport : public Report {
public:
  virtual void save(Parcel& parcel) const = 0;
  /// Adds what another saved, whose group i is `groups[i]` here.
  virtual void merge(Parcel& parcel, std::span<const u32> groups) = 0;
};

/// These throw if a column's type has no such statistic.
std::unique_ptr<MergingReport> exact_report(const GroupedRows& rows, std::vector<Wish> wishes, bool fast);
/// A lower and an upper bound for each, from the planes alone.
std::unique_ptr<Report> bounds_report(const GroupedRows& rows, std::vector<Wish> wishes);

}  // namespace sennit::app
