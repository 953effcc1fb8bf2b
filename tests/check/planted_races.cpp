// Bugs of ordering that people write, each of which must be caught on its own lines.

#include "planted.hpp"

using namespace sennit;
using namespace sennit::test;

TEST_CASE("bug: a tile is read in the phase that fills it") {
  const auto reverse = kernel("reverse", GroupSize{64}, [](Group g, InOut<float> x) {
    auto tile = g.shared<float>("tile", 64);
    g.each([&](Val<i32> t) { tile[t] = 0; });
    g.each([&](Val<i32> t) {
      tile[t] = x[t];       // bug
      x[t] = tile[63 - t];  // bug
    });
  });
  const Finding race = catch_bug(Kind::race, [&] { checker().launch(reverse, 1, counting<float>(64)); });
  CHECK(race.array == "tile");
  CHECK(race.use.kernel == "reverse");
  CHECK(race.use.item == race.index);
  CHECK(race.earlier->item == 63 - race.index);
}

TEST_CASE("bug: the last steps of a reduction count on a subgroup's lockstep") {
  const auto sum = kernel("sum", GroupSize{32}, [](Group g, In<i32> x, Out<i32> total) {
    auto tree = g.shared<i32>("tree", 64);
    g.each(64, [&](Val<i32> t) { tree[t] = x[t]; });
    g.each([&](Val<i32> t) {
      for (int half = 32; half > 0; half /= 2) {
        const Val<i32> other = tree[t + half];  // bug
        tree[t] += other;                       // bug
      }
    });
    total[0] = tree[0];
  });
  catch_bug(Kind::race, [&] { checker().launch(sum, 1, counting<i32>(64), counting<i32>(1)); });
}

TEST_CASE("bug: a scan in place, without a second array") {
  const auto scan = kernel("scan", GroupSize{128}, [](Group g, InOut<u32> x) {
    auto sums = g.shared<u32>("sums", 128);
    g.each([&](Val<i32> t) { sums[t] = x[t]; });
    for (int reach = 1; reach < 128; reach *= 2) {
      g.each([&](Val<i32> t) {
        when(t >= reach, [&] { sums[t] += sums[t - reach]; });  // bug
      });
    }
    g.each([&](Val<i32> t) { x[t] = sums[t]; });
  });
  catch_bug(Kind::race, [&] { checker().launch(scan, 1, counting<u32>(128)); });
}

TEST_CASE("bug: the next tile is loaded while this one is in use") {
  const auto sweep = kernel("sweep", GroupSize{64}, [](Group g, In<float> x, InOut<float> y) {
    auto tile = g.shared<float>("tile", 64);
    g.each([&](Val<i32> t) { tile[t] = x[t]; });
    loop(1, 4, [&](Val<i32> next) {
      g.each([&](Val<i32> t) {
        loop(0, 64, [&](Val<i32> k) { y[t] += tile[k]; });  // bug
        tile[t] = x[next * 64 + t];                         // bug
      });
    });
  });
  catch_bug(Kind::race, [&] { checker().launch(sweep, 1, counting<float>(256), counting<float>(64)); });
}

TEST_CASE("bug: a histogram without atomics") {
  const auto count = for_each("count",
                              [](Val<i64> i, In<i32> x, InOut<u32> bins) {
                                bins[x[i] % 100] += 1;  // bug
                              },
                              {.labels = {"x", "bins"}});
  const Finding race = catch_bug(
      Kind::race, [&] { checker().launch(count, 500, counting<i32>(500), counting<u32>(100, "ages")); });
  CHECK(race.array == "bins");
  CHECK(race.buffer == "ages");
  CHECK(race.index == 0);
  CHECK(race.earlier->item == 0);
  CHECK(race.use.item == 100);
}

TEST_CASE("bug: bins are cleared in the phase that counts into them") {
  const auto count = kernel("count", GroupSize{64}, [](Group g, In<i32> x, Out<u32> counts) {
    auto bins = g.shared<u32>("bins", 64);
    g.each([&](Val<i32> t) {
      bins[t] = 0;                   // bug
      bins.atomic(x[t] ^ 1).add(1);  // bug
    });
    g.each([&](Val<i32> t) { counts[t] = bins[t]; });
  });
  catch_bug(Kind::race, [&] { checker().launch(count, 1, counting<i32>(64), counting<u32>(64)); });
}

TEST_CASE("bug: a plain read of a counter that others add to") {
  const auto append = for_each("append", [](Val<i64> i, InOut<i32> size, Accum<i64> list) {
    size.atomic(0).add(1);     // bug
    list.max(size[0] - 1, i);  // bug
  });
  catch_bug(Kind::race, [&] { checker().launch(append, 100, counting<i32>(1), counting<i64>(100)); });
}

TEST_CASE("bug: each group adds its total with +=") {
  const auto sum = kernel("sum", GroupSize{32}, [](Group g, In<float> partial, InOut<float> total) {
    total[0] += partial[g.id()];  // bug
  });
  const Finding race =
      catch_bug(Kind::race, [&] { checker().launch(sum, 4, counting<float>(4), counting<float>(1)); });
  CHECK(race.earlier->group == 0);
  CHECK(race.use.group == 1);
  CHECK(race.use.item == -1);
}

TEST_CASE("bug: the first group clears the total that all add to") {
  const auto sum = kernel("sum", GroupSize{32}, [](Group g, In<i32> x, InOut<i32> total) {
    when(g.id() == 0, [&] { total[0] = 0; });                // bug
    g.each([&](Val<i32> t) { total.atomic(0).add(x[t]); });  // bug
  });
  catch_bug(Kind::race, [&] { checker().launch(sum, 4, counting<i32>(32), counting<i32>(1)); });
}

TEST_CASE("bug: a stencil in place") {
  const auto relax = for_each("relax", [](Val<i64> i, InOut<double> u) {
    const Val<double> mean = (u[i] + u[i + 2]) / 2;  // bug
    u[i + 1] = mean;                                 // bug
  });
  catch_bug(Kind::race, [&] { checker().launch(relax, 200, counting<double>(202)); });
}

TEST_CASE("bug: a phase is taken for a barrier of the whole launch") {
  const auto step = kernel("step", GroupSize{32}, [](Group g, InOut<float> u, Out<float> slope) {
    const Val<i64> first = g.id() * 32;
    g.each([&](Val<i32> t) { u[first + t] = 1; });                     // bug
    g.each([&](Val<i32> t) { slope[first + t] = u[first + t + 1]; });  // bug
  });
  const Finding race =
      catch_bug(Kind::race, [&] { checker().launch(step, 3, counting<float>(97), counting<float>(96)); });
  CHECK(race.index == 32);
  CHECK(race.earlier->item == 31);
}

TEST_CASE("bug: the group's offset is left out") {
  const auto twice = kernel("twice", GroupSize{32}, [](Group g, In<float> x, Out<float> y) {
    g.each([&](Val<i32> t) { y[t] = 2 * x[g.id() * 32 + t]; });  // bug
  });
  catch_bug(Kind::race, [&] { checker().launch(twice, 2, counting<float>(64), counting<float>(64)); });
}

TEST_CASE("bug: a matrix is transposed in place by all its items") {
  const auto transpose = for_each("transpose", [](Val<i64> i, InOut<float> a) {
    const Val<float> value = a[i];    // bug
    a[i % 20 * 20 + i / 20] = value;  // bug
  });
  catch_bug(Kind::race, [&] { checker().launch(transpose, 400, counting<float>(400)); });
}

TEST_CASE("bug: elements that share a node assemble without atomics") {
  const auto assemble = for_each("assemble", [](Val<i64> element, In<i32> nodes, InOut<float4> force) {
    for (int corner = 0; corner < 2; ++corner) force[nodes[element + corner]] += Val<float4>(1);  // bug
  });
  catch_bug(Kind::race, [&] {
    checker().launch(assemble, 50, counting<i32>(51), Buffer(checker(), std::vector<float4>(51)));
  });
}

TEST_CASE("bug: neighbours set bits of one word") {
  const auto mark = for_each("mark", [](Val<i64> i, InOut<u32> bitmap) {
    bitmap[i / 32] |= Val<u32>(1) << i % 32;  // bug
  });
  catch_bug(Kind::race, [&] { checker().launch(mark, 64, counting<u32>(2)); });
}

TEST_CASE("bug: the maximum is atomic, and its place is not") {
  const auto locate = for_each("locate", [](Val<i64> i, In<i32> x, InOut<i32> best, Out<i64> place) {
    when(best.atomic(0).max(x[i]) < x[i], [&] { place[0] = i; });  // bug
  });
  catch_bug(Kind::race,
            [&] { checker().launch(locate, 32, counting<i32>(32), counting<i32>(1), counting<i64>(1)); });
}

TEST_CASE("bug: a chunk runs over into the single elements of the tail") {
  const auto clear = for_each("clear", [](Val<i64> i, Out<u8> x) {
    x.store_chunk(i, std::vector<Val<u8>>(16, 0));  // bug
    when(i < 3, [&] { x[61 + i] = 1; });            // bug
  });
  CHECK(catch_bug(Kind::race, [&] { checker().launch(clear, 4, counting<u8>(64)); }).index == 61);
}

TEST_CASE("bug: Scope::group on bins that all groups share") {
  const auto count = kernel("count", GroupSize{32}, [](Group g, Accum<u32> bins) {
    g.each([&](Val<i32> t) { bins.add(t % 4, 1, Scope::group); });  // bug
  });
  catch_bug(Kind::scope, [&] { checker().launch(count, 2, counting<u32>(4)); });
}

TEST_CASE("bug: a point that a group thinks its own is on its neighbour's edge") {
  const auto assemble = kernel("assemble", GroupSize{8}, [](Group g, Accum<float> force) {
    g.each([&](Val<i32> t) { force.add(g.id() * 8 + t, 1, Scope::group); });  // bug
    force.add(g.id() * 8 + 8, 1);                                             // bug
  });
  CHECK(catch_bug(Kind::scope, [&] { checker().launch(assemble, 3, counting<float>(25)); }).index == 8);
}

TEST_CASE("bug: a barrier of the whole launch, made of a counter") {
  const auto meet = kernel("meet", GroupSize{32}, [](Group g, InOut<i64> arrived) {
    arrived.atomic(0).add(1);
    loop([&] { break_if(arrived.atomic(0).load() == g.count()); });  // bug
  });
  catch_bug(Kind::hang, [&] { checker().launch(meet, 4, counting<i64>(1)); });
}

TEST_CASE("bug: a producer and a consumer on two streams, with no event") {
  const auto produce = for_each("produce", [](Val<i64> i, Out<i64> x) { x[i] = i; });                // bug
  const auto consume = for_each("consume", [](Val<i64> i, In<i64> x, Out<i64> y) { y[i] = x[i]; });  // bug
  const Finding clash = catch_bug(Kind::streams, [&] {
    const Buffer x = counting<i64>(100, "halo");
    const Buffer y = counting<i64>(10);
    checker().new_stream().launch(produce, 100, x);
    checker().launch(consume, 10, x.slice(90, 10), y);
  });
  CHECK(clash.buffer == "halo");
  CHECK(clash.earlier->kernel == "produce");
  CHECK(clash.earlier->item == 90);
  CHECK(clash.use.kernel == "consume");
  CHECK(clash.use.item == 0);
}

TEST_CASE("bug: a buffer is read back while another stream fills it") {
  const auto produce = for_each("produce", [](Val<i64> i, Out<i64> x) { x[i] = i; });  // bug
  catch_bug(Kind::streams, [&] {
    const Buffer<i64> x(checker(), 100);
    checker().new_stream().launch(produce, 100, x);
    x.read();  // bug
  });
}

TEST_CASE("bug: the next batch is uploaded over the one in use") {
  const auto total =
      for_each("total", [](Val<i64> i, In<i32> x, Accum<i32> sum) { sum.add(0, x[i]); });  // bug
  catch_bug(Kind::streams, [&] {
    const Stream copies = checker().new_stream();
    const Buffer<i32> batch(checker(), 64);
    const Buffer sum = counting<i32>(1);
    const std::vector<i32> host(64);
    for (int round = 0; round < 2; ++round) {
      copies.copy(host, batch);  // bug
      checker().stream().wait(copies.record());
      checker().launch(total, 64, batch, sum);
    }
  });
}

TEST_CASE("bug: the event is recorded before the work that it should cover") {
  catch_bug(Kind::streams, [] {
    const Stream side = checker().new_stream();
    const Buffer x = counting<float>(8);
    const Buffer y = counting<float>(8);
    const Event ready = side.record();
    side.fill(x, 1.5f);  // bug
    checker().stream().wait(ready);
    checker().stream().copy(x, y);  // bug
  });
}
