#include "select/language/parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "select/language/lexer.hpp"
#include "select/language/literals.hpp"

namespace sennit::app {
namespace {

/// Other keywords count as such only where no column's name could stand.
bool is_reserved(const Token& token) {
  return is_any_word(token, {"and", "or", "not", "between", "in", "is", "null", "true", "false"});
}

bool ends_term(const Token& token) {
  return token.kind == Token::Kind::end ||
         is_any_word(token, {")", ",", "and", "or", "when", "then", "else", "end", "as"});
}

bool is_part_of_date(const Token& token) {
  return is_any_word(token,
                     {"year", "quarter", "month", "day", "dayofweek", "dow", "hour", "minute", "second"});
}

void check_function(const Expression& source, const Token& name) {
  if (is_part_of_date(name) ||
      is_any_word(name, {"abs", "cast", "coalesce", "date_trunc", "extract", "floor"}))
    return;
  if (is_any_word(name, {"sum", "avg", "mean", "min", "max", "count", "distinct"}))
    source.fail(name,
                "a total is an option, such as --sum; to use one in --derive, name it with AS, or put its "
                "heading in double quotes");
  source.fail(name,
              fmt::format("there is no function {}; the functions are: abs, cast, coalesce, date_trunc, "
                          "extract, floor, year, quarter, month, day, dayofweek, hour, minute, second",
                          in_quotes(name.text)));
}

bool is_null(const Token& token) { return is_word(token, "null"); }

Term negation(Term term) {
  Term result{Term::Kind::negation, term.token};
  result.parts.push_back(std::move(term));
  return result;
}

/// A bare column stands for a comparison with TRUE.
Term as_condition(Term term) {
  if (term.kind != Term::Kind::column) return term;
  return {
      Term::Kind::one_of, term.token, {{Token::Kind::word, "true", term.token.offset, term.token.length}}};
}

Term simple_test(Term::Kind kind, const Token& column, std::vector<Token> values) {
  using Kind = Term::Kind;
  if (std::ranges::none_of(values, is_null)) return {kind, column, values};
  if (kind == Kind::between)
    return {Kind::all,
            column,
            {},
            {simple_test(Kind::greater_or_equal, column, {values[0]}),
             simple_test(Kind::less_or_equal, column, {values[1]})}};
  std::erase_if(values, is_null);
  if (values.empty()) return {Kind::unknown, column};
  return {Kind::any, column, {}, {{kind, column, values}, {Kind::unknown, column}}};
}

/// Of the first part against the others; simple if it can be.
Term test_of(Term::Kind kind, const Token& sign, std::vector<Term> parts) {
  const auto others = std::span(parts).subspan(1);
  if (parts[0].kind != Term::Kind::column || !std::ranges::all_of(others, &Term::is_literal))
    return {kind, sign, {}, std::move(parts)};
  std::vector<Token> values(others.size());
  std::ranges::transform(others, values.begin(), &Term::token);
  return simple_test(kind, parts[0].token, values);
}

/// One of < <= = != >= >.
struct Relation {
  std::string_view sign;
  Term::Kind kind;
  Term::Kind mirrored;  ///< for a literal on the left
  bool negated = false;

  Term between(const Term& left, const Token& place, const Term& right) const {
    Term term =
        left.is_literal() ? test_of(mirrored, place, {right, left}) : test_of(kind, place, {left, right});
    return negated ? negation(std::move(term)) : term;
  }
};

/// Recursive descent: OR binds loosest, then AND, NOT, tests, sums and products.
class Parser {
public:
  explicit Parser(const Expression& source) : source_(source), lexer_(source), token_(lexer_.next()) {}

  Term condition() {
    Term term = as_condition(any());
    require_end("AND, OR or the end");
    return term;
  }

  std::vector<Item> items() {
    std::vector<Item> list;
    do {
      const std::size_t start = token_.offset;
      Item item{source_.with_root(any())};
      item.text = trimmed(std::string_view(source_.text()).substr(start, token_.offset - start));
      if (accept("as")) item.alias = name("a name for the result").text;
      list.push_back(std::move(item));
    } while (accept(","));
    require_end("AS, a comma or the end");
    return list;
  }

private:
  using Kind = Term::Kind;
  using Rule = Term (Parser::*)();

  Token take() { return std::exchange(token_, lexer_.next()); }
  Token following() const { return Lexer(lexer_).next(); }

  bool accept(std::string_view word) {
    if (!is_word(token_, word)) return false;
    take();
    return true;
  }

  void require(std::string_view word) {
    if (!accept(word)) expected(word == ")" ? "a closing bracket" : word);
  }

  void require_end(std::string_view what) const {
    if (is_word(token_, ")")) source_.fail(token_, "this bracket was never opened");
    if (token_.kind != Token::Kind::end) expected(what);
  }

  [[noreturn]] void expected(std::string_view what) const {
    const bool ended = token_.kind == Token::Kind::end;
    source_.fail(token_,
                 fmt::format("expected {}, but found {}", what, ended ? "the end" : in_quotes(token_.text)));
  }

  Term nested(Rule rule) {
    if (++depth_ > max_expression_depth)
      source_.fail(token_,
                   fmt::format("brackets, CASE and NOT may be nested only {} deep", max_expression_depth));
    Term term = (this->*rule)();
    --depth_;
    return term;
  }

  Term chain(Kind kind, std::string_view word, Rule part) {
    Term first = (this->*part)();
    if (!is_word(token_, word)) return first;
    Term term{kind, token_};
    term.parts.push_back(as_condition(std::move(first)));
    while (accept(word)) term.parts.push_back(as_condition((this->*part)()));
    return term;
  }

  Term any() { return chain(Kind::any, "or", &Parser::all); }
  Term all() { return chain(Kind::all, "and", &Parser::factor); }
  Term factor() { return accept("not") ? negation(as_condition(nested(&Parser::factor))) : test(); }

  Term test() {
    static constexpr Relation relations[] = {
        {"<", Kind::less, Kind::greater},         {"<=", Kind::less_or_equal, Kind::greater_or_equal},
        {">", Kind::greater, Kind::less},         {">=", Kind::greater_or_equal, Kind::less_or_equal},
        {"=", Kind::one_of, Kind::one_of},        {"==", Kind::one_of, Kind::one_of},
        {"!=", Kind::one_of, Kind::one_of, true}, {"<>", Kind::one_of, Kind::one_of, true}};
    const bool is_bracketed = is_word(token_, "(");
    test_start_ = token_.offset;
    Term left = sum();
    if (is_bracketed && left.is_condition() && ends_term(token_)) return left;
    if (++tests_ > max_expression_tests)
      source_.fail(
          token_, fmt::format("an expression may have only {} tests and results; IN takes many values as one",
                              max_expression_tests));
    if (ends_term(token_)) return left;
    const Token sign = token_;
    for (const Relation& relation : relations)
      if (accept(relation.sign)) return relation.between(left, sign, sum());
    const bool is_null_test = accept("is"), negated = accept("not");
    if (is_null_test) require("NULL");
    Term term = is_null_test ? test_of(Kind::is_null, sign, {left}) : membership(left);
    return negated ? negation(std::move(term)) : term;
  }

  Term membership(const Term& subject) {
    const Token word = token_;
    std::vector<Term> parts{subject};
    if (accept("like")) {
      if (token_.kind != Token::Kind::text) expected("a pattern in single quotes");
      return {Kind::like, take(), {}, parts};
    }
    if (accept("in")) {
      if (!accept("(")) expected("a list of values in brackets");
      do {
        if (parts.size() > max_list_values)
          source_.fail(token_, fmt::format("a list may have only {} values", max_list_values));
        parts.push_back(sum());
      } while (accept(","));
      if (!accept(")")) expected("a comma or a closing bracket");
      return test_of(Kind::one_of, word, std::move(parts));
    }
    if (!accept("between")) expected("a comparison such as < or =, BETWEEN, IN, LIKE or IS NULL");
    parts.push_back(sum());
    require("AND");
    parts.push_back(sum());
    return test_of(Kind::between, word, std::move(parts));
  }

  Term call(Token name, std::vector<Term> parts, std::vector<Token> words = {}) {
    name.text = lower_case(name.text);
    Term term = folded(source_, {Kind::call, name, std::move(words), std::move(parts)});
    if (!term.is_literal() && ++operations_ > max_expression_operations)
      source_.fail(name, fmt::format("an expression may have only {} operations", max_expression_operations));
    return term;
  }

  Term operations(std::initializer_list<std::string_view> signs, Rule operand) {
    Term term = (this->*operand)();
    while (is_any_word(token_, signs)) {
      const Token sign = take();
      term = call(sign, {term, (this->*operand)()});
    }
    return term;
  }

  Term sum() { return operations({"+", "-"}, &Parser::product); }
  Term product() { return operations({"*", "/", "%"}, &Parser::signed_value); }

  Term signed_value() {
    if (accept("+")) return nested(&Parser::signed_value);
    if (!is_word(token_, "-")) return value();
    const Token sign = take();
    return call(sign, {nested(&Parser::signed_value)});
  }

  Term value() {
    if (accept("(")) {
      Term term = nested(&Parser::any);
      if (!accept(")")) expected("AND, OR or a closing bracket");
      return term;
    }
    if (token_.kind == Token::Kind::text || is_any_word(token_, {"null", "true", "false"}))
      return {Kind::literal, take()};
    // Inf and NaN are numbers, except where a test starts: a column may have such a name.
    const bool is_bare = token_.kind == Token::Kind::word;
    if (token_.kind == Token::Kind::number ||
        (is_bare && token_.offset != test_start_ && parse_real(token_.text, '.')))
      return {Kind::literal, number()};
    return is_bare && !is_reserved(token_)
               ? after_word()
               : Term{Kind::column, name("a number, text in single quotes or a column's name")};
  }

  Term after_word() {
    const Token word = take();
    const bool has_text = token_.kind == Token::Kind::text;
    if (has_text && is_any_word(word, {"date", "timestamp", "time"}))
      return typed_moment(source_, word, take());
    if (is_word(word, "interval") && (has_text || token_.kind == Token::Kind::number)) return interval();
    const bool starts_case =
        is_word(token_, "when") || is_word(token_, "(") ||
        (token_.kind != Token::Kind::sign && !ends_term(token_) && !is_reserved(token_) &&
         !(is_word(token_, "like") && following().kind == Token::Kind::text));
    if (is_word(word, "case") && starts_case) return choice(word);
    return accept("(") ? function(word) : Term{Kind::column, word};
  }

  /// INTERVAL '90' DAY, INTERVAL 90 DAYS or INTERVAL '90 days'.
  Term interval() {
    Token count = take(), unit = count;
    const std::size_t space = count.text.find(' ');
    if (space == std::string::npos) {
      unit = name("a unit such as DAY");
    } else {
      unit.text = trimmed(std::string_view(count.text).substr(space));
      count.text.resize(space);
    }
    return {Kind::interval, count, {unit}};
  }

  Term choice(const Token& word) {
    Term term{Kind::choice, word};
    const int earlier = ++choices_;
    const std::optional<Term> subject =
        is_word(token_, "when") ? std::nullopt : std::optional(nested(&Parser::sum));
    // Each WHEN gets a copy of the subject, so copies of copies would multiply.
    if (subject && choices_ > earlier)
      source_.fail(word, "the value between CASE and WHEN cannot hold another CASE");
    do {
      const Token when = token_;
      require("WHEN");
      const Term asked = nested(&Parser::any);
      term.parts.push_back(subject ? test_of(Kind::one_of, when, {*subject, asked}) : as_condition(asked));
      require("THEN");
      term.parts.push_back(nested(&Parser::any));
    } while (is_word(token_, "when"));
    term.parts.push_back(accept("else")
                             ? nested(&Parser::any)
                             : Term{Kind::literal, {Token::Kind::word, "null", word.offset, word.length}});
    require("END");
    return term;
  }

  Term function(Token word) {
    check_function(source_, word);
    std::vector<Token> words;
    if (is_word(word, "extract")) {
      if (token_.kind == Token::Kind::text) token_.kind = Token::Kind::word;
      if (!is_part_of_date(token_)) expected("YEAR, QUARTER, MONTH, DAY, DAYOFWEEK, HOUR, MINUTE or SECOND");
      word = take();
      require("FROM");
    } else if (is_word(word, "date_trunc")) {
      if (token_.kind != Token::Kind::text) expected("a unit in single quotes, such as 'month'");
      words.push_back(take());
      require(",");
    }
    std::vector<Term> arguments;
    do arguments.push_back(nested(&Parser::any));
    while (accept(","));
    if (is_word(word, "cast")) {
      require("AS");
      words.push_back(name("DOUBLE or DATE"));
    }
    require(")");
    return call(word, std::move(arguments), std::move(words));
  }

  Token name(std::string_view what) {
    if (is_reserved(token_)) expected(fmt::format("{} (in double quotes, if it is a keyword)", what));
    if (token_.kind != Token::Kind::name && token_.kind != Token::Kind::word) expected(what);
    return take();
  }

  Token number() {
    if (!parse_real(token_.text, '.'))
      source_.fail(token_, fmt::format("{} is not a number", in_quotes(token_.text)));
    token_.kind = Token::Kind::number;
    return take();
  }

  const Expression& source_;
  Lexer lexer_;
  Token token_;
  std::size_t test_start_ = 0;
  int depth_ = 0;
  int tests_ = 0;
  int operations_ = 0;
  int choices_ = 0;
};

}  // namespace

Term parse_condition(const Expression& source) { return Parser(source).condition(); }

std::vector<Item> parse_items(const Expression& source) { return Parser(source).items(); }

}  // namespace sennit::app
