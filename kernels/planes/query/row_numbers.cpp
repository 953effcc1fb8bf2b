#include "planes/query/row_numbers.hpp"

#include "sennit/kernels/query.hpp"

namespace sennit {
namespace planes {
namespace {

constexpr int group_items = 256;

/// A GPU needs many loads in flight. On a CPU they would only make the kernels slow to lower.
int words_of_an_item(const Traits& traits) { return traits.kind == Traits::Kind::gpu ? 16 : 2; }

i64 groups_for(const Device& device, const Buffer<u32>& bitmap) {
  return divide_up(bitmap.size(), i64{group_items} * words_of_an_item(device.traits()));
}

/// A group's words, and how many rows each has.
struct GroupWords {
  GroupWords(Group group, int words_per_item, const In<u32>& bitmap, const In<u32>& except)
      : first(group.id() * (group_items * words_per_item)),
        words(group.per_item<u32>(words_per_item)),
        counts(group.per_item<u32>(words_per_item)) {
    group.each([&](Val<i32> item) {
      for (int k = 0; k < words_per_item; ++k) {
        const Val<i64> index = first + (k * group.size() + item);
        const Val<u32> word = bitmap.load_or(index, 0U) & ~except.load_or(index, 0U);
        words[k] = word;
        counts[k] = popcount(word);
      }
    });
  }

  Val<i64> first;
  PerItem<u32> words;
  PerItem<u32> counts;
};

}  // namespace

Kernel<In<u32>, In<u32>, Accum<u64>> count_rows_kernel(const Traits& traits) {
  return kernel("planes_count_rows", GroupSize{group_items},
                [&](Group group, In<u32> bitmap, In<u32> except, Accum<u64> count) {
                  count.add(0,
                            group.reduce(GroupWords(group, words_of_an_item(traits), bitmap, except).counts));
                },
                {.labels = {"bitmap", "except", "count"}});
}

Kernel<In<u32>, In<u32>, Val<i64>, Out<i64>> list_rows_kernel(const Traits& traits) {
  const int words_per_item = words_of_an_item(traits);
  return kernel("planes_list_rows", GroupSize{group_items},
                [&](Group group, In<u32> bitmap, In<u32> except, Val<i64> first_row, Out<i64> rows) {
                  const GroupWords own(group, words_per_item, bitmap, except);
                  const Val<i64> before = group.prefix(cast<i64>(group.exclusive_scan(own.counts, 0U)), 0);
                  group.each([&](Val<i32> item) {
                    for (int k = 0; k < words_per_item; ++k) {
                      const Val<i64> first = first_row + (own.first + (k * group.size() + item)) * word_rows;
                      Var<u32> left = own.words[k];
                      Var<u32> place = own.counts[k];
                      loop([&] {
                        break_if(left == 0);
                        rows[before + place] = first + trailing_zeros<u32>(left);
                        left &= left - 1;
                        place += 1;
                      });
                    }
                  });
                },
                {.labels = {"bitmap", "except", "first_row", "rows"}});
}

RowSet RowSet::slice(i64 first_word, i64 words) const {
  return {bitmap.slice(first_word, words), except.empty() ? except : except.slice(first_word, words),
          first_row + first_word * word_rows};
}

i64 RowSet::count(const Stream& stream) const {
  const Device device = stream.device();
  const auto total = stream.temporary<u64>(1);
  stream.fill(total, 0);
  stream.launch(device.cached("", [&] { return count_rows_kernel(device.traits()); }),
                groups_for(device, bitmap), bitmap, except, total);
  return static_cast<i64>(download(stream, total).front());
}

Buffer<i64> RowSet::list(const Stream& stream, i64 count) const {
  const Device device = stream.device();
  Buffer<i64> rows = stream.temporary<i64>(count);
  if (count == 0) return rows;
  stream.launch(device.cached("", [&] { return list_rows_kernel(device.traits()); }),
                groups_for(device, bitmap), bitmap, except, first_row, rows);
  return rows;
}

}  // namespace planes

Buffer<i64> row_numbers(const Stream& stream, const Buffer<u32>& bitmap) {
  const planes::RowSet set{bitmap};
  return set.list(stream, set.count(stream));
}

}  // namespace sennit
