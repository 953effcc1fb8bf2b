// Bugs of indexing and of initialisation that people write, each of which must be caught on its own line.

#include "planted.hpp"

using namespace sennit;
using namespace sennit::test;

TEST_CASE("bug: the last group has no guard") {
  const auto scale = kernel("scale", GroupSize{256}, [](Group g, InOut<float> x) {
    g.each([&](Val<i32> t) { x[g.id() * 256 + t] *= 2; });  // bug
  });
  const Finding outside =
      catch_bug(Kind::out_of_bounds, [&] { checker().launch(scale, 4, counting<float>(1000, "heights")); });
  CHECK(outside.buffer == "heights");
  CHECK(outside.index == 1000);
  CHECK(outside.use.group == 3);
  CHECK(outside.use.item == 232);
}

TEST_CASE("bug: the guard has <= for <") {
  const auto clear = for_each("clear", [](Val<i64> i, Out<i32> x) {
    when(i <= x.size(), [&] { x[i] = 0; });  // bug
  });
  // The element exists, in the buffer that the slice is part of.
  catch_bug(Kind::out_of_bounds, [&] { checker().launch(clear, 64, counting<i32>(64).slice(8, 40)); });
}

TEST_CASE("bug: a stencil looks left of the first element, behind a select that guards nothing") {
  const auto slope = for_each("slope", [](Val<i64> i, In<float> x, Out<float> y) {
    y[i] = x[i] - select(i > 0, x[i - 1], 0.0f);  // bug
  });
  const Finding outside = catch_bug(
      Kind::out_of_bounds, [&] { checker().launch(slope, 9, counting<float>(9), counting<float>(9)); });
  CHECK(outside.index == -1);
}

TEST_CASE("bug: a tile has no room for its halo") {
  const auto smooth = kernel("smooth", GroupSize{64}, [](Group g, In<float> x, Out<float> y) {
    auto tile = g.shared<float>("tile", 64);
    g.each(66, [&](Val<i32> t) { tile[t] = x[t]; });  // bug
    g.each([&](Val<i32> t) { y[t] = tile[t] + tile[t + 2]; });
  });
  catch_bug(Kind::out_of_bounds,
            [&] { checker().launch(smooth, 1, counting<float>(66), counting<float>(64)); });
}

TEST_CASE("bug: rows and columns are swapped") {
  const auto transpose = for_each("transpose", [](Val<i64> i, In<float> a, Out<float> b) {
    constexpr int columns = 30;
    b[i % columns * columns + i / columns] = a[i];  // bug
  });
  catch_bug(Kind::out_of_bounds,
            [&] { checker().launch(transpose, 600, counting<float>(600), counting<float>(600)); });
}

TEST_CASE("bug: the last chunk is only partly there") {
  const auto sums = for_each("sums", [](Val<i64> i, In<i32> x, Out<i32> y) {
    const auto four = x.load_chunk(i, 4);  // bug
    y[i] = four[0] + four[1] + four[2] + four[3];
  });
  const Finding outside =
      catch_bug(Kind::out_of_bounds, [&] { checker().launch(sums, 3, counting<i32>(10), counting<i32>(3)); });
  CHECK(outside.index == 10);
}

TEST_CASE("bug: the largest value falls in a bin past the last") {
  const auto count = for_each("count", [](Val<i64> i, In<float> x, Accum<u32> bins) {
    bins.add(cast<i32>(x[i] / 99 * 10), 1);  // bug
  });
  catch_bug(Kind::out_of_bounds,
            [&] { checker().launch(count, 100, counting<float>(100), counting<u32>(10)); });
}

TEST_CASE("bug: a hash overflows, and its remainder is negative") {
  const auto mark = for_each("mark", [](Val<i64> i, In<i32> keys, Accum<u32> table) {
    table.bit_or(keys[i] * 1103515245 % 97, 1);  // bug
  });
  CHECK(catch_bug(Kind::out_of_bounds, [&] {
          checker().launch(mark, 9, counting<i32>(9), counting<u32>(97));
        }).index < 0);
}

TEST_CASE("bug: an item's own array is indexed by the item") {
  const auto keep = kernel("keep", GroupSize{32}, [](Group g, InOut<float> x) {
    auto own = g.per_item<float>(4);
    g.each([&](Val<i32> t) { own[t] = x[t]; });  // bug
    g.each([&](Val<i32> t) { x[t] = own[0]; });
  });
  catch_bug(Kind::out_of_bounds, [&] { checker().launch(keep, 1, counting<float>(32)); });
}

TEST_CASE("bug: the total is never cleared") {
  const auto sum = for_each("sum", [](Val<i64> i, In<float> x, Accum<float> total) {
    total.add(0, x[i]);  // bug
  });
  catch_bug(Kind::unwritten,
            [&] { checker().launch(sum, 8, counting<float>(8), Buffer<float>(checker(), 1)); });
}

TEST_CASE("bug: only as many bins are cleared as there are items") {
  const auto count = kernel("count", GroupSize{64}, [](Group g, In<i32> x) {
    auto bins = g.shared<u32>("bins", 256);
    g.each([&](Val<i32> t) { bins[t] = 0; });
    g.each(256, [&](Val<i32> t) { bins.atomic(x[t]).add(1); });  // bug
  });
  CHECK(catch_bug(Kind::unwritten, [&] { checker().launch(count, 1, counting<i32>(256)); }).index == 64);
}

TEST_CASE("bug: a reduction's last tile is not padded") {
  const auto sum = kernel("sum", GroupSize{64}, [](Group g, In<i32> x, Accum<i32> total) {
    auto tree = g.shared<i32>("tree", 64);
    g.each([&](Val<i32> t) { when(g.id() * 64 + t < x.size(), [&] { tree[t] = x[g.id() * 64 + t]; }); });
    for (int half = 32; half > 0; half /= 2) {
      g.each(half, [&](Val<i32> t) { tree[t] += tree[t + half]; });  // bug
    }
    total.add(0, tree[0]);
  });
  // The first group's values are still lying there.
  const Finding unwritten =
      catch_bug(Kind::unwritten, [&] { checker().launch(sum, 2, counting<i32>(100), counting<i32>(1)); });
  CHECK(unwritten.use.group == 1);
  CHECK(unwritten.index == 36);
}

TEST_CASE("bug: an item's running sum has no start") {
  const auto sum = kernel("sum", GroupSize{32}, [](Group g, In<float> x, Out<float> y) {
    auto own = g.per_item<float>();
    g.each(128, [&](Val<i32> t) { own[0] += x[t]; });  // bug
    g.each([&](Val<i32> t) { y[t] = own[0]; });
  });
  catch_bug(Kind::unwritten, [&] { checker().launch(sum, 1, counting<float>(128), counting<float>(32)); });
}

TEST_CASE("bug: the items past the end give a reduction nothing, not zero") {
  const auto sum = kernel("sum", GroupSize{64}, [](Group g, In<i32> x, Out<i32> total) {
    auto own = g.per_item<i32>();
    g.each(cast<i32>(x.size()), [&](Val<i32> t) { own[0] = x[t]; });
    total[0] = g.reduce(own);  // bug
  });
  const Finding unwritten =
      catch_bug(Kind::unwritten, [&] { checker().launch(sum, 1, counting<i32>(50), counting<i32>(1)); });
  CHECK(unwritten.use.item == 50);
}

TEST_CASE("bug: a temporary is trusted to be as its last user left it") {
  const auto count = for_each("count", [](Val<i64> i, Accum<u32> bins) { bins.add(i, 1); });  // bug
  catch_bug(Kind::unwritten, [&] {
    const Stream stream = checker().new_stream();
    stream.fill(stream.temporary<u32>(16), 0);
    stream.launch(count, 16, stream.temporary<u32>(16));
  });
}

TEST_CASE("bug: the edges of the second grid are never set, and a copy carries that on") {
  const auto relax = for_each("relax", [](Val<i64> i, In<float> old, Out<float> next) {
    next[i + 1] = (old[i] + old[i + 2]) / 2;  // bug
  });
  catch_bug(Kind::unwritten, [&] {
    const Buffer old = counting<float>(50);
    const Buffer<float> next(checker(), 50);
    for (int step = 0; step < 2; ++step) {
      checker().launch(relax, 48, old, next);
      checker().stream().copy(next, old);
    }
  });
}

TEST_CASE("bug: the number of groups is rounded down") {
  const auto number = kernel("number", GroupSize{64}, [](Group g, Out<i32> x) {
    g.each([&](Val<i32> t) { x[g.id() * 64 + t] = t; });
  });
  const Finding unwritten = catch_bug(Kind::unwritten_copy, [&] {
    const Buffer<i32> x(checker(), 200);
    checker().launch(number, x.size() / 64, x);
    x.read();  // bug
  });
  CHECK(unwritten.index == 192);
}

TEST_CASE("bug: a search whose interval stops shrinking") {
  const auto search = for_each("search", [](Val<i64> i, In<i32> sorted, Out<i64> place) {
    Var<i64> low = 0;
    Var<i64> high = sorted.size();
    const auto halve = [&] {
      break_if(low >= high);
      const Val<i64> middle = (low + high) / 2;
      low = select(sorted[middle] < i, middle, low);
      high = select(sorted[middle] < i, high, middle);
    };
    loop(halve);  // bug
    place[i] = low;
  });
  catch_bug(Kind::hang, [&] { checker().launch(search, 8, counting<i32>(8), counting<i64>(8)); });
}
