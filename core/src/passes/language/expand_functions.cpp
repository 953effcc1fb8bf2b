#include <algorithm>
#include <map>

#include "functions/fast.hpp"
#include "functions/short_floats.hpp"
#include "ir/builder.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

/// The machine on which a function's arithmetic becomes instructions.
struct Emitter {
  template <class T>
  using Value = Id;

  /// Where this thread's instructions go. A constant in a formula has no operand to tell it.
  static inline thread_local Builder* out = nullptr;

  template <class T>
  static Id constant(T value) {
    constexpr Scalar type = detail::scalar_of<T>();
    if constexpr (is_float(type)) {
      return out->constant(type, float_bits(type, value));
    } else {
      return out->constant(type, value);
    }
  }

  template <class To, class Compute, class... Ids>
  static Id apply(Op op, const Compute&, Ids... operands) {
    return emit(op, detail::scalar_of<To>(), {operands...});
  }

  template <class Body, class... Ids>
  static void rarely(Id condition, const Body& body, Ids&... changed) {
    if (const auto known = out->constant_of(condition)) return *known != 0 ? body() : void();
    carry_through({.op = Op::branch, .operands = {condition}, .immediate = rarely_taken}, [&](Id) { body(); },
                  {&changed...});
  }

  template <class Body, class... Ids>
  static void repeat(i32 count, const Body& body, Ids&... changed) {
    carry_through({Op::loop, Scalar::i32, {constant(0), constant(count), constant(1)}}, body, {&changed...});
  }

  template <class T, std::size_t N>
  static Id look_up(const char* label, const std::array<T, N>& table, Id index) {
    constexpr Scalar type = detail::scalar_of<T>();
    return out->load(out->declare_table(label, type, sizeof(T), std::as_bytes(std::span(table))), type,
                     index)[0];
  }

private:
  static Id emit(Op op, Scalar type, std::initializer_list<Id> operands) {
    return op == Op::bit_cast ? out->bit_cast(type, *operands.begin())
                              : out->apply(op, std::vector(operands));
  }

  /// Fills a region, with a variable for each value that its body replaces.
  static void carry_through(Instruction region, const std::function<void(Id)>& body,
                            const std::vector<Id*>& values) {
    std::vector<Id> variables;
    variables.reserve(values.size());
    for (const Id* value : values) variables.push_back(out->variable(*value));
    const auto read = [&] {
      for (std::size_t i = 0; i < values.size(); ++i) *values[i] = out->get(variables[i]);
    };
    const Id index = out->open(std::move(region));
    read();
    body(index);
    for (std::size_t i = 0; i < values.size(); ++i) out->set(variables[i], *values[i]);
    out->close();
    read();
  }
};

template <class T>
class Expander {
public:
  explicit Expander(bool is_fast) : is_fast_(is_fast) {}

  Id expand(Op op, Id a, Id b) {
    if (op == Op::sin) return functions::sin(reduced(a)).value;
    if (op == Op::cos) return functions::cos(reduced(a)).value;
    if (is_fast_) return functions::fast::elementary(op, Real::of(a), Real::of(b)).value;
    return functions::elementary(op, Real::of(a), Real::of(b)).value;
  }

private:
  using Real = functions::Number<T, Emitter>;

  /// The sine and the cosine of one angle share its reduction, whose branch no later pass would merge.
  const functions::Quadrants<Real>& reduced(Id angle) {
    auto found = angles_.find({&Emitter::out->block(), angle});
    if (found == angles_.end())
      found =
          angles_.emplace(std::pair(&Emitter::out->block(), angle), functions::in_quadrants(Real::of(angle)))
              .first;
    return found->second;
  }

  bool is_fast_;
  std::map<std::pair<const Block*, Id>, functions::Quadrants<Real>> angles_;
};

}  // namespace

Kernel expand_functions(const Kernel& kernel, const Target& target) {
  Expander<float> floats(kernel.fast_math);
  Expander<double> doubles(kernel.fast_math);
  return rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    const Instruction& call = kernel[old];
    if (kernel.fast_math &&
        target.vector_bytes > 0) {  // a CPU estimates a reciprocal root far sooner than it divides
      if (call.op == Op::rsqrt) return std::nullopt;
      if (call.op == Op::div && call.type == Scalar::f32 && kernel[call.operands[1]].op == Op::sqrt) {
        const Id inverse = out.apply(Op::rsqrt, {out.mapped(kernel[call.operands[1]].operands[0])});
        return out.apply(Op::mul, {out.mapped(call.operands[0]), inverse});
      }
    }
    if (is_short_conversion(call.op) && std::ranges::count(target.short_conversions, call.op) == 0) {
      Emitter::out = &out;
      return functions::convert_short(call.op,
                                      functions::Number<u32, Emitter>::of(out.mapped(call.operands[0])))
          .value;
    }
    if (!is_elementary(call.op)) return std::nullopt;
    // No device has a faster sine or cosine of a double, and ours share their work.
    const bool is_ours_faster = call.type == Scalar::f64 && (call.op == Op::sin || call.op == Op::cos);
    if (kernel.fast_math && target.has_fast_functions && !is_ours_faster) return std::nullopt;
    if (kernel.fast_math && call.type == Scalar::f32 &&
        std::ranges::count(target.fast_float_functions, call.op) > 0)
      return std::nullopt;
    Emitter::out = &out;
    const Id a = out.mapped(call.operands.front());
    const Id b = out.mapped(call.operands.back());
    return call.type == Scalar::f32 ? floats.expand(call.op, a, b) : doubles.expand(call.op, a, b);
  });
}

}  // namespace sennit::passes
