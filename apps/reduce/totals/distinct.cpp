#include "reduce/totals/distinct.hpp"

#include <array>

#include "reduce/groups.hpp"
#include "select/scan/kernel_support.hpp"

namespace sennit::app {
namespace {

/// Numbers the values, and keeps each pair of a group and such a number once.
class DistinctCount final : public Accumulator {
public:
  DistinctCount(const Stream& stream, Field field)
      : stream_(stream), field_(std::move(field)), values_(stream, {&field_, 1}), pairs_(stream) {}

  void add(const Buffer<u32>& groups, i64, Segment& segment, std::size_t column) override {
    const auto body = [](Val<i64> row, In<u32> high, In<u32> low, Out<u64> both) {
      both[row] = cast<u64>(high[row]) << 32 | cast<u64>(select(high[row] == no_group, 0U, low[row]));
    };
    const Buffer<u64> pairs = stream_.temporary<u64>(groups.size());
    launch_each(stream_, "pair_values", groups.size(), body, groups, values_.assign(segment, {&column, 1}),
                pairs);
    pairs_.insert(pairs);
  }

  Column results(Statistic, std::span<const u64> counts) const override {
    std::vector<u64> distinct(counts.size());
    for (const u64 pair : pairs()) ++distinct[pair >> 32];
    return column_of(ColumnType::uint64, distinct);
  }

  void save(Parcel& parcel, i64) const override {
    parcel.put_column(values_.keys()[0]);
    parcel.put_array(pairs());
  }

  void merge(Parcel& parcel, std::span<const u32> groups, i64) override {
    const std::vector<u32> numbers = values_.assign(std::array{parcel.take_column(field_.type)});
    std::vector<u64> theirs = parcel.take_array<u64>();
    for (u64& pair : theirs) pair = u64{groups[pair >> 32]} << 32 | numbers[u32(pair)];
    pairs_.insert(Buffer(stream_.device(), theirs));
  }

private:
  std::vector<u64> pairs() const {
    std::vector<u64> all = pairs_.keys().read();
    std::erase_if(all, [](u64 pair) { return pair >> 32 == no_group; });
    return all;
  }

  Stream stream_;
  Field field_;
  Groups values_;
  KeyIndex pairs_;
};

}  // namespace

std::unique_ptr<Accumulator> make_distinct_count(const Stream& stream, const Field& field) {
  if (field.type == ColumnType::carried)
    throw std::runtime_error(describe(field) + ", whose values --distinct cannot compare");
  return std::make_unique<DistinctCount>(stream, field);
}

}  // namespace sennit::app
