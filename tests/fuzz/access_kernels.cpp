// Random kernels that go through memory in the ways that a CPU's passes reshape: by records, along rows, down
// columns, over neighbours, on a coarser grid and into tiles. Each item writes only its own record, row and
// column.

#include "fuzz/trials.hpp"
#include "support/devices.hpp"

namespace sennit::test {
namespace {

constexpr int source_count = 40'000;

template <class T>
struct Grids {
  SENNIT_PARAMETERS((In<T>) x, (InOut<T>) records, (InOut<T>) rows, (InOut<T>) columns, (Val<i32>) items,
                    (Val<i32>) depth, (Val<i32>) radius);
};

/// Traces an item's body. `Index` is the type in which it counts.
template <class T, class Index>
class AccessWriter : Dice {
public:
  AccessWriter(u64 seed, const Grids<T>& given, int fields, const Val<i64>& item, const Val<T>& first)
      : Dice(~seed), given_(given), fields_(fields), i_(cast<Index>(item)), hash_(first) {}

  void write() {
    for (int statements = 1 + below(5); statements > 0; --statements) statement(0);
    given_.records[field(below(fields_))] = hash_;
  }

private:
  using Number = Val<Index>;

  void mix(const Val<T>& value) { hash_ = hash_ * T{3} + value; }
  Number items() const { return cast<Index>(given_.items); }
  Number depth() const { return cast<Index>(given_.depth); }

  Number field(int k) {
    if (one_in(12)) return i_ * fields_ + cast<Index>(given_.radius) % fields_;
    return one_in(4) ? (i_ + 1) * fields_ - (fields_ - k) : fields_ * i_ + k;
  }

  void touch(const InOut<T>& array, const Number& index) {
    const int kind = below(3);
    if (kind != 0) mix(array[index]);
    if (kind != 1) array[index] = hash_;
  }

  void touch_record() {
    const int first = below(fields_);
    const int step = one_of({1, 1, 1, fields_ - 1, 2});
    for (int k = 0; k < fields_ + below(2); ++k) touch(given_.records, field((first + k * step) % fields_));
  }

  void read_record() {
    const Number other = one_in(3) ? items() - 1 - i_ : one_in(2) ? i_ : cast<Index>(given_.x[i_] & 127);
    const int spacing = one_of({2, 3, 4, 5, 8});
    for (int k = below(2), end = 2 + below(5); k < end; ++k) mix(given_.x[other * spacing + k]);
  }

  void walk(bool is_column) {
    const auto cell = [&](const Number& k) { return is_column ? k * items() + i_ : i_ * depth() + k; };
    const InOut<T>& array = is_column ? given_.columns : given_.rows;
    const Val<T> kept = hash_;
    const auto round = [&](const Number& k) {
      if (one_in(3)) mix(array[cell(k - 1)] ^ kept);
      one_in(5) ? when((hash_ & 3) != 0, [&] { touch(array, cell(k)); }) : touch(array, cell(k));
      if (one_in(4)) mix(given_.x[k]);
      if (one_in(8)) touch_record();
      if (one_in(10)) break_if((hash_ & 63) == 0);
    };
    one_in(3) ? loop(depth() - 1, 0, -1, round) : loop(1, depth(), round);
  }

  /// Rounds that pass nothing on, unless through memory.
  void fill_row() {
    const Val<T> kept = hash_;
    loop(1, depth(), [&](const Number& k) {
      const Number cell = i_ * depth() + k;
      const Val<T> value = given_.rows[one_in(4) ? cell - 1 : cell] * kept + given_.x[k];
      when(one_in(2) ? k > 0 : (value & 3) != 0, [&] { given_.rows[cell] = value; });
    });
  }

  /// More sums than there are registers, of which one may need another.
  void add_many() {
    std::vector<Var<T>> sums(one_of({13, 16, 27}));
    const int linked = below(2 * static_cast<int>(sums.size()));
    loop(0, depth(), [&](const Number& k) {
      for (int e = 0; e < std::ssize(sums); ++e)
        sums[e] += given_.x[i_ + k + e] * (e == linked ? Val<T>(sums[0]) : hash_);
    });
    for (const Var<T>& sum : sums) mix(sum);
  }

  void read_neighbours() {
    const Number radius = one_in(4) ? Number(4) : cast<Index>(given_.radius);
    const Number last = items() - 1;
    loop(-radius, radius + 1, one_of({1, 1, 2}), [&](const Number& k) {
      const Number at = one_in(3) ? i_ - k : i_ + k * one_of({1, 1, 3});
      switch (below(6)) {
        case 4: return mix(given_.x[(at + items()) % items() + 200]);
        case 0: return mix(given_.x[min(max(at, 0), last)]);
        case 1: return mix(given_.x[max(0, min(last, at))]);
        case 2: return when((at >= 0) & (at < items()), [&] { mix(given_.x[at]); });
        case 3: return mix(given_.x[select((at < 1) | (at > last), 0, at)]);
        default: continue_if((at <= -1) | (last <= at)); return mix(given_.x[at]);
      }
    });
  }

  void read_coarse() {
    const Number fine = i_ + (one_in(2) ? Number(below(4)) : depth());
    const Number shift = one_in(2) ? Number(one_of({1, 2})) : cast<Index>(given_.radius);
    mix(given_.x[(one_in(2) ? fine / one_of({2, 3, 4}) : fine >> shift) + depth() * below(2)]);
  }

  /// The index is inside only for the items that get to use it.
  void read_again() {
    const Number own = (i_ - 3) * one_of({1, 2, 9});
    loop(0, depth(), [&](const Number& k) {
      continue_if((i_ < 3) | (k == i_));
      mix(given_.x[own] + given_.x[k]);
    });
  }

  void statement(int nesting) {
    switch (below(nesting < 2 ? 13 : 11)) {
      case 0:
      case 1: return touch_record();
      case 2: return read_record();
      case 3: return walk(false);
      case 4:
      case 5: return walk(true);
      case 6: return read_neighbours();
      case 7: return read_coarse();
      case 8: return read_again();
      case 9: return fill_row();
      case 10: return add_many();
      case 11: return when(one_in(2) ? (hash_ & 1) == 0 : i_ > 5, [&] { statement(nesting + 1); });
      default:
        return loop(0, given_.radius % 3, [&](const Val<i32>&) {
          touch_record();
          break_if((hash_ & 7) == 0);
          statement(nesting + 1);
        });
    }
  }

  const Grids<T>& given_;
  const int fields_;
  const Number i_;
  Var<T> hash_;
};

template <class T, class Index>
void try_accesses(unsigned seed, Dice& dice) {
  const int fields = dice.one_of({2, 3, 4, 6, 9});
  const int width = dice.one_of({5, 32, 67, 130, 700});
  const int height = dice.one_of({1, 1, 3});
  const int items = width * height;
  const int depth = dice.one_of({1, 6, 33, 38, 43});
  const int radius = dice.one_of({0, 1, 2, 5, 40});
  const auto write = [=](const Grids<T>& given, const Val<i64>& item, const Val<T>& first) {
    AccessWriter<T, Index>(seed, given, fields, item, first).write();
  };
  const auto compare = [&](const auto& traced, const auto& extents) {
    compare_with_interpreter(traced, seed, [&](const Device& device) {
      Dice values(seed);
      const auto filled = [&](int count) {
        std::vector<T> cells(count);
        for (T& cell : cells) cell = static_cast<T>(values.below(1000));
        return Buffer(device, cells);
      };
      const typename Grids<T>::Arguments given{filled(source_count),
                                               filled(items * fields),
                                               filled(items * depth),
                                               filled(items * depth),
                                               items,
                                               depth,
                                               radius};
      device.launch(traced, extents, given);
      std::vector<i64> all;
      for (const auto& output : {given.records, given.rows, given.columns}) {
        const std::vector<T> cells = output.read();
        all.insert(all.end(), cells.begin(), cells.end());
      }
      return all;
    });
  };

  if (dice.one_in(2))
    return compare(for_each("line", [=](Val<i64> i, const Grids<T>& given) { write(given, i, T{1}); }),
                   items);
  if (dice.one_in(2)) {
    const auto plane = for_each_2d("plane", [=](Val<i64> row, Val<i64> column, const Grids<T>& given) {
      write(given, row * width + column, T{2});
    });
    return compare(plane, std::array<i64, 2>{height, width});
  }
  const int size = dice.one_of({32, 64, 128});
  const int side = dice.one_of({12, 16, 18, 20});
  const auto groups = kernel("groups", GroupSize{size}, [=](Group g, const Grids<T>& given) {
    auto tile = g.shared<T>("tile", side * side);
    g.each([&](Val<i32> t) {
      loop(t, side * side, size,
           [&](Val<i32> k) { tile[k] = given.x[k / side * given.depth + k % side + g.id()]; });
    });
    auto turned = g.shared<T>("turned", side * side);
    g.each(side * side, [&](Val<i32> k) { turned[k] = tile[k % side * side + k / side]; });
    g.each([&](Val<i32> t) {
      const Val<i64> item = g.id() * size + t;
      when(item < given.items, [&] { write(given, item, tile[t] + turned[side * side - 1 - t]); });
    });
  });
  compare(groups, (items + size - 1) / size);
}

TEST_CASE("random kernels of records, rows, columns and neighbours give the interpreter's results") {
  for_seeds(6, [](unsigned seed) {
    Dice dice(seed);
    const auto trial = dice.one_of<void (*)(unsigned, Dice&)>(
        {try_accesses<u32, i64>, try_accesses<u32, i32>, try_accesses<u64, i64>, try_accesses<u8, i32>});
    trial(seed, dice);
  });
}

}  // namespace
}  // namespace sennit::test
