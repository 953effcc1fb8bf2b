#include <map>

#include "ir/builder.hpp"
#include "ir/ranges.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

class ReciprocalDivision {
public:
  explicit ReciprocalDivision(const Kernel& kernel)
      : kernel_(kernel),
        ranges_(find_ranges(kernel)),
        is_given_(kernel.code.size()),
        out_(kernel, [this](Rewriter&, Id old) { return replace(old); }) {
    walk(kernel, kernel.body, [&](Id id) {
      const Instruction& each = kernel[id];
      const bool is_own = each.op == Op::parameter && kernel.parameters[each.immediate].argument >= 0;
      const bool is_leaf_given = is_own || each.op == Op::constant || each.op == Op::extent ||
                                 (each.op == Op::size && kernel.array_of(each).is_buffer());
      is_given_[id] = !is_float(each.type) &&
                      (is_leaf_given ||
                       (is_pure(each.op) &&
                        std::ranges::all_of(each.operands, [&](Id operand) { return is_given_[operand]; })));
    });
  }

  Kernel run() {
    out_.copy(kernel_.body);
    return out_.finish();
  }

private:
  Id add_to(Formula& formula, std::map<Id, Id>& places, Id old) const {
    if (const auto found = places.find(old); found != places.end()) return found->second;
    Instruction step = kernel_[old];
    for (Id& operand : step.operands) operand = add_to(formula, places, operand);
    formula.push_back(std::move(step));
    return places[old] = formula.size() - 1;
  }

  /// The place of a divisor's two parameters.
  std::size_t parameters_for(Id divisor) {
    Kernel& kernel = out_.kernel();
    const auto [entry, is_new] = parameters_.try_emplace(divisor, kernel.parameters.size());
    if (is_new) {
      std::map<Id, Id> places;
      Formula& formula = kernel.divisors.emplace_back();
      const Id value = add_to(formula, places, divisor);
      if (ranges_[divisor].low < 0)
        formula.push_back({.op = Op::abs, .type = Scalar::i32, .operands = {value}});
      kernel.parameters.push_back({.label = "multiplier", .argument = -1, .type = Scalar::u32});
      kernel.parameters.push_back({.label = "shift", .argument = -1, .type = Scalar::u32, .most = 31});
    }
    return entry->second;
  }

  /// Of a u32, as `Reciprocal` describes it.
  Id quotient_of(Id number, bool is_short, Id divisor) {
    const std::size_t first = parameters_for(divisor);
    const Id multiplier = out_.append({.op = Op::parameter, .type = Scalar::u32, .immediate = first});
    const Id shift = out_.append({.op = Op::parameter, .type = Scalar::u32, .immediate = first + 1});
    const Scalar type = is_short ? Scalar::u32 : Scalar::u64;
    const Id sum = out_.apply(
        Op::add, {out_.cast(type, out_.apply(Op::mul_high, {number, multiplier})), out_.cast(type, number)});
    const Id quotient = out_.cast(Scalar::u32, out_.apply(Op::shr, {sum, out_.cast(type, shift)}));
    if (is_short) return quotient;
    return out_.select(out_.apply(Op::eq, multiplier, 0), out_.number(Scalar::u32, 0), quotient);
  }

  /// Tells range analysis what it knew of the division.
  Id within(Id value, const Range& range) {
    const Scalar type = out_.type_of(value);
    if (range.low < 0 || range.high >= highest(Scalar::i32)) return value;
    return out_.cast(type, out_.apply(Op::min, out_.cast(Scalar::u32, value), static_cast<i64>(range.high)));
  }

  std::optional<Id> replace(Id old) {
    constexpr std::size_t most_divisors = 8;
    const Instruction& each = kernel_[old];
    if (each.op != Op::div && each.op != Op::rem) return std::nullopt;
    if (each.type != Scalar::i32 && each.type != Scalar::u32) return std::nullopt;
    const Id divisor = each.operands[1];
    if (!is_given_[divisor] || integer_of(kernel_, divisor) || !ranges_[divisor].fits(Scalar::i32))
      return std::nullopt;
    if (parameters_.size() == most_divisors && !parameters_.contains(divisor)) return std::nullopt;

    const Range& range = ranges_[each.operands[0]];
    const Id dividend = out_.mapped(each.operands[0]);
    const bool is_short = range.within(-highest(Scalar::i32), highest(Scalar::i32));
    const Id magnitude = out_.cast(Scalar::u32, range.low < 0 ? out_.apply(Op::abs, {dividend}) : dividend);
    Id quotient = out_.cast(each.type, quotient_of(magnitude, is_short, divisor));
    for (const Id operand : each.operands) {
      if (ranges_[operand].low >= 0) continue;
      quotient =
          out_.select(out_.apply(Op::lt, out_.mapped(operand), 0), out_.apply(Op::neg, {quotient}), quotient);
    }
    if (each.op == Op::div) return within(quotient, ranges_[old]);
    return within(out_.apply(Op::sub, {dividend, out_.apply(Op::mul, {quotient, out_.mapped(divisor)})}),
                  ranges_[old]);
  }

  const Kernel& kernel_;
  const std::vector<Range> ranges_;
  /// Whether the host can work a value out from the launch's arguments.
  std::vector<bool> is_given_;
  Rewriter out_;
  std::map<Id, std::size_t> parameters_;
};

}  // namespace

Kernel multiply_by_reciprocals(const Kernel& kernel) { return ReciprocalDivision(kernel).run(); }

}  // namespace sennit::passes
