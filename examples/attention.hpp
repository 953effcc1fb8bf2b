#pragma once

// Attention, softmax(q k' / sqrt(width)) v, in one kernel that never stores the scores. It follows Dao,
// "FlashAttention-2", 2023: each group walks along the keys with a block of queries, and keeps for each query
// the highest score so far, and sums that are scaled by it.

#include <cmath>
#include <numbers>
#include <sennit/sennit.hpp>
#include <sennit/tile.hpp>

namespace examples {

using namespace sennit;

struct AttentionBlocks {
  int queries;
  int keys;
  GroupSize group;

  static AttentionBlocks for_device(const Traits& traits, int width) {
    if (traits.kind == Traits::Kind::cpu) return {96, traits.shared_bytes < 512 << 10 ? 32 : 128, {1}};
    if (traits.shared_bytes < 96 << 10) return {64, 16, {128}};
    return {128, width <= 64 ? 128 : 64, {256, width <= 128 ? 2 : 1}};
  }
  i64 groups(i64 heads, i64 tokens) const { return heads * ((tokens + queries - 1) / queries); }
};

/// Its views are indexed by head, token and feature. There must be at least one key.
inline auto make_attention(AttentionBlocks blocks, int width) {
  // With scores in units of log 2, each weight takes one fma and one exp2.
  const auto scale = static_cast<float>(std::numbers::log2e / std::sqrt(width));
  const auto body = [=](Group g, InView<half, 3> q, InView<half, 3> k, InView<half, 3> v,
                        OutView<half, 3> out) {
    const Val<i64> blocks_a_head = (q.extent(1) + blocks.queries - 1) / blocks.queries;
    const Val<i64> head = g.id() / blocks_a_head;
    const Val<i64> first_query = g.id() % blocks_a_head * blocks.queries;
    const Tile<half> queries({blocks.queries, width}, q, {head, first_query, 0});

    Tile<float> sums({blocks.queries, width});
    Tile<float> total_weights({blocks.queries, 1});
    Tile<float> peaks({blocks.queries, 1}, -INFINITY);
    loop(0, k.extent(1), blocks.keys, [&](Val<i64> first_key) {
      const Tile<half> keys({blocks.keys, width}, k, {head, first_key, 0});
      const Tile<half> values({blocks.keys, width}, v, {head, first_key, 0});
      Tile<float> scores = product(queries, transposed(keys));
      const Val<i32> keys_left = cast<i32>(min(k.extent(1) - first_key, blocks.keys));
      when(keys_left < blocks.keys, [&] {
        scores = scores.map_at(
            [&](Val<i32>, Val<i32> key, Val<float> s) { return select(key < keys_left, s, -INFINITY); });
      });

      const Tile<float> new_peaks =
          peaks.map([&](auto old, auto s) { return max(old, s * scale); }, scores.reduce_rows(Maximum{}));
      const Tile<float> fading = peaks.map([](auto old, auto now) { return exp2(old - now); }, new_peaks);
      const Tile<float> weights =
          scores.map([&](auto s, auto peak) { return exp2(fma(s, scale, -peak)); }, new_peaks);
      peaks = new_peaks;
      total_weights = total_weights * fading + weights.reduce_rows();
      sums *= fading;
      sums.add_product(cast<half>(weights), values);
    });
    cast<half>(sums * (1 / total_weights)).store(out, {head, first_query, 0});
  };
  return kernel("attention", blocks.group, body, {.labels = {"q", "k", "v", "out"}, .fast_math = true});
}

}  // namespace examples
