#include "sennit/kernels/matmul_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sennit/error.hpp"

namespace sennit::detail::matrices {
namespace {

i64 pieces_of(i64 count, i64 piece) { return (count + piece - 1) / piece; }

Sizes exchanged(const Sizes& sizes) { return {sizes[0], sizes[2], sizes[1]}; }

/// A blocking, and what a compute unit does with it in one cycle.
struct Choice {
  Blocking blocking;
  double terms;
  double bytes;
  /// How often each element of a factor must be used, for a copy into the best layout to pay; 0 if it never
  /// does.
  int uses_for_copy;
  bool wants_lines_in_depth;
};

Choice read_choice(const Traits& traits, const Factor& factor, std::string_view size) {
  const Tuning settings = tunings::matmul(traits, factor.name, factor.bytes, size).in_force();
  Choice choice{};
  tunings::read(settings, "rows", choice.blocking.rows);
  tunings::read(settings, "columns", choice.blocking.columns);
  tunings::read(settings, "depth", choice.blocking.depth);
  tunings::read(settings, "items", choice.blocking.items);
  tunings::read(settings, "resident_groups", choice.blocking.resident_groups);
  tunings::read(settings, "terms_a_cycle", choice.terms);
  tunings::read(settings, "bytes_a_cycle", choice.bytes);
  tunings::read(settings, "uses_for_copy", choice.uses_for_copy);
  tunings::read(settings, "wants_lines_in_depth", choice.wants_lines_in_depth);
  return choice;
}

/// A CPU has its sums in shared memory, too.
bool fits(const Traits& traits, const Blocking& blocking, const Factor& factor) {
  const i64 sums =
      traits.kind == Traits::Kind::cpu ? i64{blocking.rows} * blocking.columns * factor.result_bytes : 0;
  return sums + i64{blocking.rows + blocking.columns} * blocking.depth * factor.bytes <= traits.shared_bytes;
}

/// A rough count of cycles, good only for comparing plans.
double estimate(const Traits& traits, const Choice& choice, const Plan& plan, const Factor& factor,
                const Sizes& result) {
  constexpr double launch_cycles = 5000;
  constexpr double bytes_a_partial_sum = 32;
  const Blocking& blocking = plan.blocking;
  const double term = blocking.rows * blocking.columns / choice.terms +
                      (blocking.rows + blocking.columns) * factor.bytes / choice.bytes;
  // A unit with fewer groups than it has room for waits part of the time.
  const i64 groups = pieces_of(blocking.tiles(result) * plan.parts, traits.compute_units);
  const double load =
      std::max(static_cast<double>(groups), static_cast<double>(groups + blocking.resident_groups) / 2);
  const double sums =
      static_cast<double>(result[0] * result[1] * result[2]) * static_cast<double>(plan.parts);
  // The start and the end of a tile cost some rounds, and more where no other group works meanwhile.
  const int idle_rounds = blocking.resident_groups == 1 ? 4 : 2;
  return load * term * static_cast<double>(plan.span + idle_rounds * blocking.depth) +
         (plan.parts > 1 ? launch_cycles + sums * bytes_a_partial_sum / choice.bytes / traits.compute_units
                         : 0);
}

}  // namespace

Blocking largest_blocking(const Traits& traits, const Factor& factor) {
  return read_choice(traits, factor, tunings::matmul_sizes[0]).blocking;
}

Plan plan_product(const Device& device, const Factor& factor, const Sizes& result, i64 depth) {
  const Traits& traits = device.traits();
  const std::vector<Choice>& choices = tunings::cached(device, std::string(factor.name), [&] {
    std::vector<Choice> all;
    all.reserve(tunings::matmul_sizes.size());
    for (const std::string_view size : tunings::matmul_sizes)
      all.push_back(read_choice(traits, factor, size));
    return all;
  });
  Plan best{};
  double least = std::numeric_limits<double>::infinity();
  for (const Choice& choice : choices) {
    if (!fits(traits, choice.blocking, factor) && choice.blocking.rows * choice.blocking.columns > 64 * 64)
      continue;
    const i64 steps = std::max<i64>(pieces_of(depth, choice.blocking.depth), 1);
    const i64 room = i64{traits.compute_units} * std::max(choice.blocking.resident_groups, 1) /
                     choice.blocking.tiles(result);
    for (const i64 wanted : {i64{1}, room / 2, room}) {
      const i64 steps_each = pieces_of(steps, std::max<i64>(wanted, 1));
      const Plan plan{choice.blocking, pieces_of(steps, steps_each), steps_each * choice.blocking.depth};
      const double cycles = estimate(traits, choice, plan, factor, result);
      if (cycles < least) std::tie(best, least) = std::pair(plan, cycles);
    }
  }
  constexpr double fewest_terms_for_copy = 1e9;
  const Choice& usual = choices.front();
  if (usual.uses_for_copy == 0 ||
      static_cast<double>(result[0] * result[1] * result[2]) * static_cast<double>(depth) <
          fewest_terms_for_copy)
    return best;
  if (result[2] >= usual.uses_for_copy) best.transposes_left = !usual.wants_lines_in_depth;
  if (result[1] >= usual.uses_for_copy) best.transposes_right = usual.wants_lines_in_depth;
  return best;
}

void check_product(const Sizes& left, const Sizes& right, const Sizes& result, const Sizes& result_strides) {
  if (left[2] != right[1] || result != Sizes{left[0], left[1], right[2]} || right[0] != left[0]) {
    const auto words = [&](const Sizes& sizes) {
      return fmt::format(
          "{}", fmt::join(std::span(sizes).subspan(left[0] == 1 && right[0] == 1 && result[0] == 1 ? 1 : 0),
                          " x "));
    };
    throw Error(fmt::format(
        "matmul: a is {}, b is {} and c is {}; they must be m x k, k x n and m x n, in batches of one size. "
        "For one matrix in all of a batch, give it the stride 0",
        words(left), words(right), words(result)));
  }
  if (std::ranges::count(result, 0) > 0) return;
  std::array order{0, 1, 2};
  std::ranges::sort(order, {}, [&](int d) { return result_strides[d]; });
  i64 reach = 0;
  for (const int d : order) {
    if (result[d] > 1 && result_strides[d] <= reach)
      throw Error(
          "matmul: the rows, columns or batches of c overlap or interleave; each stride must pass all that "
          "the smaller ones reach");
    reach += (result[d] - 1) * result_strides[d];
  }
}

Arrangement arrange(const Sizes& extents, const Sizes& strides) {
  Arrangement way{extents, strides, false};
  if (strides[2] != 1 && (strides[1] == 1 || strides[1] < strides[2]))
    way = {exchanged(extents), exchanged(strides), true};
  for (int d = 0; d < 3; ++d) {
    if (way.extents[d] <= 1) way.strides[d] = d == 2 ? 1 : 0;
  }
  return way;
}

std::optional<Arrangement> copy_for(const Traits& traits, const Arrangement& given,
                                    std::optional<bool> is_transposed, i64 offset_bytes, int element_bytes) {
  constexpr int cache_line = 128;
  const bool turns = is_transposed.value_or(given.is_transposed) != given.is_transposed;
  const bool is_aligned = ((given.strides[0] | given.strides[1]) * element_bytes | offset_bytes) % 16 == 0;
  if (!turns && given.strides[2] == 1 && (is_aligned || traits.kind == Traits::Kind::cpu))
    return std::nullopt;
  const Sizes extents = turns ? exchanged(given.extents) : given.extents;
  const i64 unit = (extents[2] * element_bytes > 4 * cache_line ? cache_line : 16) / element_bytes;
  const i64 pitch = pieces_of(extents[2], unit) * unit;
  return Arrangement{
      extents, {given.strides[0] == 0 ? 0 : extents[1] * pitch, pitch, 1}, turns != given.is_transposed};
}

Blocking copy_blocking(const Traits& traits, int element_bytes) {
  return {element_bytes == 8 ? 32 : 64, 64, 0,
          traits.kind == Traits::Kind::gpu ? std::min(traits.max_group_size, 256) : 1};
}

std::array<Val<i64>, 3> corner_of(const Val<i64>& group, const Blocking& blocking, const Val<i64>& rows,
                                  const Val<i64>& columns) {
  const int band = std::max(2048 / blocking.rows, 1);
  // A launch has fewer than 2^31 groups.
  const Val<u32> down = cast<u32>((rows + (blocking.rows - 1)) / blocking.rows);
  const Val<u32> across = cast<u32>((columns + (blocking.columns - 1)) / blocking.columns);
  const Val<u32> batch = cast<u32>(group) / (down * across);
  const Val<u32> tile = cast<u32>(group) % (down * across);
  const Val<u32> top = tile / across / band * band;
  const Val<u32> height = min(down - top, band);
  const Val<u32> within = tile - top * across;
  return {batch, Val<i64>(top + within % height) * blocking.rows,
          Val<i64>(within / height) * blocking.columns};
}

}  // namespace sennit::detail::matrices
