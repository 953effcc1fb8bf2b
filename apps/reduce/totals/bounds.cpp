#include <algorithm>
#include <array>

#include "reduce/totals/report.hpp"
#include "reduce/totals/row_counts.hpp"
#include "select/scan/bitmaps.hpp"
#include "select/scan/kernel_support.hpp"

// Certain bounds on statistics. The planes put each row's value in an interval, and tell whether the row must
// count, or only may. The ends are then reduced as exact values are.
namespace sennit::app {
namespace {

/// A row in doubt adds its end to a sum only if that widens the bound.
PlainColumn ends_of_terms(const Stream& stream, const Estimate& estimate, Side side) {
  const PlainColumn& ends = side == lower ? estimate.low : estimate.high;
  PlainColumn terms{ends.type, stream.temporary<u8>(ends.bytes.size())};
  with_storage(ends.type, [&]<class T>(T) {
    const auto body = [](Val<i64> row, In<T> values, In<u32> certain, Val<bool> is_low, Out<T> kept) {
      const Val<T> value = values[row];
      kept[row] = select(is_set(certain, row) | ((value < T{}) == is_low), value, T{});
    };
    launch_each(stream, "bound_terms", ends.rows(), body, ends.bytes.as<T>(), estimate.certain, side == lower,
                terms.bytes.as<T>());
  });
  return terms;
}

/// For each group, how many rows must count, and how many may.
class CountBoundsByKey {
public:
  explicit CountBoundsByKey(const Stream& stream) : counts_{RowCounts(stream), RowCounts(stream)} {}

  void add(const Buffer<u32>& certain, const Buffer<u32>& possible, i64 group_count) {
    counts_[lower].add(certain, group_count);
    counts_[upper].add(possible, group_count);
  }

  void add_counts(const FormulaSums::Figures& counts) {
    for (const Side side : {lower, upper}) counts_[side].add_counts(counts[side]);
  }

  /// For each side.
  using Counts = std::array<std::vector<u64>, 2>;
  Counts read(i64 group_count) const {
    return {counts_[lower].read(group_count), counts_[upper].read(group_count)};
  }

private:
  std::array<RowCounts, 2> counts_;
};

/// The bounds of all statistics of one value.
class ValueBoundsByKey {
public:
  explicit ValueBoundsByKey(const Stream& stream) : stream_(stream), counts_(stream) {}

  void expect(const Wish& wish) {
    const auto make = [&](Statistic statistic) {
      return make_accumulator(stream_, statistic, wish.field, false);
    };
    if (wish.statistic == Statistic::sum || wish.statistic == Statistic::mean) {
      sums_ = {make(wish.statistic), make(wish.statistic)};
    } else if (wish.statistic != Statistic::count) {
      certain_[wish.statistic == Statistic::min ? upper : lower] = make(wish.statistic);
      possible_ = {make(Statistic::min), make(Statistic::max)};
    }
  }

  void add(const Estimate& estimate, GroupedRows::Rows& rows, const Field& field, i64 group_count) {
    const Estimate counted{estimate.low, estimate.high,
                           intersection(stream_, estimate.certain, rows.certain())};
    const Buffer<u32> certain = only_rows_in(stream_, rows.groups(), counted.certain);
    const Buffer<u32> possible = only_rows_in(stream_, rows.groups(), estimate.possible);
    counts_.add(certain, possible, group_count);
    const auto gather_ends = [&](Accumulator& accumulator, const Buffer<u32>& groups,
                                 const PlainColumn& ends) {
      Segment segment(stream_, 0, ends.rows());
      segment.add(0, field, ends, nullptr);
      accumulator.add(groups, group_count, segment, 0);
    };
    for (const Side side : {lower, upper}) {
      const PlainColumn& ends = side == lower ? estimate.low : estimate.high;
      if (sums_[side]) gather_ends(*sums_[side], possible, ends_of_terms(stream_, counted, side));
      if (possible_[side]) gather_ends(*possible_[side], possible, ends);
      if (certain_[side]) gather_ends(*certain_[side], certain, ends);
    }
  }

  void add_totals(const FormulaSums::Figures& counts, const FormulaSums::Figures& sums) {
    counts_.add_counts(counts);
    for (const Side side : {lower, upper})
      if (sums_[side]) sums_[side]->add_sums(sums[side]);
  }

  const CountBoundsByKey& counts() const { return counts_; }

  using Counts = CountBoundsByKey::Counts;
  Column bound(Statistic statistic, Side side, const Counts& counts) const {
    if (statistic == Statistic::sum) return sums_[side]->results(statistic, counts[upper]);
    return statistic == Statistic::mean ? bound_of_mean(side, counts)
                                        : bound_of_extreme(statistic, side, counts[lower]);
  }

private:
  /// The bound of the sum, over the fewest values that there can be or over the most.
  Column bound_of_mean(Side side, const Counts& counts) const {
    std::vector<u64> fewest = counts[lower];
    for (u64& count : fewest) count = std::max<u64>(count, 1);
    Column means = sums_[side]->results(Statistic::mean, fewest);
    const Column others = sums_[side]->results(Statistic::mean, counts[upper]);
    std::ranges::transform(
        means.values.as<double>(), others.values.as<double>(), means.values.as<double>().begin(),
        [&](double a, double b) { return side == lower ? std::min(a, b) : std::max(a, b); });
    return means;
  }

  /// A minimum is not below any row's low end, nor above the high end of a row that must count. If none must,
  /// it is at least not above all high ends. A maximum is the mirror image.
  Column bound_of_extreme(Statistic statistic, Side side, std::span<const u64> certain) const {
    Column widest = possible_[side]->results(statistic, certain);
    if ((statistic == Statistic::min) == (side == lower)) return widest;
    const Column narrower = certain_[side]->results(statistic, certain);
    const std::size_t width = width_of(widest.type);
    for (std::size_t group = 0; group < certain.size(); ++group)
      if (certain[group] > 0)
        std::copy_n(narrower.values.data() + group * width, width, widest.values.data() + group * width);
    return widest;
  }

  using Pair = std::array<std::unique_ptr<Accumulator>, 2>;

  Stream stream_;
  CountBoundsByKey counts_;
  Pair sums_;
  Pair possible_;  ///< the least low end and the greatest high end
  Pair certain_;   ///< the greatest low end and the least high end, of rows that must count
};

class BoundsReport final : public Report {
public:
  BoundsReport(const GroupedRows& rows, std::vector<Wish> wishes)
      : rows_(rows), wishes_(std::move(wishes)), fused_(rows, wishes_, true), counts_(rows.stream()) {
    for (const Wish& wish : wishes_) {
      if (wish.statistic == Statistic::distinct)
        throw std::runtime_error("--approx has no bounds for --distinct");
      if (wish.column) values_.try_emplace(*wish.column, rows.stream()).first->second.expect(wish);
    }
  }

  std::vector<std::string> names() const override {
    std::vector<std::string> all;
    for (const Wish& wish : wishes_)
      for (const Side side : {lower, upper}) all.push_back(name_of_bound(wish, side));
    return all;
  }

  void add(GroupedRows::Rows& rows) override {
    const auto totals = fused_.add(rows, group_count());
    if (totals)
      counts_.add_counts(totals->rows);
    else
      counts_.add(only_rows_in(rows_.stream(), rows.groups(), rows.certain()), rows.groups(), group_count());
    for (auto& [column, bounds] : values_) {
      const Formula& formula = rows_.formula(column);
      if (const auto place = fused_.place_of(column); totals && place)
        bounds.add_totals(totals->counts[*place], totals->sums[*place]);
      else
        bounds.add(formula.estimate(rows.segment(), rows.passing()), rows, formula.field(), group_count());
    }
  }

  bool skips_rows() const override { return fused_.covers_all(); }

  std::vector<u64> finish(Results& results) const override {
    for (const Wish& wish : wishes_) {
      const auto counts = (wish.column ? values_.at(*wish.column).counts() : counts_).read(group_count());
      for (const Side side : {lower, upper}) {
        if (wish.statistic == Statistic::count)
          results.add_counts(name_of_bound(wish, side), counts[side]);
        else
          results.add(wish, name_of_bound(wish, side),
                      values_.at(*wish.column).bound(wish.statistic, side, counts), counts[upper]);
      }
    }
    return counts_.read(group_count())[upper];
  }

private:
  i64 group_count() const { return std::max<i64>(rows_.groups().count(), 1); }

  static std::string name_of_bound(const Wish& wish, Side side) {
    return wish.name + (side == lower ? "_lower" : "_upper");
  }

  const GroupedRows& rows_;
  std::vector<Wish> wishes_;
  FusedTotals fused_;
  CountBoundsByKey counts_;
  std::map<std::size_t, ValueBoundsByKey> values_;
};

}  // namespace

std::unique_ptr<Report> bounds_report(const GroupedRows& rows, std::vector<Wish> wishes) {
  return std::make_unique<BoundsReport>(rows, std::move(wishes));
}

}  // namespace sennit::app
