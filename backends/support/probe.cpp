#include "support/probe.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <random>

#include "ir/collective.hpp"
#include "runtime/cache.hpp"
#include "support/term.hpp"

namespace sennit::backend {
namespace {

using terms::Term;

/// Not a multiple of a subgroup, so that the last one is partial.
constexpr int probe_items = 102;

/// A kernel of one group that works on rows of T in place, with the driver's own arithmetic.
template <class T, std::size_t Columns>
class Experiment {
public:
  using Row = std::array<T, Columns>;

  explicit Experiment(std::vector<Row> given) : out(signature_for(given.size())), rows_(std::move(given)) {}

  void each_row(const std::function<void()>& body) {
    out.phase(out.number(ir::Scalar::i32, std::ssize(rows_)), [&](ir::Id row) {
      row_ = row;
      body();
    });
  }
  Term get(int column) { return get(column, row_); }
  Term get(int column, ir::Id row) { return {&out, out.load(access_to(column), type, row)[0]}; }
  void set(int column, Term value) { out.store(access_to(column), row_, {value.id}); }
  void add_to_first_row(int column, Term value) {
    out.append({.op = ir::Op::atomic,
                .type = type,
                .operands = {out.number(ir::Scalar::i32, 0), value.id},
                .access = access_to(column),
                .atomic = ir::Atomic::add});
  }

  std::vector<Row> run(Driver& driver) {
    const auto program = driver.compile(out.finish());
    const std::unique_ptr<Queue> queue = driver.make_queue(/*is_default=*/false);
    const i64 bytes = rows_.size() * sizeof(Row);
    const Region region{driver.allocate(bytes), 0, bytes};
    if (!region.allocation)
      throw OutOfMemory("the device has no memory left, so its driver cannot be probed");
    auto* const start = reinterpret_cast<std::byte*>(rows_.data());
    const Binding binding{&region, rows_.size()};
    queue->upload(start, region);
    queue->launch(program, 1, {&binding, 1});
    queue->download(region, start);
    queue->synchronize();
    return rows_;
  }

  ir::Builder out;

private:
  static constexpr ir::Scalar type = detail::scalar_of<T>();

  static ir::Signature signature_for(i64 rows) {
    return {.name = "probe",
            .group_size = probe_items,
            .parameters = {{.label = "rows", .argument = 0, .array = 0}},
            .arrays = {{"rows", ir::Role::in_out, type, sizeof(Row), sizeof(T), rows}}};
  }
  static ir::Access access_to(int column) { return {0, sizeof(Row), column * static_cast<int>(sizeof(T))}; }

  std::vector<Row> rows_;
  ir::Id row_ = 0;
};

/// An approximate division or root is wrong for several arguments in a hundred, and these are thousands.
template <class T>
void probe_floats(Driver& driver, const Traits& traits, FloatBehaviour& found) {
  enum Column : u8 {
    product,
    sum,
    less,
    size,
    halved,
    fused,
    quotient,
    root,
    times_zero,
    plus_zero,
    down,
    up,
    inward,
    nearest,
    count,
    columns
  };
  using Row = std::array<T, columns>;
  using Word = std::conditional_t<sizeof(T) == 4, u32, u64>;
  std::mt19937_64 random(1);
  const auto any_float = [&] {
    const auto bits = static_cast<Word>(random());
    return std::bit_cast<T>(random() % 16 == 0 ? bits >> 12 : bits);  // those are subnormal
  };
  std::vector<Row> cases(4096);
  for (Row& row : cases) {
    const T a = any_float();
    const T b = any_float();
    const auto digits = static_cast<T>(static_cast<i64>(random()) >> random() % 64);
    row = {a, b, -(a * b), digits == 0 ? -digits : digits / 8};
  }
  Experiment<T, columns> experiment(cases);
  experiment.each_row([&] {
    using ir::Op;
    const Term a = experiment.get(0);
    const Term b = experiment.get(1);
    const Term c = experiment.get(2);
    const Term d = experiment.get(3);
    const Term wide = traits.has_double ? a.to(ir::Scalar::f64) : a;
    int column = 0;
    for (const Term result :
         {a * b, a + b, one_if(a < b, a), magnitude(a), (wide * wide.real(0.5)).to(a.type()),
          a.apply(Op::fma, b, c), a / b, a.apply(Op::sqrt), d * 0, d + 0, d.apply(Op::floor),
          d.apply(Op::ceil), d.apply(Op::trunc), d.apply(Op::rint)})
      experiment.set(column++, result);
    experiment.add_to_first_row(count, a.number(1));
  });
  const std::vector<Row> results = experiment.run(driver);

  const auto is_subnormal = [](T x) { return std::fpclassify(x) == FP_SUBNORMAL; };
  const auto is_right = [&](Column column, bool with_subnormals = true) {
    for (std::size_t i = 0; i < cases.size(); ++i) {
      const T a = cases[i][0];
      const T b = cases[i][1];
      const T c = cases[i][2];
      const T d = cases[i][3];
      const T expected = Row{a * b,         a + b,         a < b ? T{1} : T{0},
                             std::abs(a),   a / 2,         std::fma(a, b, c),
                             a / b,         std::sqrt(a),  d * 0,
                             d + 0,         std::floor(d), std::ceil(d),
                             std::trunc(d), std::rint(d)}[column];
      const bool has_subnormal = std::ranges::any_of(std::array{a, b, c, expected}, is_subnormal);
      if (has_subnormal && !(with_subnormals && found.has_subnormals)) continue;
      const T result = results[i][column];
      if (std::isnan(expected) ? !std::isnan(result)
                               : std::bit_cast<Word>(result) != std::bit_cast<Word>(expected))
        return false;
    }
    return true;
  };
  // One driver can keep them in products, and flush them in comparisons.
  found.has_subnormals = std::ranges::all_of(std::array{product, sum, less, size, halved}, is_right);
  found.fuses = is_right(fused);
  if (sizeof(T) == 4 && found.has_subnormals && !found.fuses) {
    found.fuses = is_right(fused, /*with_subnormals=*/false);
    found.fuses_subnormals = !found.fuses;
  }
  found.rounds_quotients = is_right(quotient);
  found.rounds_roots = is_right(root);
  found.rounds_to_whole = is_right(down) && is_right(up) && is_right(inward) && is_right(nearest);
  found.respects_zeros = is_right(times_zero) && is_right(plus_zero);
  found.adds_atomically = results[0][count] == static_cast<T>(cases.size());
}

/// Each item takes its neighbour's number in a subgroup, searches a column for its own, and runs a long loop.
void probe_control(Driver& driver, int width, Behaviour& found) {
  constexpr ir::Scalar word = ir::Scalar::u32;
  constexpr u32 rounds = 70000;
  std::vector<std::array<u32, 4>> rows(probe_items);
  for (u32 i = 0; i < rows.size(); ++i) rows[i] = {i, rounds, i};
  Experiment<u32, 4> experiment(rows);
  ir::Builder& out = experiment.out;
  const ir::Access values = out.declare(ir::Role::per_item, "values", word, 1);
  const ir::Access lanes = out.declare(ir::Role::per_item, "lanes", ir::Scalar::i32, 1);
  const ir::Id zero = out.number(ir::Scalar::i32, 0);
  experiment.each_row([&] {
    out.store(values, zero, {experiment.get(0).id});
    out.store(lanes, zero, {(experiment.get(0) ^ 1).to(ir::Scalar::i32).id});
  });
  out.append({.op = ir::Op::collective,
              .collective = std::make_shared<ir::Collective>(ir::Collective{ir::Collective::Kind::shuffle,
                                                                            {{word, 0}},
                                                                            values.array,
                                                                            values.array,
                                                                            lanes.array,
                                                                            std::max(width, 2)})});
  experiment.each_row([&] {
    experiment.set(0, {&out, out.load(values, word, zero)[0]});

    const Term own = experiment.get(2);
    const ir::Id place = out.variable(zero);
    const ir::Id seen = out.variable(out.number(word, 0));
    out.repeat([&] {
      const Term next = experiment.get(2, out.get(place));
      out.set(seen, next.id);
      out.exit_if((own <= next).id);
      out.set(place, out.apply(ir::Op::add, out.get(place), 1));
    });
    experiment.set(3, {&out, out.get(seen)});

    // This comes last, as it may use up the rounds that the driver allows.
    const ir::Id state = out.variable(out.number(word, 0));
    out.loop(out.number(word, 0), experiment.get(1).id, out.number(word, 1), [&](ir::Id) {
      out.set(state, (Term{&out, out.get(state)} * 5 + 1).id);
    });
    experiment.set(1, {&out, out.get(state)});
  });
  rows = experiment.run(driver);

  u32 state = 0;
  for (u32 i = 0; i < rounds; ++i) state = state * 5 + 1;
  for (u32 i = 0; i < rows.size(); ++i) {
    if (rows[i][0] != (i ^ 1)) found.shuffles_in_order = false;
    if (rows[i][1] != state) found.finishes_loops = false;
    if (rows[i][3] != i) found.keeps_loop_results = false;
  }
}

/// Calls `visit(finding, flaw)` for each finding, in the order in which they are stored.
template <class Findings, class Visit>
void for_each_finding(Findings& all, const Visit& visit) {
  visit(all.finishes_loops, "cuts long loops short");
  visit(all.keeps_loop_results, "loses the results of items that leave a loop early");
  visit(all.shuffles_in_order, "orders a subgroup's items in a way of its own");
  for (const auto& [of, type] : {std::pair(&all.floats, "float"), std::pair(&all.doubles, "double")}) {
    visit(of->has_subnormals, fmt::format("flushes subnormal {}s", type));
    visit(of->fuses, fmt::format("does not fuse {} fma", type));
    visit(of->fuses_subnormals, fmt::format("flushes subnormal {}s in fma", type));
    visit(of->rounds_quotients, fmt::format("approximates {} division", type));
    visit(of->rounds_roots, fmt::format("approximates {} roots", type));
    visit(of->rounds_to_whole, fmt::format("rounds {}s to whole numbers wrongly", type));
    visit(of->respects_zeros, fmt::format("optimises {} zeros away", type));
    visit(of->adds_atomically, fmt::format("loses atomic additions of {}s", type));
  }
}

std::string run_probe(Driver& driver, const Traits& traits) {
  Behaviour found;
  probe_floats<float>(driver, traits, found.floats);
  if (traits.has_double) probe_floats<double>(driver, traits, found.doubles);
  probe_control(driver, traits.subgroup_width, found);
  std::string findings;
  for_each_finding(found, [&](bool holds, std::string_view) { findings += holds ? '1' : '0'; });
  return findings;
}

}  // namespace

std::string Behaviour::flaws() const {
  std::string words;
  for_each_finding(*this, [&](bool holds, std::string_view flaw) {
    if (!holds) words.append(words.empty() ? "" : ", ").append(flaw);
  });
  return words;
}

Behaviour probe(const DeviceInfo& device, std::string_view identity,
                const std::function<std::unique_ptr<Driver>()>& open) {
  const std::string findings = cached_binary({"the probe, version 6", identity}, [&] {
                                 return run_probe(*open(), device.traits);
                               }).binary;
  Behaviour found;
  std::size_t place = 0;
  for_each_finding(found, [&](bool& holds, std::string_view) { holds = findings.at(place++) == '1'; });
  return found;
}

}  // namespace sennit::backend
