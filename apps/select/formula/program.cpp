#include "select/formula/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>

#include "select/formula/builder.hpp"
#include "select/language/lexer.hpp"
#include "select/language/literals.hpp"
#include "select/scan/condition.hpp"
#include "table/table.hpp"

namespace sennit::app {
namespace {

/// Walks an expression's terms. Negations are pushed down to the tests, where a null passes neither a test
/// nor its negation.
class Compiler {
public:
  Compiler(const Expression& source, const Schema& schema)
      : source_(source), schema_(schema), builder_(source) {}

  Program finish(int result, std::optional<Field> field) {
    Program program{builder_.finish(), result, std::move(field)};
    if (has_too_many_sources(program.steps))
      source_.fail(
          source_.root().token,
          fmt::format("an expression that computes may have only {} columns, patterns and separate tests",
                      max_sources));
    return program;
  }

  int condition(const Term& term, bool negated = false) {
    if (term.is_simple()) return simple(negated ? Term{Kind::negation, term.token, {}, {term}} : term);
    if (term.kind == Kind::negation) return condition(term.parts[0], !negated);
    if (term.kind == Kind::all || term.kind == Kind::any) return junction(term, negated);
    if (term.kind == Kind::like) return like(term, negated);
    if (term.is_condition()) return test(term, negated);
    const Typed flag = value(term);
    if (!flag.is(ColumnType::boolean) && !flag.is(ColumnType::empty))
      source_.fail(term.token, "this is not a condition: it needs a comparison such as < or =");
    return is_one(flag.step, negated, term.token);
  }

  /// A literal takes its meaning from what it stands `beside`.
  Typed value(const Term& term, ColumnType beside = ColumnType::empty) {
    switch (term.kind) {
      case Kind::column: return column(term.token);
      case Kind::literal: return literal(term.token, beside);
      case Kind::interval:
        source_.fail(term.token, "an INTERVAL must follow a date or a timestamp, after + or -");
      case Kind::call: return call(term);
      case Kind::choice: return choice(term);
      default: return flag(term);
    }
  }

private:
  using Kind = Term::Kind;
  using Op = Step::Op;

  int simple(const Term& term) {
    Step step{.op = Op::test, .test = source_.with_root(term)};
    step.columns = columns_of(*step.test, schema_.names);
    check_literals(*step.test, schema_);
    return builder_.add(std::move(step), term.token);
  }

  int join(bool needs_all, std::span<const int> conditions, const Token& place) {
    int joined = conditions.front();
    for (const int next : conditions.subspan(1))
      joined = builder_.add({needs_all ? Op::both : Op::either, {joined, next}}, place);
    return joined;
  }

  /// Its simple parts become one test.
  int junction(const Term& term, bool negated) {
    Term simple_parts{term.kind, term.token};
    std::vector<int> conditions;
    for (const Term& part : term.parts) {
      if (part.is_simple())
        simple_parts.parts.push_back(part);
      else
        conditions.push_back(condition(part, negated));
    }
    if (!simple_parts.parts.empty()) conditions.push_back(condition(simple_parts, negated));
    return join((term.kind == Kind::all) != negated, conditions, term.token);
  }

  int is_one(int step, bool negated, const Token& place) {
    return builder_.add(
        {.op = Op::equal, .operands = {step, builder_.integer(1, place).step}, .immediate = negated}, place);
  }

  int like(const Term& term, bool negated) {
    const Term& subject = term.parts[0];
    if (subject.kind != Kind::column) source_.fail(subject.token, "LIKE needs a column on its left");
    const Typed codes = stored(subject.token);
    if (codes.is(ColumnType::empty)) return codes.step;
    if (!codes.field.is_text()) builder_.refuse(term.token, "text", codes);
    return is_one(
        builder_.add({.op = Op::like, .operands = {codes.step}, .text = term.token.text}, term.token),
        negated, term.token);
  }

  int test(const Term& term, bool negated) {
    std::vector<Typed> operands = values(term.parts);
    if (term.kind == Kind::is_null)
      return negated ? operands[0].step : builder_.add({Op::is_null, {operands[0].step}}, term.token);
    // Numbers or dates that stayed text, for a stray cell, would be put in a wrong order without a word.
    for (const Typed& operand : operands)
      if (term.kind != Kind::one_of && operand.field.is_text() && !operand.field.note.empty())
        source_.fail(term.token,
                     describe(operand.field) + "; to put it in order as text, name it in --as-text");
    const ColumnType type =
        builder_.unify(operands, term.token).is_floating() ? ColumnType::float64 : ColumnType::int64;
    const auto compare = [&](Op op, std::size_t left, std::size_t right) {
      return builder_.add({op, {operands[left].step, operands[right].step}, type, negated}, term.token);
    };
    switch (term.kind) {
      case Kind::less: return compare(Op::less, 0, 1);
      case Kind::less_or_equal: return compare(Op::less_or_equal, 0, 1);
      case Kind::greater: return compare(Op::less, 1, 0);
      case Kind::greater_or_equal: return compare(Op::less_or_equal, 1, 0);
      case Kind::between:
        return join(!negated, std::array{compare(Op::less_or_equal, 1, 0), compare(Op::less_or_equal, 0, 2)},
                    term.token);
      default: break;
    }
    std::vector<int> equalities;
    for (std::size_t i = 1; i < operands.size(); ++i) equalities.push_back(compare(Op::equal, 0, i));
    return join(negated, equalities, term.token);
  }

  /// Values that will be combined, so that literals take after the others. Arithmetic is on doubles;
  /// otherwise a literal beside float32 values is one of them, as in a simple test.
  std::vector<Typed> values(std::span<const Term> terms, bool for_arithmetic = false) {
    std::vector<Typed> found(terms.size());
    const auto is_open = [](const Term& term) { return term.is_literal() && !term.token.is_moment; };
    ColumnType beside = ColumnType::empty;
    bool are_float32 = !for_arithmetic;
    for (const bool literals : {false, true}) {
      for (std::size_t i = 0; i < terms.size(); ++i) {
        if (is_open(terms[i]) != literals) continue;
        found[i] =
            value(terms[i], are_float32 && beside == ColumnType::float64 ? ColumnType::float32 : beside);
        if (found[i].is(ColumnType::empty)) continue;
        are_float32 = are_float32 && found[i].is_float32;
        if (!found[i].is_exact()) beside = found[i].field.type;
      }
    }
    return found;
  }

  Typed stored(const Token& name) {
    const std::size_t place = find_column(schema_.names, name.text);
    return builder_.input(place, schema_.field(place), name);
  }

  Typed column(const Token& name) {
    Typed input = stored(name);
    if (input.field.is_text()) input.step = builder_.add({Op::rank, {input.step}}, name);
    return input;
  }

  Typed literal(const Token& token, ColumnType beside) {
    using enum ColumnType;
    if (is_word(token, "null")) return builder_.null(token);
    if (token.kind == Token::Kind::word)
      return builder_.constant(is_word(token, "true"), {.type = boolean}, token);
    if (token.is_moment) return moment(token, parse_time_of_day(trimmed(token.text)).has_value());
    if (token.kind == Token::Kind::text) {
      if (beside == date || beside == timestamp || beside == time) return moment(token, beside == time);
      return {builder_.add({.op = Op::text, .text = token.text}, token), {.type = text}, token};
    }
    if (beside == float32 || beside == float64 ||
        token.text.find_first_not_of("-.0123456789") != std::string::npos)
      return real(token, beside == float32);
    const std::optional<Decimal> number = decimal_of(token);
    if (!number)
      source_.fail(token,
                   "an exact number may have only 18 digits; with an exponent, such as e0, it is a double");
    return builder_.constant(number->units, ProgramBuilder::exact_field(number->scale), token);
  }

  /// A number that is out of a float32's range keeps its value.
  Typed real(const Token& token, bool as_float32) {
    double number = *parse_real(token.text, '.');
    const float nearest = std::strtof(token.text.c_str(), nullptr);
    if (as_float32 && std::isfinite(nearest) && nearest != 0) number = nearest;
    Typed result =
        builder_.constant(std::bit_cast<std::int64_t>(number), {.type = ColumnType::float64}, token);
    result.is_float32 = as_float32;
    return result;
  }

  Typed moment(const Token& token, bool is_time) {
    const std::optional<Moment> when =
        is_time ? parse_time_of_day(trimmed(token.text)) : moment_of(source_, token);
    if (!when) source_.fail(token, "expected a time such as '13:05:00'");
    if (!when->has_time)
      return builder_.constant(std::int64_t(when->nanoseconds / nanoseconds_a_day),
                               {.type = ColumnType::date}, token);
    int scale = 0;
    while (when->nanoseconds % power_of_ten(9 - scale) != 0) scale += 3;
    const Int128 units = when->nanoseconds / power_of_ten(9 - scale);
    if (units != std::int64_t(units)) source_.fail(token, "nanoseconds reach only from 1678 to 2261");
    return builder_.constant(std::int64_t(units),
                             {.type = is_time ? ColumnType::time : ColumnType::timestamp, .scale = scale},
                             token);
  }

  Typed call(const Term& term) {
    const Token& name = term.token;
    const bool is_sign = name.kind == Token::Kind::sign;
    if (is_sign && term.parts.size() == 1) {
      const Typed operand = value(term.parts[0]);
      Typed negated = builder_.arithmetic({name.kind, "*", name.offset, name.length}, operand,
                                          builder_.integer(-1, name));
      negated.is_float32 = operand.is_float32;
      return negated;
    }
    if (term.parts.back().kind == Kind::interval && is_any_word(name, {"+", "-"})) {
      const Period period = period_of(source_, term.parts[1], name);
      if (period.months != 0)
        source_.fail(term.parts[1].token, "months and years can be added only to a date in quotes");
      return builder_.shifted(value(term.parts[0]), period, name);
    }
    std::vector<Typed> operands = values(term.parts, is_sign);
    if (is_sign) return builder_.arithmetic(name, operands[0], operands[1]);
    if (name.text == "coalesce") return first_of({}, operands, name);
    if (operands.size() > 1) source_.fail(name, "only coalesce takes several values");
    Typed result = builder_.function(name, term.values, operands[0]);
    result.is_float32 = operands[0].is_float32 && name.text == "abs";
    result.place = {Token::Kind::sign, name.text, name.offset, name.length};  // It is no longer its operand.
    return result;
  }

  /// The first result whose condition holds, or else the last. Without conditions, the first that is not
  /// null.
  Typed first_of(std::span<const int> conditions, std::span<Typed> results, const Token& place) {
    const auto noted =
        std::ranges::find_if(results, [](const Typed& result) { return !result.field.note.empty(); });
    const Field origin = noted != results.end() ? noted->field : Field();
    const bool is_float32 = std::ranges::all_of(
        results, [](const Typed& result) { return result.is_float32 || result.is(ColumnType::empty); });
    Field field = builder_.unify(results, place);
    field.name = origin.name;
    field.note = origin.note;
    int chosen = results.back().step;
    for (std::size_t i = results.size() - 1; i-- > 0;) {
      const int step = results[i].step;
      chosen = builder_.add({Op::choose,
                             {conditions.empty() ? step : conditions[i], step, chosen},
                             field.is_floating() ? field.type : ColumnType::int64},
                            place);
    }
    return {chosen, field, place, is_float32 && field.is_floating()};
  }

  Typed choice(const Term& term) {
    std::vector<int> conditions;
    std::vector<Term> outcomes;
    for (std::size_t i = 0; i + 1 < term.parts.size(); i += 2) {
      conditions.push_back(condition(term.parts[i]));
      outcomes.push_back(term.parts[i + 1]);
    }
    outcomes.push_back(term.parts.back());
    std::vector<Typed> results = values(outcomes);
    return first_of(conditions, results, term.token);
  }

  /// A condition as true, false or null.
  Typed flag(const Term& term) {
    const Field boolean{.type = ColumnType::boolean};
    std::array results{builder_.constant(1, boolean, term.token), builder_.constant(0, boolean, term.token),
                       builder_.null(term.token)};
    return first_of(std::array{condition(term), condition(term, true)}, results, term.token);
  }

  const Expression& source_;
  const Schema& schema_;
  ProgramBuilder builder_;
};

}  // namespace

bool has_too_many_sources(std::span<const Step> steps) {
  const auto is_source = [](const Step& step) {
    return !step.columns.empty() || step.op == Step::Op::like || step.op == Step::Op::rank;
  };
  return std::ranges::count_if(steps, is_source) > max_sources;
}

std::string shape_of(std::span<const Step> steps) {
  std::string shape;
  for (const Step& step : steps) {
    const auto [has_no_nulls, is_known, has_range, fits, has_no_negative_factor] = step.promises;
    fmt::format_to(std::back_inserter(shape), ";{} {} {} {:d}{:d}{:d}{:d}{:d}{:d} {}", int(step.op),
                   int(step.type), step.immediate, step.is_coded, has_no_nulls, is_known, has_range, fits,
                   has_no_negative_factor, fmt::join(step.operands, " "));
  }
  return shape;
}

Program compile_value(const Expression& expression, const Schema& schema) {
  Compiler compiler(expression, schema);
  const Typed result = compiler.value(expression.root());
  return compiler.finish(result.step, result.field);
}

Program compile_condition(const Expression& expression, const Schema& schema) {
  Compiler compiler(expression, schema);
  return compiler.finish(compiler.condition(expression.root()), std::nullopt);
}

}  // namespace sennit::app
