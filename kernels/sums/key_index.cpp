#include "sennit/kernels/key_index.hpp"

#include "sums/catalog.hpp"
#include "sums/rows.hpp"

// The table has a power of two of entries, probed in order, and one more for the key that looks like an empty
// entry. An entry is a key and its number. Looking up and inserting are separate launches: so no item ever
// waits for another's number, and the common case, a key that is known, reads through the caches.
namespace sennit {
namespace sums {
namespace {

constexpr u64 vacant = ~u64{0};
constexpr u32 no_number = ~0u;
constexpr int tile = 1024;

GroupSize group_size(const Traits& traits) {
  return {traits.kind == Traits::Kind::gpu ? std::min(traits.max_group_size, 256) : 1};
}

/// The entries at which a key may be, in order.
class Probe {
public:
  Probe(Val<u64> key, Val<i64> table_cells)
      : mask_(table_cells / 2 - 2), stored_(select(key == vacant, 0, key)) {
    constexpr u64 golden_ratio = 0x9e3779b97f4a7c15;
    Val<u64> hash = (key ^ key >> 32) * golden_ratio;
    hash = (hash ^ hash >> 32) * golden_ratio;
    entry_ = select(key == vacant, mask_ + 1, cast<i64>(hash >> 32 | hash << 32) & mask_);
  }

  /// What the key's entry holds.
  Val<u64> stored() const { return stored_; }
  Val<i64> entry() const { return entry_; }
  void advance() { entry_ = (entry_ + 1) & mask_; }

private:
  Val<i64> mask_;
  Val<u64> stored_;
  Var<i64> entry_;
};

/// The key of an entry that is in use.
Val<u64> key_in(In<u64> table, Val<i64> entry) {
  return select(2 * entry + 2 == table.size(), vacant, table[2 * entry]);
}

/// The entry that this item took for `key`, or -1 if the key had one.
Val<i64> claim(InOut<u64> table, Val<u64> key) {
  Probe probe(key, table.size());
  Var<u64> found;
  loop([&] {
    const auto cell = table.atomic(2 * probe.entry());
    found = cell.load();
    when(found == vacant, [&] { found = cell.compare_exchange(vacant, probe.stored()); });
    break_if((found == vacant) | (found == probe.stored()));
    probe.advance();
  });
  return select(found == vacant, probe.entry(), -1);
}

Val<u32> number_of(In<u64> table, Val<u64> key) {
  Probe probe(key, table.size());
  Var<u32> number;
  loop([&] {
    const auto entry = table.load_chunk(probe.entry(), 2);
    number = cast<u32>(entry[1]);  // a vacant entry has no_number
    break_if((entry[0] == vacant) | (entry[0] == probe.stored()));
    probe.advance();
  });
  return number;
}

Val<i32> rows_of_tile(Group g, Val<i64> rows) { return cast<i32>(clamp(rows - g.id() * tile, 0, tile)); }

auto find_keys_kernel(const Traits& traits) {
  return kernel("find_keys", group_size(traits),
                [](Group g, In<u64> keys, In<u64> table, Out<u32> numbers, Accum<u32> unknown_rows) {
                  auto unknown = g.shared<u32>("unknown", 1);
                  unknown[0] = 0;
                  g.each(rows_of_tile(g, keys.size()), [&](Val<i32> t) {
                    const Val<u32> number = number_of(table, keys[g.id() * tile + t]);
                    numbers[g.id() * tile + t] = number;
                    when(number == no_number, [&] { unknown.atomic(0).add(1); });
                  });
                  const Val<u32> count = unknown[0];
                  when(count != 0, [&] { unknown_rows.add(0, count); });
                },
                {.labels = {"keys", "table", "numbers", "unknown_rows"}});
}

auto insert_keys_kernel(const Traits& traits) {
  return kernel(
      "insert_keys", group_size(traits),
      [](Group g, In<u64> keys, In<u32> numbers, InOut<u64> table, Val<u32> size, InOut<u32> added) {
        auto claimed = g.shared<i64>("claimed", tile);
        auto claims = g.shared<u32>("claims", 1);
        claims[0] = 0;
        g.each(rows_of_tile(g, keys.size()), [&](Val<i32> t) {
          when(numbers[g.id() * tile + t] == no_number, [&] {
            const Val<i64> entry = claim(table, keys[g.id() * tile + t]);
            when(entry >= 0, [&] { claimed[claims.atomic(0).add(1)] = entry; });
          });
        });
        const Val<u32> count = claims[0];
        const Val<u32> first = size + added.atomic(0).add(count);
        g.each(cast<i32>(count), [&](Val<i32> t) { table[2 * claimed[t] + 1] = first + cast<u32>(t); });
      },
      {.labels = {"keys", "numbers", "table", "size", "added"}});
}

auto rehash_keys_kernel() {
  return for_each("rehash_keys",
                  [](Val<i64> entry, In<u64> from, InOut<u64> to) {
                    when(from[2 * entry] != vacant,
                         [&] { to[2 * claim(to, key_in(from, entry)) + 1] = from[2 * entry + 1]; });
                  },
                  {.labels = {"from", "to"}});
}

auto list_keys_kernel() {
  return for_each("list_keys",
                  [](Val<i64> entry, In<u64> table, Out<u64> keys) {
                    when(table[2 * entry] != vacant,
                         [&] { keys[table[2 * entry + 1]] = key_in(table, entry); });
                  },
                  {.labels = {"table", "keys"}});
}

}  // namespace

std::vector<AnyKernel> key_index_kernels(const Traits& traits) {
  return {find_keys_kernel(traits), insert_keys_kernel(traits), rehash_keys_kernel(), list_keys_kernel()};
}

}  // namespace sums

KeyIndex::KeyIndex(Stream stream) : stream_(std::move(stream)) { reserve(0); }

void KeyIndex::reserve(i64 key_count) {
  const auto entries = static_cast<i64>(std::bit_ceil(static_cast<u64>(key_count + key_count / 2 + 16))) + 1;
  if (2 * entries <= table_.size()) return;
  const Device device = stream_.device();
  const Buffer<u64> larger(device, 2 * entries, "key index");
  stream_.fill(larger, sums::vacant);
  if (size_ > 0)
    stream_.launch(device.cached("", [] { return sums::rehash_keys_kernel(); }), table_.size() / 2, table_,
                   larger);
  table_ = larger;
}

i64 KeyIndex::insert_rows(const Buffer<u64>& keys, const Buffer<u32>& numbers) {
  const Device device = stream_.device();
  const auto& find_keys = device.cached("", [&] { return sums::find_keys_kernel(device.traits()); });
  const auto& insert_keys = device.cached("", [&] { return sums::insert_keys_kernel(device.traits()); });
  const i64 groups = (keys.size() + sums::tile - 1) / sums::tile;
  const Buffer<u32> counter = stream_.temporary<u32>(1);

  stream_.fill(counter, 0);
  stream_.launch(find_keys, groups, keys, table_, numbers, counter);
  const i64 unknown_rows = sums::read_one(stream_, counter);
  if (unknown_rows == 0) return 0;

  sums::check_key_count(size_ + unknown_rows);
  reserve(size_ + unknown_rows);
  stream_.fill(counter, 0);
  stream_.launch(insert_keys, groups, keys, numbers, table_, size_, counter);
  size_ += sums::read_one(stream_, counter);
  stream_.launch(find_keys, groups, keys, table_, numbers, counter);
  return unknown_rows;
}

Buffer<u32> KeyIndex::insert(const Buffer<u64>& keys) {
  // The table must have room for every unknown row to be a new key. So rows are taken in runs that start
  // short, and grow long only once most keys are known.
  constexpr i64 shortest_run = 1 << 16;
  constexpr i64 longest_run = 1 << 24;
  Buffer<u32> numbers(stream_.device(), keys.size(), "key numbers");
  i64 run = std::clamp(size_, shortest_run, longest_run / 4);
  for (i64 first = 0; first < keys.size();) {
    const i64 rows = std::min(run, keys.size() - first);
    const i64 unknown_rows = insert_rows(keys.slice(first, rows), numbers.slice(first, rows));
    run = std::clamp(unknown_rows <= rows / 4 ? 4 * run : size_ / 2, shortest_run, longest_run);
    first += rows;
  }
  return numbers;
}

Buffer<u64> KeyIndex::keys() const {
  const Device device = stream_.device();
  Buffer<u64> keys(device, size_, "keys");
  stream_.launch(device.cached("", [] { return sums::list_keys_kernel(); }), table_.size() / 2, table_, keys);
  return keys;
}

}  // namespace sennit
