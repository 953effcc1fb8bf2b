#include "sums/exact/exact_kernels.hpp"

#include "sums/exact/deposit.hpp"
#include "sums/rows.hpp"

namespace sennit::sums {
namespace {

/// The widest type of T's kind.
template <class T>
using Wide =
    std::conditional_t<std::is_integral_v<T>, std::conditional_t<std::is_same_v<T, u64>, u64, i64>, double>;

/// Adds `x` to `sum`, and returns exactly what rounding lost (Knuth's two-sum). After an overflow that is
/// NaN.
Val<double> add_with_error(Val<double>& sum, Val<double> x) {
  const Val<double> before = sum;
  sum = before + x;
  const Val<double> taken = sum - before;
  return (before - (sum - taken)) + (x - taken);
}

/// One item's share of a whole sum of floats. Two doubles hold about 100 bits, which is all that most data
/// needs; what they cannot hold goes to the limbs.
class FloatSum {
public:
  FloatSum(const Depository& depository, Val<u32> key, Val<u32> copy)
      : depository_(depository), key_(key), copy_(copy) {}

  /// Takes all of `values`, or else none; returns which.
  Val<bool> try_add(const std::vector<Val<double>>& values) {
    Val<double> high = high_;
    Val<double> low = low_;
    Val<u64> lost = 0;
    for (const Val<double>& value : values)
      lost |= bit_cast<u64>(add_with_error(low, add_with_error(high, value)));
    const Val<bool> is_exact = (lost << 1) == 0;
    high_ = select(is_exact, high, high_);
    low_ = select(is_exact, low, low_);
    return is_exact;
  }

  void deposit(Val<double> value) const {
    depository_.classify(key_, value, [&] {
      const Addend addend = addend_of(value);
      depository_.add(key_, copy_, addend.start, addend);
    });
  }

  void flush() {
    loop([&] {
      break_if((high_ == 0) & (low_ == 0));
      deposit(high_);
      high_ = low_;
      low_ = 0;
    });
  }

private:
  const Depository& depository_;
  Val<u32> key_;
  Val<u32> copy_;
  Var<double> high_;
  Var<double> low_;
};

template <class T>
void sum_floats(Group g, Val<i32> item, const Tuning& tuning, In<T> values, int parts,
                const Depository& depository) {
  // Complex numbers are read a scalar at a time, so that even items get real parts and odd ones imaginary.
  const int length = parts == 1 ? chunk_length(tuning, sizeof(T)) : 1;
  FloatSum sum(depository, cast<u32>(item) % parts, depository.staging().copy_for(item));
  walk_rows(g, depository.staging().reader(item), tuning, values.size(), length, [&](const Reach& reach) {
    std::vector<Val<double>> widened;
    for (const Val<T>& value : load(g, values, reach)) widened.push_back(cast<double>(value));
    when(!sum.try_add(widened), [&] {
      sum.flush();  // starting afresh, it can follow the data to another scale
      loop(reach.first_chunk, reach.first_chunk + reach.chunks * g.size(), g.size(), [&](Val<i32> chunk) {
        for (const Val<T>& value : values.load_chunk(chunk, reach.length)) sum.deposit(cast<double>(value));
      });
    });
  });
  sum.flush();
}

template <class T>
void sum_integers(Group g, Val<i32> item, const Tuning& tuning, In<T> values, const Depository& depository) {
  std::array<Var<i64>, 2> halves;  // a launch has too few rows to overflow them
  walk_rows(g, depository.staging().reader(item), tuning, values.size(), chunk_length(tuning, sizeof(T)),
            [&](const Reach& reach) {
              for (const Val<T>& value : load(g, values, reach)) {
                if constexpr (sizeof(T) < 8) {
                  halves[0] += value;
                } else {
                  halves[0] += cast<u32>(value);
                  halves[1] += cast<i64>(value >> limb_bits);
                }
              }
            });
  for (int slot = 0; slot < 2; ++slot)
    depository.add(0, depository.staging().copy_for(item), slot, addend_of(halves[slot]));
}

/// The slot of the values with each start, for a kernel that adds only some of them.
class SlotTable {
public:
  SlotTable(Group g, Val<ulong4> layout, Val<ulong2> starts) : slots_(g.shared<i32>("slots", start_count)) {
    const Limbs limbs(layout);
    g.each(start_count, [&](Val<i32> start) {
      const auto is_in = [&](Val<u64> set) { return ((set >> start) & 1) != 0; };
      slots_[start] = select(is_in(starts.x), limbs.slot_of(start), select(is_in(starts.y), done, unknown));
    });
  }

  /// Calls `add(slot)` if values with this start are to be added now, and notes a start that has no limbs.
  void find(Val<i32> start, Var<u64>& missing, const std::function<void(Val<i32>)>& add) const {
    const Val<i32> slot = slots_[start];
    when(
        slot >= 0, [&] { add(slot); }, [&] { missing |= cast<u64>(slot == unknown) << start; });
  }

private:
  static constexpr i32 done = -1;
  static constexpr i32 unknown = -2;

  Shared<i32> slots_;
};

void add_row(const Depository& depository, const SlotTable& table, Val<u32> key, Val<u32> copy,
             Val<double> value, Var<u64>& missing) {
  depository.classify(key, value, [&] {
    const Addend addend = addend_of(value);
    table.find(addend.start, missing, [&](Val<i32> slot) { depository.add(key, copy, slot, addend); });
  });
}

}  // namespace

template <class T>
Kernel<In<T>, Val<uint4>, InOut<i64>> exact_sum_kernel(const StagingDesign& design, int parts) {
  return kernel("exact_sum", design.tuning.group,
                [&](Group g, In<T> values, Val<uint4> shape, InOut<i64> sums) {
                  const Depository depository(g, design, shape, sums);
                  g.each([&](Val<i32> item) {
                    if constexpr (std::is_integral_v<T>) {
                      sum_integers(g, item, design.tuning, values, depository);
                    } else {
                      sum_floats(g, item, design.tuning, values, parts, depository);
                    }
                  });
                  depository.drain();
                },
                {.labels = {"values", "shape", "sums"}});
}

template <class T>
ExactSumByKeyKernel<T> exact_sum_by_key_kernel(const StagingDesign& design, int parts) {
  const auto body = [&](Group g, In<u32> keys, In<T> values, Val<uint4> shape, Val<uint2> wanted,
                        InOut<i64> sums, Val<ulong4> layout, Val<ulong2> starts, InOut<u64> all_missing) {
    const Depository depository(g, design, shape, sums);
    const Staging& staging = depository.staging();
    const SlotTable table(g, layout, starts);
    const auto add_rows = [&](const Depository& to, Val<uint2> range, const Reach& reach, Val<u32> copy,
                              Var<u64>& missing) {
      for (const Keyed<T>& row : load_keyed(g, keys, values, reach, parts)) {
        when(design.queue > 0 ? row.key - range.x < range.y : staging.is_wanted(row.key), [&] {
          if constexpr (std::is_integral_v<T>) {
            to.add(row.key, copy, 0, addend_of(cast<Wide<T>>(row.value)));
          } else {
            add_row(to, table, row.key, copy, cast<double>(row.value), missing);
          }
        });
      }
    };
    const auto phase = [&](const auto& work) {
      g.each([&](Val<i32> item) {
        Var<u64> missing;
        work(item, staging.copy_for(item), missing);
        const auto reported = all_missing.atomic(0);
        when(missing != 0,
             [&] { when((missing & ~reported.load()) != 0, [&] { reported.bit_or(missing); }); });
      });
    };
    Tuning tuning = design.tuning;
    const int length = keyed_chunk_length<T>(tuning, parts);
    // Both walks must deal out the rows alike, as groups choose between them for themselves.
    if (design.queue > 0) tuning.chunks = design.queue / (g.size() * length * parts);
    const auto add_all_keys = [&] {
      phase([&](Val<i32> item, Val<u32> copy, Var<u64>& missing) {
        walk_rows(g, staging.reader(item), tuning, keys.size(), length, [&](const Reach& reach) {
          add_rows(depository.without_queue(), {0U, staging.key_count()}, reach, copy, missing);
        });
      });
    };
    const auto queue_wanted_keys = [&] {
      walk_rows(g, staging.reader(0), tuning, keys.size(), length, [&](const Reach& first) {
        phase([&](Val<i32> item, Val<u32> copy, Var<u64>& missing) {
          const Reach reach{first.first_chunk + item, first.chunks, first.length};
          when(reach.first_chunk < keys.size(), [&] { add_rows(depository, wanted, reach, copy, missing); });
        });
        depository.send_queued();
      });
    };
    if (design.queue == 0) {
      add_all_keys();
    } else {  // Where few rows reach device memory, neither the queue nor further passes repay their cost.
      when(
          staging.has_hot_keys(keys), [&] { when(wanted.x == 0U, add_all_keys); }, queue_wanted_keys);
    }
    depository.drain();
  };
  return kernel("exact_sum_by_key", design.tuning.group, body,
                {.labels = {"keys", "values", "shape", "wanted", "sums", "layout", "starts", "missing"}});
}

#define SENNIT_INSTANTIATE(T)                                                                   \
  template decltype(exact_sum_kernel<T>({}, 1)) exact_sum_kernel<T>(const StagingDesign&, int); \
  template decltype(exact_sum_by_key_kernel<T>({}, 1)) exact_sum_by_key_kernel<T>(const StagingDesign&, int);
SENNIT_EACH_SCALAR(SENNIT_INSTANTIATE)
#undef SENNIT_INSTANTIATE

}  // namespace sennit::sums
