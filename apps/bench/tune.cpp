#include <fmt/core.h>

#include "bench/bench.hpp"
#include "bench/waves.hpp"
#include "bench/workloads.hpp"
#include "sennit/kernels/by_key.hpp"
#include "sennit/kernels/histogram.hpp"
#include "sennit/kernels/matmul.hpp"
#include "sennit/kernels/query.hpp"
#include "sennit/kernels/reduce.hpp"
#include "sennit/kernels/scan.hpp"
#include "sennit/kernels/select.hpp"
#include "sennit/kernels/sort.hpp"
#include "sennit/kernels/tunings.hpp"

namespace sennit::app {
namespace {

/// Some values from all over a buffer of whole numbers, and its last.
template <class T>
std::vector<double> spot_check(const Buffer<T>& buffer) {
  constexpr int spots = 16;
  std::vector<double> values{static_cast<double>(buffer.size())};
  for (int i = 0; i <= spots && !buffer.empty(); ++i)
    values.push_back(static_cast<u64>(buffer.slice((buffer.size() - 1) * i / spots, 1).read()[0]) %
                     (1 << 30));
  return values;
}

/// `make` and its trial use the library as any program would, and find the tuning that is being tried in
/// force.
void search_and_report(const Device& device, const tunings::Entry& entry,
                       const std::function<TuningTrial()>& make, double tolerance = 0) {
  TuningSearch search = entry.search();
  if (search.choices.empty()) return fmt::print("{:<24} is not used on {}\n", search.name, device.name());
  search.tolerance = tolerance;
  search.make = [&](const Tuning& tuning) {
    const auto tried = [name = search.name, tuning](const auto& work) {
      return [=] {
        const tunings::Trial in_force(name, tuning);
        return work();
      };
    };
    const TuningTrial trial = tried(make)();
    return TuningTrial{tried(trial.run), tried(trial.answer)};
  };
  const Tuned tuned = autotune(device, search);
  fmt::print("{:<24} {}; {:.3f} x the speed before, of {} tried\n", search.name, to_string(tuned.best),
             tuned.usual_timing.seconds / tuned.timing.seconds, tuned.tried);
  std::fflush(stdout);
}

/// The searches for values of one size.
template <class T>
class TilingSearches {
public:
  explicit TilingSearches(const Sample& sample)
      : device_(sample.device), values_(sample.values.as<T>()), results_(device_, values_.size()) {}

  void tune_reduce() const {
    tune(tunings::reduce, [&] {
      const Reduction<T, T> reduction(device_.traits(), 0, Plus{});
      const Buffer<T> total = results_.slice(0, 1);
      return TuningTrial{[=, this] { reduction(device_.stream(), values_, total); },
                         [=] { return spot_check(total); }};
    });
  }

  void tune_scan() const {
    tune(tunings::scan, [&] {
      const Scan<T> scan(device_.traits(), ScanKind::inclusive, 0, Plus{});
      return TuningTrial{[=, this] { scan(device_.stream(), values_, results_); },
                         [this] { return spot_check(results_); }};
    });
  }

  void tune_select() const {
    tune(tunings::select, [&] { return selection_trial(std::nullopt); });
  }

  void tune_staged_select() const {
    tune(tunings::staged_select,
         [&] { return selection_trial(Tiling::for_staged_select(device_.traits(), sizeof(T))); });
  }

private:
  TuningTrial selection_trial(const std::optional<Tiling>& staged) const {
    const Selection<T> selection(
        Tiling::for_select(device_.traits(), sizeof(T)), [](Val<T> x) { return x % 8 == 0; }, staged);
    const Buffer<i64> count(device_, 1);
    return {[=, this] { selection.values(device_.stream(), values_, values_, results_, count); },
            [=, this] { return spot_check(results_.slice(0, count.read()[0])); }};
  }

  void tune(tunings::Entry (*entry)(const Traits&, int), const std::function<TuningTrial()>& make) const {
    search_and_report(device_, entry(device_.traits(), sizeof(T)), [&] {
      results_.fill(0);  // so that no trial passes with the answer of the one before
      return make();
    });
  }

  Device device_;
  Buffer<T> values_;
  Buffer<T> results_;
};

/// Of 32-bit keys, alone and with values. The time includes a copy of the keys.
void tune_sorts(const Sample& sample) {
  const Buffer<u32> input = sample.values.as<u32>();
  const Buffer<u32> keys(sample.device, input.size()), values(sample.device, input.size());
  const Stream& stream = sample.device.stream();
  values.fill(0);
  for (const int value_bytes : {0, 4}) {
    const auto run = [&] {
      stream.copy(input, keys);
      value_bytes == 0 ? sort(stream, keys) : sort_by_key(stream, keys, values);
    };
    search_and_report(sample.device, tunings::sort(sample.device.traits(), sizeof(u32), value_bytes), [&] {
      return TuningTrial{run, [&] { return spot_check(keys); }};
    });
  }
}

template <class Real>
void tune_histogram(const Sample& sample) {
  constexpr int bins = 256;
  const Buffer<Real> values = low_bits<Real>(sample, bins);
  search_and_report(sample.device, tunings::histogram(sample.device.traits(), sizeof(Real)), [&] {
    const Buffer counts(sample.device, std::vector<u64>(bins));
    return TuningTrial{
        [=] { add_to_histogram(values.device().stream(), values, Bins(0, bins, bins), counts); },
        [=] { return spot_check(counts); }};
  });
}

void tune_exact_sum(const Sample& sample) {
  const Buffer<double> values = low_bits<double>(sample, 1 << 20);
  search_and_report(sample.device, tunings::exact_sum(sample.device.traits()), [&] {
    const auto total = std::make_shared<ExactSum<double>>(sample.device.stream());
    return TuningTrial{[=] { total->add(values); }, [=] { return std::vector{total->total()}; }};
  });
}

/// Fast and exact sums share their tuning, and so are timed together.
void tune_sums_by_key(const Sample& sample) {
  constexpr int key_count = 4096;
  const Buffer<u32> keys = low_bits<u32>(sample, key_count);
  const Buffer<double> values = low_bits<double>(sample, 1 << 20);
  search_and_report(sample.device, tunings::sums_by_key(sample.device.traits()), [&] {
    const auto fast = std::make_shared<FastSumByKey<double>>(sample.device.stream(), key_count);
    const auto exact = std::make_shared<ExactSumByKey<double>>(sample.device.stream(), key_count);
    const auto run = [=] {
      fast->add(keys, values);
      exact->add(keys, values);
    };
    const auto answer = [=] {
      std::vector<double> sums = fast->results().read();
      for (const double sum : exact->results().read()) sums.push_back(sum);
      return sums;
    };
    return TuningTrial{run, answer};
  });
}

/// Of a square matrix with itself. Its elements are small whole numbers, so the sums are exact in any order.
template <class T>
void tune_matmul(const Sample& sample, std::string_view factor) {
  const Device device = sample.device;
  const i64 most = device.traits().kind == Traits::Kind::gpu ? 4096 : 2048;
  const i64 side = std::min(static_cast<i64>(std::sqrt(sample.values.size())), most);
  const View<T, 2> a(Buffer<T>(device, side * side), {side, side});
  const View<ProductSum<T>, 2> c(Buffer<ProductSum<T>>(device, side * side), {side, side});
  const auto shorten =
      for_each("shorten", [](Val<i64> i, In<i32> x, Out<T> y) { y[i] = cast<T>(cast<float>(x[i] & 15)); });
  device.launch(shorten, side * side, sample.values, a.buffer());
  search_and_report(
      device, tunings::matmul(device.traits(), factor, sizeof(T), tunings::matmul_sizes[0]), [&] {
        c.buffer().fill(0);
        return TuningTrial{[&] { matmul(device.stream(), a, a, c); }, [&] { return spot_check(c.buffer()); }};
      });
}

void tune_matmuls(const Sample& sample) {
  tune_matmul<half>(sample, "half");
  tune_matmul<bfloat16>(sample, "bfloat16");
  tune_matmul<float>(sample, "float");
  tune_matmul<double>(sample, "double");
}

void tune_packed_queries(const Sample& sample) {
  const Stream& stream = sample.device.stream();
  const PackedColumn column = pack(stream, sample.values);
  const Predicate simple = ColumnAt{0} < i64{INT32_MAX / 100};
  const Predicate large = simple || ColumnAt{0}.in({sample.period.begin(), sample.period.begin() + 8});
  for (const bool is_simple : {true, false}) {
    const Query query(stream, {column}, is_simple ? simple : large);
    search_and_report(sample.device, tunings::packed_query(sample.device.traits(), is_simple), [&] {
      return TuningTrial{[&] { query.count(); },
                         [&] { return std::vector{static_cast<double>(query.count())}; }};
    });
  }
}

void tune_wave(const Sample& sample, std::string_view name, sem::WaveKind kind) {
  constexpr double tolerance = 1e-4;  // forces are summed in another order
  const auto make = [&] {
    const auto waves = std::make_shared<Waves>(sample.device, kind, sample.values.size());
    return TuningTrial{[=] { waves->run(); }, [=] { return std::vector{waves->energy()}; }};
  };
  search_and_report(sample.device, tunings::wave(sample.device.traits(), name, 4, sizeof(float)), make,
                    tolerance);
}

struct Tunable {
  std::string name;
  std::function<void(const Sample&)> tune;
};

std::vector<Tunable> tunables() {
  const auto both_sizes = [](auto tune) {
    return [=](const Sample& sample) {
      tune(TilingSearches<u32>(sample));
      tune(TilingSearches<u64>(sample));
    };
  };
  const auto histograms = [](const Sample& sample) {
    tune_histogram<float>(sample);
    tune_histogram<double>(sample);
  };
  const auto wave = [](const std::string& name, sem::WaveKind kind) {
    return Tunable{name + " wave", [=](const Sample& sample) { tune_wave(sample, name, kind); }};
  };
  return {{"reduce", both_sizes([](const auto& searches) { searches.tune_reduce(); })},
          {"scan", both_sizes([](const auto& searches) { searches.tune_scan(); })},
          {"select", both_sizes([](const auto& searches) { searches.tune_select(); })},
          {"staged select", both_sizes([](const auto& searches) { searches.tune_staged_select(); })},
          {"sort", tune_sorts},
          {"histogram", histograms},
          {"exact sum", tune_exact_sum},
          {"sums by key", tune_sums_by_key},
          {"matmul", tune_matmuls},
          {"packed query", tune_packed_queries},
          wave("elastic", sem::WaveKind::elastic),
          wave("acoustic", sem::WaveKind::acoustic),
          wave("attenuating", sem::WaveKind::attenuating)};
}

}  // namespace

void tune_library(const TuneOptions& options) {
  const std::vector<Tunable> wanted = only_those(tunables(), options.only);
  const Sample sample(Device::open(options.device, {.doubles = true, .atomics_of_64_bits = true}),
                      options.size);
  for (const Tunable& tunable : wanted) tunable.tune(sample);
}

}  // namespace sennit::app
