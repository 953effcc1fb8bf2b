#include "table/sort_texts.hpp"

#include <algorithm>
#include <utility>

#include "table/blocks.hpp"

// A sample sort. Texts are dealt into piles that fit a core's cache, and threads take a pile each.
namespace sennit::app {
namespace {

/// Sorted and distinct texts, with about as many others between each two.
std::vector<std::string_view> choose_marks(const Dictionary& texts) {
  constexpr std::size_t pile = 1 << 14, samples_a_pile = 8;
  std::vector<std::string_view> sample, marks;
  for (std::size_t code = 0; code < texts.size(); code += pile / samples_a_pile + 1)
    sample.push_back(texts[code]);
  std::ranges::sort(sample);
  for (std::size_t i = samples_a_pile; i < sample.size(); i += samples_a_pile)
    if (marks.empty() || marks.back() != sample[i]) marks.push_back(sample[i]);
  return marks;
}

/// How many bytes all these texts start with.
std::size_t common_length(const Dictionary& texts, std::span<const std::int32_t> codes) {
  std::string_view common = codes.empty() ? "" : texts[codes[0]];
  for (const std::int32_t code : codes)
    common = {common.begin(), std::ranges::mismatch(common, texts[code]).in1};
  return common.size();
}

/// The first eight bytes, as a number that never falls from one text to a greater one.
std::uint64_t head_of(std::string_view text) {
  std::uint64_t head = 0;
  std::copy_n(text.data(), std::min(text.size(), sizeof head), reinterpret_cast<char*>(&head));
  return __builtin_bswap64(head);
}

/// Returns the distinct texts of a pile in order, and notes each one's place among them.
Dictionary sort_pile(const Dictionary& texts, std::span<const std::int32_t> pile,
                     std::span<std::int32_t> places) {
  struct Entry {
    std::uint64_t head;
    std::string_view text;
    std::int32_t code;
  };
  std::vector<Entry> entries;
  entries.reserve(pile.size());
  const std::size_t skipped = common_length(texts, pile);
  for (const std::int32_t code : pile)
    entries.push_back({head_of(texts[code].substr(skipped)), texts[code], code});
  std::ranges::sort(entries, [](const Entry& a, const Entry& b) {
    return a.head != b.head ? a.head < b.head : a.text < b.text;
  });
  Dictionary sorted;
  std::int32_t last = -1;
  for (const Entry& entry : entries) {
    if (last < 0 || sorted[last] != entry.text) last = sorted.add(entry.text);
    places[entry.code] = last;
  }
  return sorted;
}

}  // namespace

std::vector<std::int32_t> sort_texts(const Dictionary& texts, Dictionary& sorted) {
  const std::vector<std::string_view> marks = choose_marks(texts);
  std::vector<std::int32_t> pile_of(texts.size()), new_codes(texts.size());
  in_blocks(texts.size(),
            [&](std::size_t code) { pile_of[code] = std::int32_t(rank_among(marks, texts[code])); });
  std::vector<std::vector<std::int32_t>> piles(2 * marks.size() + 1);
  for (std::size_t code = 0; code < texts.size(); ++code) piles[pile_of[code]].push_back(std::int32_t(code));

  std::vector<Dictionary> runs(piles.size());
  parallel_for(piles.size(),
               [&](std::size_t pile) { runs[pile] = sort_pile(texts, piles[pile], new_codes); });
  std::vector<std::int32_t> first_codes;
  std::size_t bytes = 0;
  for (const Dictionary& run : runs) bytes += run.bytes.size();
  sorted.bytes.reserve(bytes);
  for (Dictionary& run : runs) {
    first_codes.push_back(std::int32_t(sorted.size()));
    sorted.append(std::exchange(run, {}));
  }
  in_blocks(texts.size(), [&](std::size_t code) { new_codes[code] += first_codes[pile_of[code]]; });
  return new_codes;
}

}  // namespace sennit::app
