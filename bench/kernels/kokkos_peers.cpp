// Hand-written Kokkos, on its host execution space. Where its patterns would not be vectorised value by
// value, they range over blocks.

#include <Kokkos_Core.hpp>
#include <Kokkos_ScatterView.hpp>

#include "kernels/host_loops.hpp"

namespace sennit::bench {
namespace {

using Space = Kokkos::DefaultHostExecutionSpace;
using Indices = Kokkos::RangePolicy<Space, Kokkos::IndexType<i64>>;
template <class T>
using HostView = Kokkos::View<T*, Space>;

constexpr i64 block_values = 4096;

void start_kokkos() {
  if (Kokkos::is_initialized()) return;
  Kokkos::initialize();
  std::atexit([] { Kokkos::finalize(); });
}

template <class T>
HostView<T> view_of(const Buffer<T>& buffer) {
  start_kokkos();
  return HostView<T>(native_pointer(buffer), buffer.size());
}

template <class Work>
Timed timed_kokkos(const Work& work) {
  return timed_on_host([=] {
    with_best_vectors(work);
    Space().fence();
  });
}

template <class T>
Timed kokkos_triad(const TriadProblem<T>& p) {
  return timed_kokkos([a = view_of(p.a), b = view_of(p.b), c = view_of(p.c)] {
    Kokkos::parallel_for(Indices(0, a.size()), [=](i64 i) { a(i) = b(i) + 3 * c(i); });
  });
}

template <class T>
Timed kokkos_sum(const SumProblem<T>& p) {
  return timed_kokkos([values = view_of(p.values), total = view_of(p.total)] {
    constexpr i64 length = 16 * block_values;
    Kokkos::parallel_reduce(
        Indices(0, values.size() / length),
        [=](i64 block, T& sum) { sum += sum_of(values.data(), block * length, (block + 1) * length); },
        total(0));
  });
}

Timed kokkos_scan(const ScanProblem& p) {
  return timed_kokkos([from = view_of(p.from), to = view_of(p.to)] {
    Kokkos::parallel_scan(Indices(0, from.size() / block_values), [=](i64 block, i32& total, bool is_final) {
      const i64 first = block * block_values;
      i32 own = total;  // in a register, which Kokkos' reference is not
      if (!is_final) own += sum_of(from.data(), first, first + block_values);
      for (i64 i = first; is_final && i < first + block_values; ++i) to(i) = own += from(i);
      total = own;
    });
  });
}

Timed kokkos_selection(const SelectProblem& p) {
  return timed_kokkos(
      [chooser = Chooser(p), blocks = p.from.size() / block_values, found = view_of(p.found)] {
        const auto choose = [=](i64 block, i64& place, bool is_final) {
          const i64 first = block * block_values;
          if (is_final) chooser.write(first, first + block_values, place);
          place += chooser.count(first, first + block_values);
        };
        Kokkos::parallel_scan(Indices(0, blocks), choose, found(0));
      });
}

/// Calls `gather(first, last, access)` for each block, and adds what it gives a ScatterView to `totals`.
template <class T, class Gather>
void scatter_into(HostView<T> totals, i64 rows, const Gather& gather) {
  auto scatter = Kokkos::Experimental::create_scatter_view(totals);
  Kokkos::parallel_for(Indices(0, rows / block_values), [=](i64 block) {
    gather(block * block_values, (block + 1) * block_values, scatter.access());
  });
  Kokkos::Experimental::contribute(totals, scatter);
}

Timed kokkos_histogram(const HistogramProblem& p) {
  const Buffer<u32> spare(p.counts.device(), p.counts.size() + 1);
  return timed_kokkos([&p, spare, values = view_of(p.values), counts = view_of(spare)] {
    spare.fill(0);
    scatter_into(counts, p.values.size(), [=](i64 first, i64 last, const auto& access) {
      each_bin(values.data(), first, last, counts.size() - 1, [&](int bin) { access(bin) += 1; });
    });
    std::copy_n(counts.data(), p.counts.size(), native_pointer(p.counts));
  });
}

Timed kokkos_keyed_sums(const KeyedProblem& p) {
  return timed_kokkos([keys = view_of(p.keys), values = view_of(p.values), sums = view_of(p.sums)] {
    scatter_into(sums, keys.size(), [=](i64 first, i64 last, const auto& access) {
#pragma GCC unroll 4
      for (i64 i = first; i < last; ++i) access(keys(i)) += values(i);
    });
  });
}

[[maybe_unused]] const bool kokkos_added = [] {
  const std::string device = std::string_view(Space::name()) == "Serial" ? "serial" : "cpu";
  enter(triads<float>(), device, "Kokkos", kokkos_triad<float>);
  enter(triads<double>(), device, "Kokkos", kokkos_triad<double>);
  enter(plain_sums<float>(), device, "Kokkos", kokkos_sum<float>);
  enter(plain_sums<double>(), device, "Kokkos", kokkos_sum<double>);
  enter(scans(), device, "Kokkos", kokkos_scan);
  enter(selections(), device, "Kokkos", kokkos_selection);
  enter(histograms(), device, "Kokkos", kokkos_histogram);
  enter(keyed_sums(), device, "Kokkos", kokkos_keyed_sums);
  return true;
}();

}  // namespace
}  // namespace sennit::bench
