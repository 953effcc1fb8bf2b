#include "table/sort_texts.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "table/blocks.hpp"

// A sample sort. Texts are dealt into piles that fit a core's cache, and threads take a pile each.
namespace sennit::app {
namespace {

/// Sorted and distinct texts, with about as many others between each two.
std::vector<std::string_view> choose_marks(const Dictionary& texts) {
  constexpr std::size_t pile = 1 << 12, samples_a_pile = 8;
  std::vector<std::string_view> sample, marks;
  for (std::size_t code = 0; code < texts.size(); code += pile / samples_a_pile + 1)
    sample.push_back(texts[code]);
  std::ranges::sort(sample);
  for (std::size_t i = samples_a_pile; i < sample.size(); i += samples_a_pile)
    if (marks.empty() || marks.back() != sample[i]) marks.push_back(sample[i]);
  return marks;
}

/// Up to seven bytes, and in the lowest byte how many there are; 8 if more follow. Heads are in the order of
/// their texts, and equal only for equal texts or if more follow.
std::uint64_t head_of(std::string_view text) {
  std::uint64_t head = 0;
  if (text.size() >= sizeof head) {
    std::memcpy(&head, text.data(), sizeof head);
  } else {
    for (std::size_t i = 0; i < text.size(); ++i) head |= std::uint64_t{std::uint8_t(text[i])} << 8 * i;
  }
  return (__builtin_bswap64(head) & ~std::uint64_t{0xff}) | std::min(text.size(), sizeof head);
}

constexpr std::size_t head_bytes = 7;

/// A binary search with no branch to mispredict.
std::size_t count_below(std::span<const std::uint64_t> sorted, std::uint64_t limit) {
  std::size_t count = 0;
  for (std::size_t left = sorted.size(); left > 0; left /= 2)
    count += std::size_t(sorted[count + left / 2] < limit) * (left - left / 2);
  return count;
}

/// The pile of each text, which is its `rank_among` the marks. Heads decide most.
std::vector<std::int32_t> choose_piles(const Dictionary& texts, std::span<const std::string_view> marks) {
  std::vector<std::uint64_t> heads(marks.size());
  std::ranges::transform(marks, heads.begin(), head_of);
  std::vector<std::int32_t> piles(texts.size());
  in_blocks(texts.size(), [&](std::size_t code) {
    const std::uint64_t head = head_of(texts[code]);
    const std::size_t below = count_below(heads, head), end = count_below(heads, head + 1);
    piles[code] = std::int32_t(2 * below + rank_among(marks.subspan(below, end - below), texts[code]));
  });
  return piles;
}

struct PiledText {
  std::uint64_t head;
  std::string_view text;
  std::int32_t code;
};

/// Sorts by heads, then each run of equal heads by the bytes that follow, and so on.
void sort_by_heads(std::span<PiledText> pile) {
  std::vector<std::pair<std::span<PiledText>, std::size_t>> waiting{{pile, 0}};
  while (!waiting.empty()) {
    const auto [run, skipped] = waiting.back();
    waiting.pop_back();
    for (PiledText& entry : run) entry.head = head_of(entry.text.substr(skipped));
    if (!std::ranges::is_sorted(run, {}, &PiledText::head)) std::ranges::sort(run, {}, &PiledText::head);
    for (std::size_t first = 0, end = 0; first < run.size(); first = end) {
      while (end < run.size() && run[end].head == run[first].head) ++end;
      if (end - first > 1 && (run[first].head & 0xff) > head_bytes)
        waiting.emplace_back(run.subspan(first, end - first), skipped + head_bytes);
    }
  }
}

/// Returns the distinct texts of a pile in order, and notes each one's place among them.
Dictionary sort_pile(const Dictionary& texts, std::span<const std::int32_t> codes,
                     std::span<std::int32_t> places) {
  std::vector<PiledText> pile(codes.size());
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < codes.size(); ++i) {
    __builtin_prefetch(&texts.offsets[codes[std::min(i + 16, codes.size() - 1)]]);
    pile[i] = {0, texts[codes[i]], codes[i]};
    __builtin_prefetch(pile[i].text.data());
    bytes += pile[i].text.size();
  }
  sort_by_heads(pile);
  Dictionary sorted;
  sorted.bytes.reserve(bytes);
  sorted.offsets.reserve(pile.size() + 1);
  std::int32_t last = -1;
  for (const PiledText& entry : pile) {
    if (last < 0 || sorted[last] != entry.text) last = sorted.add(entry.text);
    places[entry.code] = last;
  }
  return sorted;
}

}  // namespace

std::vector<std::int32_t> sort_texts(const Dictionary& texts, Dictionary& sorted) {
  const std::vector<std::string_view> marks = choose_marks(texts);
  const std::vector<std::int32_t> pile_of = choose_piles(texts, marks);
  std::vector<std::int32_t> new_codes(texts.size());
  std::vector<std::vector<std::int32_t>> piles(2 * marks.size() + 1);
  for (std::size_t code = 0; code < texts.size(); ++code) piles[pile_of[code]].push_back(std::int32_t(code));

  std::vector<Dictionary> runs(piles.size());
  parallel_for(piles.size(),
               [&](std::size_t pile) { runs[pile] = sort_pile(texts, piles[pile], new_codes); });
  std::vector<std::int32_t> first_codes;
  std::size_t bytes = 0;
  for (const Dictionary& run : runs) bytes += run.bytes.size();
  sorted.bytes.reserve(bytes);
  sorted.offsets.reserve(texts.size() + 1);
  for (Dictionary& run : runs) {
    first_codes.push_back(std::int32_t(sorted.size()));
    sorted.append(std::exchange(run, {}));
  }
  in_blocks(texts.size(), [&](std::size_t code) { new_codes[code] += first_codes[pile_of[code]]; });
  return new_codes;
}

}  // namespace sennit::app
