// Random programs of tiles, on small whole numbers. The interpreter runs them as they were traced, and each
// device with tiles in whichever homes `lower_tiles` has found.

#include <deque>

#include "tiles/matrices.hpp"

namespace sennit::test {
namespace {

class TileProgram {
public:
  using Source = InView<float, 3, Contiguous::none>;

  TileProgram(Dice& dice, int rows, int columns, const Source& source)
      : dice_(dice), depth_(columns), source_(source) {
    for (const TileShape shape : {TileShape{rows, columns}, {rows, 1}, {1, columns}})
      tiles_.push_back(loaded(shape, 0));
  }

  void add_steps(int count, const Val<i32>& round, int depth) {
    for (int step = 0; step < count; ++step) {
      Tile<float>& to = any([](TileShape) { return true; });
      const TileShape shape = to.shape();
      const auto within = [&](TileShape other) {
        return (other.rows == 1 || other.rows == shape.rows) &&
               (other.columns == 1 || other.columns == shape.columns);
      };
      switch (dice_.from(0, depth < 2 ? 8 : 6)) {
        case 0:
          tiles_.push_back(to.map_at(
              [](auto i, auto j, auto x, auto y) { return small(x * y + cast<float>(i / 3 + i % 2 - j)); },
              any(within)));
          break;
        case 1: to = (any(within) + to + loaded(shape, round)).map(small); break;
        case 2:
          tiles_.push_back((dice_.from(0, 1) == 0 ? to.reduce_rows() : to.reduce_rows(Maximum{})).map(small));
          break;
        case 3:
          dice_.from(0, 1) == 0 ? tiles_.push_back(to.reduce_columns(Minimum{}))
                                : void(tiles_.emplace_back(transposed(to)));
          break;
        case 4: multiply<float>(to, round); break;
        case 5:
        case 6: multiply<half>(to, round); break;
        case 7: loop(0, dice_.from(1, 6), [&](Val<i32> inner) { add_body(inner, depth); }); break;
        default: when(round % 2 == 0, [&] { add_body(round, depth); });
      }
    }
  }

  void store(const OutView<float, 3>& out) const {
    for (int i = 0; i < std::ssize(tiles_); ++i) tiles_[i].store(out, {i, 0, 0});
  }

private:
  static Val<float> small(const Val<float>& x) { return cast<float>(cast<i32>(x) % 5); }

  Tile<float>& any(const std::function<bool(TileShape)>& fits) {
    for (;;) {
      Tile<float>& tile = tiles_[dice_.from(0, static_cast<int>(tiles_.size()) - 1)];
      if (fits(tile.shape()) && (std::min(tile.rows(), tile.columns()) > 1 || dice_.from(0, 2) == 0))
        return tile;
    }
  }

  Tile<float> loaded(TileShape shape, const Val<i32>& round) {
    return {shape, source_, {round % 3, dice_.among({0, 0, 8, -2}), round * dice_.among({0, 4, 4, -1})}};
  }

  template <class T>
  void multiply(Tile<float>& sums, const Val<i32>& round) {
    const auto factor = [&](TileShape shape) -> Tile<T> {
      if constexpr (std::is_same_v<T, float>) {
        return loaded(shape, round);
      } else {
        return shape == sums.shape() ? cast<T>(sums) : cast<T>(loaded(shape, round));
      }
    };
    const int depth = depth_;
    const Tile<T> left = factor({sums.rows(), depth});
    dice_.from(0, 1) == 0 ? sums.add_product(left, factor({depth, sums.columns()}))
                          : sums.add_product(left, transposed(factor({sums.columns(), depth})));
    sums.assign(small);
  }

  void add_body(const Val<i32>& round, int depth) {
    const std::size_t outside = tiles_.size();
    add_steps(2, round, depth + 1);
    while (tiles_.size() > outside) tiles_.pop_back();
  }

  Dice& dice_;
  int depth_;
  Source source_;
  std::deque<Tile<float>> tiles_;
};

TEST_CASE("random programs of tiles give what the interpreter does") {
  const Device checker = Device::open("check");
  const CheckOptions usual = check_options(checker);
  CheckOptions lenient = usual;
  lenient.ignored.push_back(Finding::Kind::host_state);  // the bodies throw dice
  set_check_options(checker, lenient);
  for (int seed = 0; seed < tile_cases(2); ++seed) {
    Dice dice(seed);
    const int items = dice.among({32, 64, 128}), rows = dice.among({items / 2, items / 2, items / 2, 12}),
              columns = dice.among({16, 16, 32, 64, 6});
    Matrices<float> source(dice, {2, 56, 48}), expected(dice, {10, 64, 64});
    const auto body = [&](Group, const TileProgram::Source& from, OutView<float, 3> to) {
      Dice steps(seed);
      TileProgram program(steps, rows, columns, from);
      program.add_steps(7, 0, 0);
      program.store(to);
    };
    const auto program = kernel("tile_program", GroupSize{items}, body);
    const auto run = [&](const Device& device) {
      try {
        device.launch(program, 1, source.on(device), expected.on(device));
      } catch (const Error& error) {
        if (std::string_view(error.what()).find("bytes of shared memory") == std::string_view::npos) throw;
        return std::vector<float>();
      }
      return expected.buffer.read();
    };
    const std::vector<float> defined = run(checker);
    on_each_device([&](const Device& device) {
      INFO("seed ", seed);
      const std::vector<float> found = run(device);
      if (!found.empty() && !defined.empty()) CHECK(found == defined);
    });
  }
  set_check_options(checker, usual);
}

}  // namespace
}  // namespace sennit::test
