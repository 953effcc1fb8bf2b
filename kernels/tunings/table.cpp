// The GPU figures were tuned on an H100 or H200, and the CPU figures on AVX2 and AVX-512 cores. The struct
// that reads an entry says what each setting means.
//
// What `sennit tune` finds is stored under the entry's name and the names of its settings that have choices.
// To change either is to forget what users have found.

#include <fmt/core.h>

#include <algorithm>

#include "planes/query/query_kernels.hpp"
#include "sennit/kernels/radix.hpp"
#include "sennit/kernels/tiling.hpp"
#include "sennit/kernels/tunings.hpp"
#include "sums/tuning.hpp"

namespace sennit::tunings {
namespace {

using enum DeviceClass;

int values_in(int bytes, int value_bytes) { return std::max(bytes / value_bytes, 1); }
int at_most(int items, const Traits& traits) { return std::min(items, traits.max_group_size); }

template <class Algorithm>
int number_of(Algorithm algorithm) {
  return static_cast<int>(algorithm);
}

// Reduce, scan and select, for `Tiling`.

/// Not 1024: the rows of a per-item array would then lie 4 KiB apart, and evict each other from the cache.
constexpr int cpu_tile_items = 1008;

Setting gpu_items(int items, const Traits& traits) {
  return {"items", at_most(items, traits), {128, 256, 512, 1024}};
}
Setting cpu_items(int items, const Traits& traits) {
  return {"items", at_most(items, traits), {16, 64, 256, 1008}};
}
Setting rows(int count) { return {"rows", count, {1, 2, 4, 8, 16}}; }
Setting run(int length) { return {"run", length, {1, 2, 4, 8, 16, 32}}; }

/// A GPU's selection with up to `max_rows` rows, if each value takes `shared_per_value` bytes.
Row select_within(const Traits& traits, int value_bytes, int max_rows, int shared_per_value) {
  constexpr i64 most_shared = 56 << 10;  // so that four groups fit a compute unit
  constexpr i64 for_collectives = 4 << 10;
  const Setting items = gpu_items(256, traits);
  const int length = values_in(32, value_bytes);
  const i64 row_bytes =
      items.value * (length * shared_per_value + 4);  // a scan without subgroups takes 4 a run
  const i64 fitting = (std::min(traits.shared_bytes, most_shared) - for_collectives) / row_bytes;
  return {gpu, {items, rows(static_cast<int>(std::min<i64>(fitting, max_rows))), run(length)}};
}

// Sums and histograms, for `sums::Tuning`.

Setting chunks(int count) { return {"chunks", count, {1, 2, 4, 8, 16}}; }

/// A few groups for each thread even out the load; one thread has nothing to even out.
Row one_group() { return {one_core, {{"groups_per_unit", 1}}}; }

std::vector<Row> keyed_rows(const Traits& traits) {
  constexpr i64 bookkeeping_bytes = 2 << 10;
  const auto shared = [&](i64 most) {
    return static_cast<int>(std::min(traits.shared_bytes - bookkeeping_bytes, most));
  };
  // One large group a multiprocessor, which leaves the first-level cache enough for the loads in flight.
  return {{gpu,
           {{"items", at_most(1024, traits), {256, 512, 1024}},
            {"resident_groups", 1},
            {"chunk_bytes", 16},
            chunks(4),
            {"groups_per_unit", 1, {1, 2, 4}},
            {"min_group_rows", 1 << 14},
            {"shared_bytes", shared(192 << 10)},
            {"max_copies", 128},
            {"cache_copies", 8},
            {"cache_places", shared(192 << 10) / 24},
            {"max_slices", 7},
            {"queued_rows", traits.shared_bytes >= 192 << 10 ? 4 : 0},
            {"max_passes", 4},
            {"cached_bytes", static_cast<int>(std::min<i64>(traits.cache_bytes / 2, INT32_MAX))}}},
          {cpu,
           {{"items", 1},
            chunks(4),
            {"groups_per_unit", 4, {1, 4, 16}},
            {"min_group_rows", 1 << 14},
            {"shared_bytes", shared(512 << 10)},
            {"cache_places", 2048},
            {"whole_copies", traits.compute_units}}},
          one_group()};
}

}  // namespace

Entry reduce(const Traits& traits, int value_bytes) {
  return {fmt::format("reduce/{}", value_bytes),
          traits,
          {{gpu,
            {gpu_items(256, traits),
             rows(2),
             run(values_in(16, value_bytes)),
             {"max_groups", 32 * traits.compute_units}}},
           {cpu,
            {cpu_items(values_in(4 * traits.vector_bytes, value_bytes), traits),
             rows(4),
             run(1),
             {"max_groups", 256}}}}};
}

Entry scan(const Traits& traits, int value_bytes) {
  // Without subgroups, each run's total passes through shared memory.
  const int fitting = values_in(static_cast<int>(traits.shared_bytes / 2), value_bytes);
  const bool is_wide = value_bytes > 16;
  return {fmt::format("scan/{}", value_bytes),
          traits,
          {{gpu,
            {gpu_items(std::min(256, fitting), traits), rows(is_wide ? 1 : 8),
             run(std::min(values_in(16, value_bytes), 4))}},
           {gpu_without_subgroups, {rows(is_wide ? 1 : 2)}},
           {cpu,
            {cpu_items(std::min(cpu_tile_items, fitting), traits), rows(1),
             run(std::min(values_in(64, value_bytes), 16))}},
           // A thread that waits for no other takes small tiles, so that its reading and writing overlap.
           {one_core, {cpu_items(std::min(16, fitting), traits)}}}};
}

Entry select(const Traits& traits, int value_bytes) {
  const bool has_room = traits.shared_bytes >= 128 << 10;  // OpenCL on a CPU may have only 32 KiB
  // The usual tile needs a limit on registers.
  const bool is_unlimited = value_bytes == 4 && traits.subgroup_width >= 32 && !traits.has_register_limit;
  return {fmt::format("select/{}", value_bytes),
          traits,
          {is_unlimited ? Row{gpu, {gpu_items(128, traits), rows(4), run(16)}}
                        : select_within(traits, value_bytes, 8, sizeof(u16)),
           {cpu,
            {cpu_items(has_room ? cpu_tile_items : cpu_tile_items / 3, traits),
             rows(1),
             run(32),
             {"listing", number_of(Listing::in_order)}}}}};
}

Entry staged_select(const Traits& traits, int value_bytes) {
  // On a CPU the tile is still in the core's cache.
  Row row = select_within(traits, value_bytes, 4, value_bytes + static_cast<int>(sizeof(u16)));
  const auto is_empty = [](const Setting& setting) { return setting.value <= 0; };
  if (std::any_of(row.settings.begin(), row.settings.end(), is_empty)) row.settings.clear();
  return {fmt::format("staged select/{}", value_bytes), traits, {row}};
}

// Sorts, for `radix::Layout`.

Entry sort(const Traits& traits, int key_bytes, int value_bytes) {
  using detail::radix::Ranking;
  using detail::radix::run_width;
  // Beside its tile, a group has 1 KiB of counters for each run, two tables of places, and the collectives'.
  const bool takes_turns = value_bytes == key_bytes;
  const int row_bytes = key_bytes + (takes_turns ? 0 : value_bytes) + 4;
  const bool has_room = traits.shared_bytes >= 96 << 10;
  const int items = at_most(has_room ? 512 : 256, traits) / run_width * run_width;
  const i64 room = std::min<i64>(traits.shared_bytes, 124 << 10) - items / run_width * 1024 - (8 << 10);
  const i64 fitting = std::min<i64>(room / std::max(items * row_bytes, 1), key_bytes > 4 ? 12 : 20);
  return {
      fmt::format("sort/{}/{}", key_bytes, value_bytes),
      traits,
      {{gpu,
        {{"ranking", number_of(items > 0 && fitting > 0 ? Ranking::by_atomics : Ranking::in_order)},
         // A chain needs groups to go on while others wait. No trait says so, but only NVIDIA's large GPUs,
         // which do, have this much room beside subgroups of 32.
         {"is_chained", traits.shared_bytes >= 160 << 10 && traits.subgroup_width == 32 &&
                            traits.has_64_bit_atomics && items > 0 && fitting > 0},
         {"takes_turns", takes_turns},
         {"items", std::max(items, 1), {256, 384, 512}},
         {"rows", static_cast<int>(std::max<i64>(fitting, 1)), {8, 12, 16, 20, 24}},
         {"resident_groups", 2, {2, 3, 4}},
         {"groups_per_unit", 24, {6, 12, 24, 48}}}},
       {cpu, {{"digit_bits", key_bytes < 4 ? 8 : 11, {8, 11}}, {"rows", 1 << 14}, {"groups_per_unit", 1}}}}};
}

Entry sums_by_key(const Traits& traits) { return {"sums by key", traits, keyed_rows(traits)}; }

Entry histogram(const Traits& traits, int real_bytes) {
  std::vector<Row> table = keyed_rows(traits);
  table.push_back({cpu,
                   {{"binning", number_of(sums::Binning::in_blocks)},
                    {"multiplies", traits.vector_bytes >= 32 ? 1 : 0},
                    {"chunks", 128, {32, 64, 128, 256}},
                    {"prefetch_rows", 1024, {0, 256, 1024}}}});
  return {fmt::format("histogram/{}", real_bytes), traits, table};
}

Entry exact_sum(const Traits& traits) {
  // Items come in pairs, for the parts of complex numbers.
  return {"exact sum",
          traits,
          {{gpu,
            {{"items", at_most(512, traits), {128, 256, 512}},
             {"resident_groups", 2},
             {"chunk_bytes", 16},
             chunks(4),
             {"groups_per_unit", 8, {2, 4, 8, 16}},
             {"min_group_rows", 1 << 14},
             {"shared_bytes", 9 << 10},
             {"max_copies", 32}}},
           {cpu,
            {{"items", std::max(traits.vector_bytes / 8, 2), {2, 4, 8, 16}},
             chunks(8),
             {"groups_per_unit", 4, {1, 4, 16}},
             {"min_group_rows", 1 << 15},
             {"shared_bytes", 1 << 10}}},
           one_group()}};
}

// Packed columns, for `planes::ScanTuning`.

Entry packed_query(const Traits& traits, bool is_simple) {
  const int as_met = number_of(planes::Refining::as_met);
  const int afterwards = number_of(planes::Refining::afterwards);
  // A large predicate needs its registers for verdicts, and should compile quickly.
  std::vector<Row> table{{gpu,
                          {{"tiles_per_round", 4, {2, 4, 8}},
                           {"words_per_item", 1},
                           {"adjacent_words", 1},
                           {"rounds", 4, {2, 4, 8}},
                           {"planes_per_step", 2},
                           {"refining", as_met},
                           {"share_bounds", 1},
                           {"resident_items", 1024}}},
                         // A tile is one vector of items, which share the work on its addresses and masks.
                         {cpu,
                          {{"tiles_per_round", 1},
                           {"words_per_item", 1},
                           {"adjacent_words", 0},
                           {"rounds", 128, {32, 128}},
                           {"planes_per_step", 1},
                           {"refining", afterwards, {as_met, afterwards}},
                           {"share_bounds", 0},
                           {"resident_items", 0}}}};
  if (!is_simple) return {"packed query/large", traits, table};
  table.push_back({gpu,
                   {{"tiles_per_round", 16, {8, 16, 32}},
                    {"words_per_item", 4, {2, 4}},
                    {"rounds", 8, {4, 8, 16}},
                    {"planes_per_step", 4, {2, 4}}}});
  table.push_back(
      {cpu,
       {{"words_per_item", std::clamp(4 * planes::tile_words / traits.vector_bytes, 1, 4), {1, 2, 4}},
        {"planes_per_step", 2, {1, 2, 4}}}});
  return {"packed query/simple", traits, table};
}

// Matrix products, for `detail::matrices::Blocking`.

Entry matmul(const Traits& traits, std::string_view factor, int factor_bytes, std::string_view size) {
  struct Tiles {
    int rows, columns, items, resident_groups;
  };
  using Sizes = std::array<Tiles, matmul_sizes.size()>;
  constexpr Sizes for_tensor_cores{
      {{128, 256, 256, 1}, {128, 128, 256, 2}, {64, 64, 128, 3}, {128, 16, 128, 3}, {64, 128, 128, 2}}};
  constexpr Sizes for_floats{
      {{128, 128, 256, 2}, {64, 128, 128, 3}, {64, 64, 128, 4}, {128, 16, 128, 4}, {16, 128, 64, 4}}};
  constexpr Sizes for_doubles{
      {{128, 64, 128, 2}, {64, 64, 128, 3}, {32, 32, 64, 6}, {64, 16, 128, 4}, {16, 64, 32, 6}}};
  constexpr Sizes for_cores{{{256, 256}, {128, 128}, {64, 64}, {192, 16}, {6, 256}}};

  const bool is_gpu = traits.kind == Traits::Kind::gpu;
  const bool is_large = size == matmul_sizes[0];
  const Sizes& sizes = !is_gpu              ? for_cores
                       : factor == "double" ? for_doubles
                       : factor == "float"  ? for_floats
                                            : for_tensor_cores;
  // The largest tiles for tensor cores need all of Hopper's shared memory.
  const bool steps_down = is_large && &sizes == &for_tensor_cores && traits.shared_bytes < 200 << 10;
  const Tiles tiles =
      sizes[std::ranges::find(matmul_sizes, size) - matmul_sizes.begin() + (steps_down ? 1 : 0)];
  const int gpu_line_bytes = traits.shared_bytes < 96 << 10                                       ? 64
                             : is_large && factor == "double" && traits.shared_bytes >= 200 << 10 ? 256
                                                                                                  : 128;
  const int depth = is_gpu ? gpu_line_bytes / factor_bytes : factor_bytes == 1 ? 256 : 512 / factor_bytes;
  const auto searched = [&](std::string name, int value) {
    return Setting{std::move(name), value,
                   is_large ? std::vector{value / 2, value, 2 * value} : std::vector<int>()};
  };
  const int gpu_terms = factor == "float" || factor == "double" ? 128 : factor == "tf32" ? 1024 : 4096;
  const Row shape{
      is_gpu ? gpu : cpu,
      {searched("rows", tiles.rows), searched("columns", tiles.columns), searched("depth", depth)}};
  return {fmt::format("matmul/{}/{}", factor, size),
          traits,
          {shape,
           {gpu,
            {searched("items", at_most(tiles.items, traits)),
             {"resident_groups", tiles.resident_groups, is_large ? std::vector{1, 2, 3} : std::vector<int>()},
             {"terms_a_cycle", gpu_terms},
             {"bytes_a_cycle", 80},
             // Plain arithmetic reads the factors across their depth; tensor cores read all but 16-bit floats
             // along it.
             {"wants_lines_in_depth", factor == "float" ? 0 : 1},
             {"uses_for_copy", factor == "float"                    ? 2048
                               : factor == "i8" || factor == "tf32" ? 256
                                                                    : 0}}},
           {cpu,
            {{"items", 1},
             {"terms_a_cycle", 2 * traits.vector_bytes / std::max(factor_bytes, 4)},
             {"bytes_a_cycle", 8}}}}};
}

// Wave steps, for `waves::Tuning`. The solids of absorbing layers have a kind of their own, "layer".

Entry wave(const Traits& traits, std::string_view kind, int order, int real_bytes) {
  const int lanes = values_in(traits.vector_bytes, real_bytes);
  const int usual_groups = kind == "layer" ? 4 : kind == "acoustic layer" ? 8 : 0;
  return {fmt::format("{} wave/{}/{}", kind, order, real_bytes),
          traits,
          {// As many elements as fill four subgroups.
           {gpu,
            {{"items", 128, {64, 128, 192, 256}},
             {"resident_groups", order == 4 && real_bytes == 4 ? usual_groups : 0, {0, 4, 6}},
             {"elements_adjacent", kind != "attenuating" ? 1 : 0, {0, 1}},
             {"rods", 1},
             {"rod_sums", kind == "elastic" ? 1 : 0},
             {"prefetch_increments", kind == "elastic" ? 1 : 0},
             // A fluid's point is so small that one for each item leaves the memory idle.
             {"finish_run", kind.starts_with("acoustic") ? 4 : 1},
             {"sweep_run", kind == "acoustic" || kind == "elastic" ? 2 : 1},
             {"fast_math", kind != "attenuating" ? 1 : 0}}},
           // One element to a vector lane, and chunks that stay in a core's own cache.
           {cpu,
            {{"elements", lanes, {std::max(lanes / 2, 1), lanes, 2 * lanes}},
             {"chunk_elements", 256, {64, 128, 256, 512}},
             {"prefetch", 1, {0, 1}}}}}};
}

}  // namespace sennit::tunings
