// Random kernels that are mostly indices, loops and exits, written in the public language: the grids, guards,
// strides and histograms that the passes look for, with scalars of any size.

#include <deque>

#include "fuzz/trials.hpp"
#include "ir/kernel.hpp"
#include "support/devices.hpp"

namespace sennit::test {
namespace {

constexpr int bin_count = 37;
constexpr int longest_phase = 300;

#define INDEX_PARAMETERS                                                                                \
  In<i32> x, InView<i32, 2> image, InOut<i64> hashes, Out<i32> last, Accum<i32> bins, Accum<i64> peaks, \
      Val<i32> a, Val<i64> b, Val<i64> c
#define INDEX_WRITER(seed) IndexWriter(seed, {x, image, hashes, last, bins, peaks, a, b, c})

/// Traces a body whose accesses are all in bounds, and whose items write only cells of their own.
class IndexWriter : Dice {
public:
  struct Given {
    In<i32> x;
    InView<i32, 2> image;
    InOut<i64> hashes;
    Out<i32> last;
    Accum<i32> bins;
    Accum<i64> peaks;
    Val<i32> a;
    Val<i64> b;
    Val<i64> c;
  };

  IndexWriter(u64 seed, Given given) : Dice(~seed), given_(std::move(given)) {}

  void write_item(const Val<i64>& own, std::initializer_list<Val<i64>> indices) {
    nested([&] {
      own_ = &own;
      for (const Val<i64>& index : indices) values_.push_back(index);
      block(1 + below(4));
      add_store();
    });
  }

  void write_group(Group g) {
    for (int phases = 1 + below(2); phases > 0; --phases) {
      const int most = one_in(3) ? one_of({7, 64, 200, longest_phase}) : g.size();
      const Val<i32> count = one_in(4) ? clamp(given_.a, -1, most) : Val<i32>(most);
      const Val<i64> base = one_in(2) ? g.id() * most : g.id() * most + given_.b % 1000;
      g.each(count, [&](Val<i32> t) {
        const Val<i64> own = g.id() * longest_phase + t;
        if (one_in(2)) return write_item(own, {t, base + t});
        Var<i64> sum = given_.x[t];
        const Val<i64> end = one_in(2) ? given_.x.size() : min(given_.c, 2000);
        loop(base + t, end, one_in(2) ? Val<i64>(most) : g.count() * most, [&](Val<i64> k) {
          nested([&] {
            own_ = &own;
            values_.insert(values_.end(), {t, k});
            sum = sum * 3 + number<i64>(2);
            if (one_in(2)) add_update();
          });
        });
        write_item(own, {t, sum});
      });
    }
  }

private:
  /// Calls `use` with a zero of one of the types that indices have.
  template <class Use>
  auto in_some_type(const Use& use) {
    return one_in(6) ? use(u32{}) : one_in(2) ? use(i32{}) : use(i64{});
  }

  template <class T>
  Val<T> shared_number() {
    switch (below(8)) {
      case 0: return cast<T>(given_.a);
      case 1: return cast<T>(given_.b);
      case 2: return cast<T>(given_.c);
      case 3: return cast<T>(one_in(2) ? given_.x.size() : given_.image.extent(1));
      case 4: return static_cast<T>(one_of<i64>({-1, 16, 127, 128, 1000, 65536, INT32_MAX - 100, INT32_MIN}));
      default: return static_cast<T>(1 + below(8));
    }
  }

  template <class T>
  Val<T> own_number() {
    if (!variables_.empty() && one_in(4)) return cast<T>(Val<i64>(variables_[below(std::ssize(variables_))]));
    const int count = static_cast<int>(values_.size());
    return cast<T>(values_[count - 1 - below(one_in(2) ? count : std::min(count, 2))]);
  }

  template <class T>
  Val<T> number(int depth) {
    if (depth == 0 || one_in(5)) return one_in(8) ? shared_number<T>() : own_number<T>();
    if (one_in(6)) return in_some_type([&]<class U>(U) { return cast<T>(number<U>(depth - 1)); });
    if (one_in(6)) return cast<T>(loaded(depth - 1));
    const Val<T> left = number<T>(depth - 1);
    const Val<T> right = one_in(4) ? number<T>(depth - 1) : shared_number<T>();
    switch (below(18)) {
      case 0:
      case 1: return left - right;
      case 2: return right - left;
      case 3: return left - own_number<T>();
      case 4:
      case 5: return left * right;
      case 6: return left / right;
      case 7: return left % right;
      case 8: return min(left, right);
      case 9: return max(left, right);
      case 10: return left & right;
      case 11: return one_in(2) ? left >> right : left << right;
      case 12: return select(condition(depth - 1), left, right);
      case 13: return one_in(2) ? mul_high(left, right) : -left;
      default: return left + right;
    }
  }

  Val<bool> condition(int depth) {
    if (depth > 0 && one_in(5)) {
      const Val<bool> first = condition(depth - 1);
      return one_in(3) ? first | condition(depth - 1) : first & condition(depth - 1);
    }
    return in_some_type([&]<class T>(T) {
      const Val<T> left = number<T>(depth);
      const Val<T> right = one_in(4) ? number<T>(depth) : shared_number<T>();
      return one_in(2) ? left < right : one_in(2) ? left >= right : one_in(2) ? left == right : left != right;
    });
  }

  /// Some index, brought into an array as a program might do it.
  Val<i64> index_below(const Val<i64>& size, int depth) {
    return in_some_type([&]<class T>(T) -> Val<i64> {
      const Val<T> index = number<T>(depth);
      const Val<T> count = cast<T>(size);
      if (one_in(3)) return (index % count + count) % count;
      return one_in(2) ? clamp(index, 0, count - 1) : select((index >= 0) & (index < count), index, 0);
    });
  }

  Val<i32> loaded(int depth) {
    static const ConstantTable table{3, -1, 4, 1, -5, 9, 2, 6, 5, 35, 8};
    switch (below(7)) {
      case 0: return table[index_below(11, depth)];
      case 1: {
        const Val<i64> row = index_below(given_.image.extent(0), depth);
        return given_.image(row, index_below(given_.image.extent(1), depth));
      }
      case 2:
        if (!locals_.empty()) return locals_.back()[index_below(locals_.back().size(), depth)];
        [[fallthrough]];
      case 3: return given_.x[index_below(given_.x.size(), depth)];
      default: return in_some_type([&]<class T>(T) { return given_.x.load_or(number<T>(depth), 5); });
    }
  }

  void nested(const std::function<void()>& body) {
    const std::array sizes{values_.size(), variables_.size(), locals_.size()};
    ++depth_;
    body();
    --depth_;
    while (values_.size() > sizes[0]) values_.pop_back();
    while (variables_.size() > sizes[1]) variables_.pop_back();
    while (locals_.size() > sizes[2]) locals_.pop_back();
  }

  void add_store() {
    const Val<i64> value = number<i64>(3);
    if (one_in(3)) {
      given_.last[*own_] = cast<i32>(value);
    } else {
      given_.hashes[*own_] = given_.hashes[*own_] * 31 + value;
    }
  }

  void add_update() {
    const Val<i64> cell = one_in(3) ? Val<i64>(below(bin_count)) : index_below(bin_count, 2);
    one_in(2) ? given_.bins.add(cell, number<i32>(1)) : given_.peaks.max(cell, number<i64>(2));
  }

  void add_loop() {
    const auto body = [&](const Val<i64>& k) {
      ++loops_;
      nested([&] {
        values_.push_back(k);
        block(1 + below(3));
        add_store();
      });
      --loops_;
    };
    in_some_type([&]<class T>(T) {
      const Val<T> begin = one_in(3) ? Val<T>(0) : number<T>(below(2));
      const Val<T> rounds = one_in(2) ? Val<T>(below(5)) : number<T>(1) & 3;
      const Val<T> end = one_in(3) ? min(begin + 4, shared_number<T>()) : begin + rounds;
      const Val<T> step = one_in(5) ? 1 + (number<T>(1) & 3) : Val<T>(one_of({1, 1, 1, 2}));
      loop(begin, end, step, [&](Val<T> k) { body(k); });
    });
  }

  void block(int statements) {
    for (int i = 0; i < statements; ++i) statement();
  }

  void statement() {
    const auto side = [&] { nested([&] { block(1 + below(2)); }); };
    switch (below(depth_ < 4 ? 14 : 10)) {
      case 0: return add_store();
      case 1: return add_update();
      case 2: return values_.push_back(number<i64>(3));
      case 3: variables_.emplace_back(number<i64>(1)); return;
      case 4:
      case 5:
        if (variables_.empty()) return add_store();
        variables_[below(std::ssize(variables_))] += number<i64>(2);
        return;
      case 6:
        if (locals_.empty()) {
          const int count = 1 + below(6);
          locals_.emplace_back(count, number<i32>(1));
        }
        locals_.back()[index_below(locals_.back().size(), 1)] += number<i32>(1);
        return;
      case 7: return loops_ > 0 ? break_if(condition(1)) : add_store();
      case 8: return loops_ > 0 ? continue_if(condition(1)) : add_update();
      case 9: return return_if(condition(2));
      case 10: return when(condition(2), side);
      case 11: return when(condition(1), side, side);
      default: return loops_ < 2 ? add_loop() : add_store();
    }
  }

  Given given_;
  /// The cell of `hashes` and `last` that is this item's.
  const Val<i64>* own_ = nullptr;
  std::deque<Val<i64>> values_;
  std::deque<Var<i64>> variables_;
  std::deque<LocalArray<i32>> locals_;
  int depth_ = 0;
  int loops_ = 0;
};

/// What a kernel leaves in all its outputs.
template <class Kernel, class Extents>
std::vector<i64> outputs_of(const Device& device, const Kernel& kernel, const Extents& extents, i64 cells,
                            u64 seed) {
  Dice dice(seed);
  std::vector<i32> numbers(dice.one_of({longest_phase, 1024, 2999}));
  for (i32& number : numbers) number = dice.below(300) - 20;
  const Buffer x(device, numbers);
  const View<i32, 2> image(x, {2 + dice.below(2), dice.one_of({1, 8, 67, 100})});
  const Buffer hashes(device, std::vector<i64>(cells, 1));
  const Buffer last(device, std::vector<i32>(cells, 2));
  const Buffer bins(device, std::vector<i32>(bin_count, 3));
  const Buffer peaks(device, std::vector<i64>(bin_count, -4));
  const auto scalar = [&]() -> i64 {
    if (!dice.one_in(3)) return dice.below(dice.one_of({10, 200, 3000}));
    return dice.one_of<i64>({0, 1, -1, -70, ir::max_small_number, ir::max_small_number + 1, INT32_MAX,
                             INT32_MIN, (i64{1} << 32) + 3, INT64_MAX, INT64_MIN});
  };
  const std::array scalars{scalar(), scalar(), scalar()};
  device.launch(kernel, extents, x, image, hashes, last, bins, peaks, static_cast<i32>(scalars[0]),
                scalars[1], scalars[2]);

  std::vector<i64> all = hashes.read();
  const auto append = [&](const auto& more) { all.insert(all.end(), more.begin(), more.end()); };
  append(last.read());
  append(bins.read());
  append(peaks.read());
  return all;
}

template <class Kernel, class Extents>
void compare_devices(const Kernel& kernel, const Extents& extents, i64 cells, unsigned seed) {
  compare_with_interpreter(
      kernel, seed, [&](const Device& device) { return outputs_of(device, kernel, extents, cells, seed); });
}

void try_index_kernel(unsigned seed) {
  Dice dice(seed);
  const i64 width = dice.one_of({1, 3, 16, 67, 130});
  const i64 height = dice.one_of({1, 2, 5, 17});
  switch (dice.below(4)) {
    case 0: {
      const i64 count = dice.one_of({1, 5, 37, 300, 1031, 2500});
      const auto line =
          for_each("line", [=](Val<i64> i, INDEX_PARAMETERS) { INDEX_WRITER(seed).write_item(i, {i}); });
      return compare_devices(line, count, count, seed);
    }
    case 1: {
      const auto plane = for_each_2d("plane", [=](Val<i64> row, Val<i64> column, INDEX_PARAMETERS) {
        INDEX_WRITER(seed).write_item(row * width + column, {row, column});
      });
      return compare_devices(plane, std::array{height, width}, height * width, seed);
    }
    case 2: {
      const auto block =
          for_each_3d("block", [=](Val<i64> z, Val<i64> row, Val<i64> column, INDEX_PARAMETERS) {
            INDEX_WRITER(seed).write_item((z * height + row) * width + column, {z, row, column});
          });
      return compare_devices(block, std::array{i64{2}, height, width}, 2 * height * width, seed);
    }
    default: {
      const auto groups = kernel("groups", GroupSize{dice.one_of({5, 32, 48, 64, 128, 256})},
                                 [=](Group g, INDEX_PARAMETERS) { INDEX_WRITER(seed).write_group(g); });
      return compare_devices(groups, 3, i64{3} * longest_phase, seed);
    }
  }
}

#undef INDEX_PARAMETERS
#undef INDEX_WRITER

TEST_CASE("random kernels of indices give the interpreter's results") { for_seeds(8, try_index_kernel); }

}  // namespace
}  // namespace sennit::test
