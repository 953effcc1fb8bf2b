// A scan becomes a loop that one item runs for each run of values. That takes any operator, and the adjoint
// already knows loops.

#include <algorithm>

#include "derivatives/structure.hpp"

namespace sennit::derivatives {
namespace {

class CollectiveExpansion {
public:
  CollectiveExpansion(const Kernel& source, Rewriter& out, Id old)
      : out_(out),
        instruction_(source[old]),
        collective_(*instruction_.collective),
        fields_(collective_.fields),
        size_(source.group_size),
        rows_(source.arrays[collective_.from].count),
        inputs_(new_sequence()) {
    on_each_value([&](Id place, Id k) {
      store_element(out_, inputs_, fields_, place, load_element(out_, collective_.from, fields_, k));
    });
  }

  void shuffle() {
    on_each_value([&](Id place, Id k) {
      const Id item = out_.apply(Op::rem, place, size_);
      const Id wanted = load_element(out_, collective_.lanes, std::array{Field{Scalar::i32, 0}},
                                     out_.number(Scalar::i32, 0))[0];
      const Id source = out_.apply(Op::add, {out_.apply(Op::bit_and, item, -collective_.width),
                                             out_.apply(Op::bit_and, wanted, collective_.width - 1)});
      const Id moved = out_.apply(Op::add, {out_.apply(Op::sub, {place, item}), source});
      const Id from = out_.select(out_.apply(Op::lt, source, size_), moved, place);
      store_element(out_, collective_.to, fields_, k, load_element(out_, inputs_, fields_, from));
    });
  }

  void combine() {
    const bool is_whole = collective_.width == 0;
    const i64 length = is_whole ? size_ * rows_ : collective_.width;
    std::vector<Id> left;
    std::vector<Id> identity;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      left.push_back(out_.mapped(instruction_.operands[i]));
      identity.push_back(out_.get(left[i]));
    }
    const int totals = new_sequence();
    out_.phase(out_.number(Scalar::i32, size_ * rows_ / length),
               [&](Id run) { scan(totals, out_.apply(Op::mul, run, length), length); });
    for (std::size_t i = 0; i < left.size(); ++i) out_.map(instruction_.operands[i], left[i]);

    if (is_whole) {
      const std::vector<Id> total = load_element(out_, totals, fields_, out_.number(Scalar::i32, length - 1));
      for (std::size_t i = 0; i < left.size(); ++i) out_.set(left[i], total[i]);
      if (collective_.kind == Collective::Kind::reduce) return;
    }
    on_each_value([&](Id place, Id k) {
      const Id lane = out_.apply(Op::rem, place, length);
      const bool is_exclusive = collective_.kind == Collective::Kind::exclusive_scan;
      if (is_exclusive) place = out_.apply(Op::max, out_.apply(Op::sub, place, 1), 0);
      if (collective_.kind == Collective::Kind::reduce) place = out_.apply(Op::bit_or, place, length - 1);
      std::vector<Id> value = load_element(out_, totals, fields_, place);
      for (std::size_t i = 0; is_exclusive && i < value.size(); ++i)
        value[i] = out_.select(out_.apply(Op::eq, lane, 0), identity[i], value[i]);
      store_element(out_, collective_.to, fields_, k, value);
    });
  }

private:
  int new_sequence() {
    Array sequence = out_.kernel().arrays[collective_.from];
    sequence.label = "collective";
    sequence.role = Role::shared;
    sequence.count *= size_;
    return add_array(out_.kernel(), sequence);
  }

  void on_each_value(const std::function<void(Id place, Id k)>& body) {
    on_each_item(out_, [&](Id item) {
      for_each_below(out_, rows_, [&](Id k) {
        body(out_.apply(Op::add, {out_.apply(Op::mul, k, size_), item}), k);
      });
    });
  }

  void scan(int totals, Id first, i64 length) {
    const auto begin_side = [&](std::size_t side, Id place) {
      const std::vector<Id> value = load_element(out_, inputs_, fields_, place);
      for (std::size_t i = 0; i < value.size(); ++i)
        out_.map(instruction_.operands[side * value.size() + i], out_.variable(value[i]));
    };
    const auto keep_left = [&](Id place) {
      std::vector<Id> value(fields_.size());
      for (std::size_t i = 0; i < value.size(); ++i)
        value[i] = out_.get(out_.mapped(instruction_.operands[i]));
      store_element(out_, totals, fields_, place, value);
    };
    begin_side(0, first);
    keep_left(first);
    const Id one = out_.number(Scalar::i32, 1);
    const Id end = out_.number(Scalar::i32, length);
    const Id lane = out_.open(
        {.op = Op::loop, .type = Scalar::i32, .operands = {one, end, one}, .where = instruction_.where});
    const Id place = out_.apply(Op::add, {first, lane});
    begin_side(1, place);
    out_.copy(instruction_.body);
    keep_left(place);
    out_.close();
  }

  Rewriter& out_;
  const Instruction& instruction_;
  const Collective& collective_;
  const std::vector<Field>& fields_;
  const i64 size_;
  const i64 rows_;
  const int inputs_;
};

}  // namespace

std::optional<Op> simple_reduction(const Kernel& kernel, const Instruction& collective) {
  if (!is_collective(collective, Collective::Kind::reduce) || collective.collective->width > 0)
    return std::nullopt;
  const std::size_t parts = collective.operands.size() / 2;
  const auto is_value_of = [&](Id value, std::size_t variable) {
    return kernel[value].op == Op::get && kernel[value].operands[0] == collective.operands[variable];
  };
  std::set<Op> ops;
  std::size_t part = 0;
  for (const Id id : collective.body) {
    const Instruction& each = kernel[id];
    if (each.op == Op::get || is_pure(each.op)) continue;
    if (each.op != Op::set || part == parts || each.operands[0] != collective.operands[part])
      return std::nullopt;
    const Instruction& value = kernel[each.operands[1]];
    if (!is_float(value.type) || value.operands.size() != 2 || !is_value_of(value.operands[0], part) ||
        !is_value_of(value.operands[1], parts + part))
      return std::nullopt;
    ops.insert(value.op);
    ++part;
  }
  if (part < parts || ops.size() != 1) return std::nullopt;
  const Op op = *ops.begin();
  return op == Op::add || op == Op::min || op == Op::max ? std::optional(op) : std::nullopt;
}

Kernel expand_collectives(const Kernel& kernel, const Activity& activity) {
  return rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    const Instruction& each = kernel[old];
    if (each.op != Op::collective || !activity.values[old] || simple_reduction(kernel, each))
      return std::nullopt;
    if (is_collective(each, Collective::Kind::prefix)) {
      refuse(
          kernel, old,
          "g.prefix combines values that have a derivative, so the adjoint takes several launches, and is no "
          "single kernel to emit");
    }
    CollectiveExpansion expansion(kernel, out, old);
    is_collective(each, Collective::Kind::shuffle) ? expansion.shuffle() : expansion.combine();
    return old;
  });
}

}  // namespace sennit::derivatives
