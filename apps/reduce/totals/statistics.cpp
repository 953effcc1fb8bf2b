#include "reduce/totals/statistics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "reduce/totals/distinct.hpp"
#include "reduce/totals/wide_statistics.hpp"
#include "sennit/kernels/by_key.hpp"

namespace sennit::app {
namespace {

/// A reduction of the library, and a function that reads its results as a column.
template <class T, class Reduction, class Finish>
class Adapter final : public Accumulator {
public:
  Adapter(const Stream& stream, Finish finish)
      : device_(stream.device()), reduction_(stream, 1), finish_(std::move(finish)) {}

  void add(const Buffer<u32>& groups, i64 group_count, Segment& segment, std::size_t column) override {
    reduction_.resize(group_count);
    reduction_.add(groups, segment.plain(column).bytes.as<T>());
  }

  Column results(Statistic statistic, std::span<const u64> counts) const override {
    return finish_(reduction_, statistic, counts);
  }

  void save(Parcel& parcel, i64) const override {
    if constexpr (is_exact_sum)
      parcel.put_array(reduction_.save());
    else
      parcel.put_array(reduction_.results().read());
  }

  void merge(Parcel& parcel, std::span<const u32> groups, i64 group_count) override {
    reduction_.resize(group_count);
    if constexpr (is_exact_sum) {
      reduction_.merge(parcel.take_array<std::byte>(), groups);
    } else if constexpr (std::is_same_v<Reduction, FastSumByKey<float>>) {
      throw std::logic_error("fast sums of float32 cannot be merged");
    } else {
      reduction_.add(Buffer(device_, groups), Buffer(device_, parcel.take_array<T>()));
    }
  }

private:
  static constexpr bool is_exact_sum = std::is_same_v<Reduction, ExactSumByKey<T>>;

  Device device_;
  Reduction reduction_;
  Finish finish_;
};

template <template <class> class Reduction, class T, class Finish>
std::unique_ptr<Accumulator> adapt(const Stream& stream, Finish finish) {
  return std::make_unique<Adapter<T, Reduction<T>, Finish>>(stream, std::move(finish));
}

/// Sums of integers: those that the device finds from values, if it is given any, and those that come added.
template <class T>
class IntegerSums final : public Accumulator {
public:
  IntegerSums(const Stream& stream, int scale) : device_(stream.device()), own_(stream, 0), scale_(scale) {}

  void add(const Buffer<u32>& groups, i64 group_count, Segment& segment, std::size_t column) override {
    own_.resize(group_count);
    own_.add(groups, segment.plain(column).bytes.as<T>());
  }

  void add_sums(std::span<const i128> sums) override {
    added_.resize(sums.size());
    for (std::size_t group = 0; group < sums.size(); ++group) added_[group] += sums[group];
  }

  Column results(Statistic statistic, std::span<const u64> counts) const override {
    // A device divides many sums far sooner, if it has them whole and their divisors fit 63 bits.
    if (statistic == Statistic::mean && added_.empty() && own_.key_count() == std::ssize(counts) &&
        scale_ <= 18 && std::ranges::max(counts) * power_of_ten(scale_) <= INT64_MAX) {
      std::vector<u64> divisors(counts.begin(), counts.end());
      for (u64& divisor : divisors) divisor *= u64(power_of_ten(scale_));
      return column_of(ColumnType::float64, own_.divided_by(Buffer(device_, divisors)).read());
    }
    std::vector<std::string> integers;
    for (const i128 total : totals(counts.size())) integers.push_back(format_decimal(total, 0));
    return statistic == Statistic::mean ? wide_means(integers, counts, scale_) : wide_column_of(integers);
  }

  void save(Parcel& parcel, i64 group_count) const override { parcel.put_array(totals(group_count)); }

  void merge(Parcel& parcel, std::span<const u32> groups, i64 group_count) override {
    added_.resize(group_count);
    const auto theirs = parcel.take_array<i128>();
    for (std::size_t i = 0; i < groups.size(); ++i) added_[groups[i]] += theirs[i];
  }

private:
  std::vector<i128> totals(std::size_t group_count) const {
    std::vector<i128> all = own_.key_count() > 0 ? own_.results().read() : std::vector<i128>();
    all.resize(group_count);
    for (std::size_t group = 0; group < added_.size(); ++group) all[group] += added_[group];
    return all;
  }

  Device device_;
  ExactSumByKey<T> own_;
  std::vector<i128> added_;
  int scale_;
};

template <class T>
std::unique_ptr<Accumulator> make_exact_sum(const Stream& stream, int scale) {
  if constexpr (std::is_integral_v<T>) {
    return std::make_unique<IntegerSums<T>>(stream, scale);
  } else {
    return adapt<ExactSumByKey, T>(
        stream, [device = stream.device()](const ExactSumByKey<T>& sums, Statistic statistic,
                                           std::span<const u64> counts) {
          const auto found =
              statistic == Statistic::mean ? sums.divided_by(Buffer(device, counts)) : sums.as_doubles();
          return column_of(ColumnType::float64, found.read());
        });
  }
}

template <class T>
std::unique_ptr<Accumulator> make_fast_sum(const Stream& stream) {
  return adapt<FastSumByKey, T>(
      stream, [](const FastSumByKey<T>& sums, Statistic statistic, std::span<const u64> counts) {
        std::vector<double> results = sums.results().read();
        for (std::size_t group = 0; statistic == Statistic::mean && group < results.size(); ++group)
          results[group] /= double(counts[group]);
        return column_of(ColumnType::float64, results);
      });
}

template <class T>
std::unique_ptr<Accumulator> make_typed(const Stream& stream, Statistic statistic, const Field& field,
                                        bool fast) {
  const auto extremes = [type = field.type](const ResultsByKey<T>& found, Statistic, std::span<const u64>) {
    return column_of(type, found.results().read());
  };
  if (statistic == Statistic::min) return adapt<MinByKey, T>(stream, extremes);
  if (statistic == Statistic::max) return adapt<MaxByKey, T>(stream, extremes);
  if constexpr (std::is_floating_point_v<T>)
    if (fast) return make_fast_sum<T>(stream);
  return make_exact_sum<T>(stream, field.scale);
}

}  // namespace

void Accumulator::add_sums(std::span<const Int128>) { throw std::logic_error("this is no sum of integers"); }

std::string_view name_of(Statistic statistic) {
  constexpr std::array names = {"sum", "mean", "min", "max", "count", "distinct"};
  return names[std::size_t(statistic)];
}

std::unique_ptr<Accumulator> make_accumulator(const Stream& stream, Statistic statistic, const Field& field,
                                              bool fast) {
  if (statistic == Statistic::distinct) return make_distinct_count(stream, field);
  const bool adds = statistic == Statistic::sum || statistic == Statistic::mean;
  const bool can_add =
      field.is_number() || field.type == ColumnType::boolean || field.type == ColumnType::empty;
  if (adds ? !can_add : field.is_text() || field.type == ColumnType::carried)
    throw std::runtime_error(fmt::format("--{} needs {}, but {}", name_of(statistic),
                                         adds ? "numbers" : "numbers, dates or times", describe(field)));
  if (field.type == ColumnType::wide_decimal) return make_wide_accumulator(statistic, field.scale);
  return with_storage(field.type, [&]<class T>(T) { return make_typed<T>(stream, statistic, field, fast); });
}

}  // namespace sennit::app
