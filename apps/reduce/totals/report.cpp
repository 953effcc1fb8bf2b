#include "reduce/totals/report.hpp"

#include <algorithm>

#include "reduce/totals/row_counts.hpp"
#include "table/cells/wide_decimal.hpp"

namespace sennit::app {
namespace {

/// Printed with the digits of a float32, a value would read back as another double.
Column widened(const Column& column) {
  if (column.type != ColumnType::float32) return column;
  const auto values = column.values.as<float>();
  return column_of(ColumnType::float64, std::vector<double>(values.begin(), values.end()));
}

/// The precision of Arrow's narrowest decimals that hold a column of totals.
int precision_of(const Column& totals, int scale) {
  int digits = scale;
  for (std::size_t row = 0; row < totals.rows(); ++row) {
    const std::string integer = totals.is_null(row) ? "" : integer_of_key(totals.entry(row));
    digits = std::max(digits, int(integer.size()) - (integer.starts_with('-') ? 1 : 0));
  }
  return digits <= 38 ? 38 : std::max(digits, max_decimal_digits);
}

Field field_of(const Wish& wish, const Column& values) {
  const bool is_extreme = wish.statistic == Statistic::min || wish.statistic == Statistic::max;
  if (is_extreme && values.type == wish.field.type) return wish.field;
  if (values.type != ColumnType::wide_decimal) return {"", values.type};
  return {"", values.type, wish.field.scale, precision_of(values, wish.field.scale)};
}

class ExactReport final : public MergingReport {
public:
  ExactReport(const GroupedRows& rows, std::vector<Wish> wishes, bool fast)
      : rows_(rows), wishes_(std::move(wishes)), fused_(rows, wishes_, false), counts_(rows.stream()) {
    for (const Wish& wish : wishes_) {
      if (!wish.column) continue;
      Measured& measured = measured_.try_emplace(*wish.column, rows.stream()).first->second;
      if (wish.statistic != Statistic::count)
        measured.accumulators[gathered_for(wish.statistic)] =
            make_accumulator(rows.stream(), wish.statistic, wish.field, fast);
    }
  }

  std::vector<std::string> names() const override {
    std::vector<std::string> all(wishes_.size());
    std::ranges::transform(wishes_, all.begin(), &Wish::name);
    return all;
  }

  void add(GroupedRows::Rows& rows) override {
    const auto totals = fused_.add(rows, group_count());
    totals ? counts_.add_counts(totals->rows[lower]) : counts_.add(rows.groups(), group_count());
    for (auto& [column, measured] : measured_) {
      if (const auto place = fused_.place_of(column); totals && place) {
        std::vector<i128> nulls = totals->rows[lower];
        std::ranges::transform(nulls, totals->counts[*place][lower], nulls.begin(), std::minus());
        measured.nulls.add_counts(nulls);
        for (const auto& entry : measured.accumulators) entry.second->add_sums(totals->sums[*place][lower]);
        continue;
      }
      Segment& segment = rows.with(column);
      const Buffer<u32> present = segment.in_any_order(column).values.present;
      if (!present.empty())
        measured.nulls.add(only_rows_outside(rows_.stream(), rows.groups(), present), group_count());
      const Buffer<u32> with_values = only_rows_in(rows_.stream(), rows.groups(), present);
      for (const auto& entry : measured.accumulators)
        entry.second->add(with_values, group_count(), segment, column);
    }
  }

  bool skips_rows() const override { return fused_.covers_all(); }

  std::vector<u64> finish(Results& results) const override {
    std::vector<u64> rows = counts_.read(group_count());
    for (const Wish& wish : wishes_) {
      std::vector<u64> counts = rows;
      if (wish.column)
        std::ranges::transform(rows, measured_.at(*wish.column).nulls.read(group_count()), counts.begin(),
                               std::minus());
      if (wish.statistic == Statistic::count) {
        results.add_counts(wish.name, counts);
        continue;
      }
      const Accumulator& accumulator =
          *measured_.at(*wish.column).accumulators.at(gathered_for(wish.statistic));
      results.add(wish, wish.name, accumulator.results(wish.statistic, counts), counts);
    }
    return rows;
  }

  void save(Parcel& parcel) const override {
    parcel.put_array(counts_.read(group_count()));
    for (const auto& [column, measured] : measured_) {
      parcel.put_array(measured.nulls.read(group_count()));
      for (const auto& entry : measured.accumulators) entry.second->save(parcel, group_count());
    }
  }

  void merge(Parcel& parcel, std::span<const u32> groups) override {
    counts_.merge(parcel, groups, group_count());
    for (auto& [column, measured] : measured_) {
      measured.nulls.merge(parcel, groups, group_count());
      for (const auto& entry : measured.accumulators) entry.second->merge(parcel, groups, group_count());
    }
  }

private:
  i64 group_count() const { return std::max<i64>(rows_.groups().count(), 1); }

  /// Nulls are counted in place of values, since most columns have none.
  struct Measured {
    explicit Measured(const Stream& stream) : nulls(stream) {}

    RowCounts nulls;
    std::map<Statistic, std::unique_ptr<Accumulator>> accumulators;
  };

  static Statistic gathered_for(Statistic statistic) {
    return statistic == Statistic::mean ? Statistic::sum : statistic;
  }

  const GroupedRows& rows_;
  std::vector<Wish> wishes_;
  FusedTotals fused_;
  RowCounts counts_;
  std::map<std::size_t, Measured> measured_;
};

}  // namespace

FusedTotals::FusedTotals(const GroupedRows& rows, std::span<const Wish> wishes, bool for_bounds) {
  std::vector<Program> programs;
  for (const Wish& wish : wishes) {
    if (!wish.column || place_of(*wish.column)) continue;
    const auto needs_values = [&](const Wish& other) {
      return other.column == wish.column && other.statistic != Statistic::sum &&
             other.statistic != Statistic::mean && other.statistic != Statistic::count;
    };
    if (!FormulaSums::takes(wish.field) || std::ranges::any_of(wishes, needs_values)) {
      covers_all_ = false;
      continue;
    }
    columns_.push_back(*wish.column);
    programs.push_back(rows.program(*wish.column, wish.field));
  }
  sums_.emplace(programs, for_bounds);
}

std::optional<FormulaSums::Totals> FusedTotals::add(GroupedRows::Rows& rows, i64 group_count) {
  if (columns_.empty()) return std::nullopt;
  return sums_->add(rows.segment(), rows.numbers(), group_count, rows.passing(), rows.certain());
}

std::optional<std::size_t> FusedTotals::place_of(std::size_t column) const {
  const auto found = std::ranges::find(columns_, column);
  return found == columns_.end() ? std::nullopt : std::optional<std::size_t>(found - columns_.begin());
}

void Results::add(const Wish& wish, std::string name, const Column& values, std::span<const u64> counts) {
  Column& column = columns.emplace_back(widened(values));
  if (wish.statistic != Statistic::distinct) {
    column.present = Memory(counts.size());
    std::ranges::transform(counts, column.present.as<u8>().begin(), [](u64 count) { return count > 0; });
  }
  fields.emplace_back(field_of(wish, column)).name = std::move(name);
}

void Results::add_counts(std::string name, const std::vector<u64>& counts) {
  fields.push_back({std::move(name), ColumnType::uint64});
  columns.push_back(column_of(ColumnType::uint64, counts));
}

std::unique_ptr<MergingReport> exact_report(const GroupedRows& rows, std::vector<Wish> wishes, bool fast) {
  return std::make_unique<ExactReport>(rows, std::move(wishes), fast);
}

}  // namespace sennit::app
