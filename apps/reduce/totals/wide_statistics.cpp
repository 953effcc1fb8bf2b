#include "reduce/totals/wide_statistics.hpp"

#include "reduce/groups.hpp"
#include "table/cells/wide_decimal.hpp"

namespace sennit::app {
namespace {

/// Calls `visit(group, key)` for each row that has a group.
template <class Visit>
void visit_keys(const Buffer<u32>& groups, Segment& segment, std::size_t column, Visit visit) {
  const std::vector<u32> group_of = groups.read();
  const std::vector<i32> codes = segment.plain(column).bytes.as<i32>().read();
  const Dictionary& keys = *segment.dictionary(column);
  for (std::size_t row = 0; row < group_of.size(); ++row)
    if (group_of[row] != no_group) visit(group_of[row], keys[codes[row]]);
}

class WideSum final : public Accumulator {
public:
  explicit WideSum(int scale) : scale_(scale) {}

  void add(const Buffer<u32>& groups, i64 group_count, Segment& segment, std::size_t column) override {
    totals_.resize(group_count);
    visit_keys(groups, segment, column,
               [&](u32 group, std::string_view key) { totals_[group].add(WideTotal(integer_of_key(key))); });
  }

  Column results(Statistic statistic, std::span<const u64> counts) const override {
    std::vector<std::string> integers(counts.size());
    for (std::size_t group = 0; group < totals_.size(); ++group) integers[group] = totals_[group].integer();
    return statistic == Statistic::mean ? wide_means(integers, counts, scale_) : wide_column_of(integers);
  }

  void save(Parcel& parcel, i64) const override { parcel.put_array(totals_); }

  void merge(Parcel& parcel, std::span<const u32> groups, i64 group_count) override {
    totals_.resize(group_count);
    const auto theirs = parcel.take_array<WideTotal>();
    for (std::size_t i = 0; i < theirs.size(); ++i) totals_[groups[i]].add(theirs[i]);
  }

private:
  int scale_;
  std::vector<WideTotal> totals_;
};

class WideExtreme final : public Accumulator {
public:
  explicit WideExtreme(bool is_least) : is_least_(is_least) {}

  void add(const Buffer<u32>& groups, i64 group_count, Segment& segment, std::size_t column) override {
    keys_.resize(group_count);
    visit_keys(groups, segment, column, [&](u32 group, std::string_view key) { offer(group, key); });
  }

  Column results(Statistic, std::span<const u64> counts) const override {
    std::vector<std::string> integers(counts.size());
    for (std::size_t group = 0; group < keys_.size(); ++group) integers[group] = integer_of_key(keys_[group]);
    return wide_column_of(integers);
  }

  void save(Parcel& parcel, i64 group_count) const override {
    for (i64 group = 0; group < group_count; ++group)
      parcel.put_text(group < std::ssize(keys_) ? keys_[group] : "");
  }

  void merge(Parcel& parcel, std::span<const u32> groups, i64 group_count) override {
    keys_.resize(group_count);
    for (const u32 group : groups)
      if (const std::string key = parcel.take_text(); !key.empty()) offer(group, key);
  }

private:
  void offer(u32 group, std::string_view key) {
    std::string& best = keys_[group];
    if (best.empty() || (is_least_ ? key < best : key > best)) best = key;
  }

  bool is_least_;
  std::vector<std::string> keys_;  ///< empty until the group has a value
};

}  // namespace

std::unique_ptr<Accumulator> make_wide_accumulator(Statistic statistic, int scale) {
  if (statistic == Statistic::min || statistic == Statistic::max)
    return std::make_unique<WideExtreme>(statistic == Statistic::min);
  return std::make_unique<WideSum>(scale);
}

Column wide_column_of(std::span<const std::string> integers) {
  const auto keys = std::make_shared<Dictionary>();
  std::vector<i32> codes;
  codes.reserve(integers.size());
  for (const std::string& integer : integers) codes.push_back(keys->add(decimal_key(integer)));
  Column column = column_of(ColumnType::wide_decimal, codes);
  column.dictionary = keys;
  return column;
}

Column wide_means(std::span<const std::string> totals, std::span<const u64> counts, int scale) {
  std::vector<double> means(counts.size());
  for (std::size_t group = 0; group < counts.size(); ++group)
    if (counts[group] > 0) means[group] = nearest_quotient(totals[group], counts[group], scale);
  return column_of(ColumnType::float64, means);
}

}  // namespace sennit::app
