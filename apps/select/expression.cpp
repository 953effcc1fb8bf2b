#include "select/expression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <utility>

#include "table/text.hpp"

namespace sennit::app {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_ascii(char c) { return (c & 0x80) == 0; }
bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || !is_ascii(c);
}

class Lexer {
public:
  Lexer(const Expression& expression, std::string_view text) : expression_(expression), text_(text) {}

  Token next() {
    while (at_ < text_.size() && trimmed(text_.substr(at_, 1)).empty()) ++at_;
    Token token{.offset = at_, .length = 1};
    if (at_ == text_.size()) return token;
    refuse_typesetting(token);
    if (peek() == '\'' || peek() == '"' || peek() == '`') {
      token.kind = peek() == '\'' ? Token::Kind::text : Token::Kind::name;
      token.text = take_quoted(token);
    } else {
      token.kind = skip_bare();
      token.text = text_.substr(token.offset, at_ - token.offset);
    }
    token.length = at_ - token.offset;
    return token;
  }

private:
  char peek(std::size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }

  /// What a word processor makes of an expression would otherwise pass for part of a name.
  void refuse_typesetting(const Token& token) const {
    constexpr std::pair<std::string_view, std::string_view> typeset[] = {
        {"\u2018", "'"},  {"\u201c", "\""}, {"\u2212", "-"},  {"\u2013", "-"},
        {"\u2264", "<="}, {"\u2265", ">="}, {"\u2260", "!="}, {"\u00a0", "a plain space"}};
    for (const auto& [sign, plain] : typeset)
      if (text_.substr(at_).starts_with(sign))
        expression_.fail(token, fmt::format("type {} in place of '{}'", plain, sign));
  }

  /// Inside quotes, the quote is doubled.
  std::string take_quoted(const Token& token) {
    const char quote = text_[at_++];
    std::string contents;
    for (; at_ < text_.size(); ++at_) {
      if (peek() == quote && (++at_, peek()) != quote) return contents;
      contents += peek();
    }
    expression_.fail(token, "this quote is never closed");
  }

  Token::Kind skip_bare() {
    const bool is_number = is_digit(peek()) || (peek() == '.' && is_digit(peek(1)));
    if (is_number || is_letter(peek())) {
      while (is_letter(peek()) || is_digit(peek()) || peek() == '.' || (is_number && is_exponent_sign()))
        ++at_;
      return is_number ? Token::Kind::number : Token::Kind::word;
    }
    constexpr std::string_view pairs[] = {"<=", ">=", "<>", "!=", "==", "&&", "||"};
    at_ += std::find(std::begin(pairs), std::end(pairs), text_.substr(at_, 2)) != std::end(pairs) ? 2 : 1;
    return Token::Kind::sign;
  }

  bool is_exponent_sign() const { return (peek() == '-' || peek() == '+') && (text_[at_ - 1] | 0x20) == 'e'; }

  const Expression& expression_;
  std::string_view text_;
  std::size_t at_ = 0;
};

bool is_word(const Token& token, std::string_view word) {
  return (token.kind == Token::Kind::word || token.kind == Token::Kind::sign) &&
         equal_ignoring_case(token.text, word);
}

bool is_null(const Token& token) { return is_word(token, "null"); }

bool is_reserved(const Token& token) {
  constexpr std::string_view words[] = {"and", "or", "not", "between", "in", "is", "null", "true", "false"};
  return std::any_of(std::begin(words), std::end(words), [&](auto word) { return is_word(token, word); });
}

Term negation(Term term) {
  Term result{Term::Kind::negation};
  result.parts.push_back(std::move(term));
  return result;
}

Term comparison(Term::Kind kind, const Token& column, const Token& value) {
  return is_null(value) ? Term{Term::Kind::unknown, column} : Term{kind, column, {value}};
}

/// One of < <= = != >= >.
struct Relation {
  std::string_view sign;
  Term::Kind kind;
  Term::Kind mirrored;  ///< for a value on the left
  bool negated = false;

  Term between(const Token& column, const Token& value, bool value_is_left) const {
    Term term = comparison(value_is_left ? mirrored : kind, column, value);
    return negated ? negation(std::move(term)) : term;
  }
};

/// Recursive descent: OR binds loosest, then AND, then NOT.
class Parser {
public:
  Parser(const Expression& expression, std::string_view text)
      : expression_(expression), lexer_(expression, text), token_(lexer_.next()) {}

  Term whole() {
    Term term = any();
    if (is_word(token_, ")")) expression_.fail(token_, "this bracket was never opened");
    if (token_.kind != Token::Kind::end) expected("AND, OR or the end");
    return term;
  }

private:
  using Kind = Term::Kind;

  Token take() { return std::exchange(token_, lexer_.next()); }

  bool accept(std::string_view word) {
    if (!is_word(token_, word)) return false;
    take();
    return true;
  }

  void require(std::string_view word) {
    if (!accept(word)) expected(word);
  }

  [[noreturn]] void expected(std::string_view what) const {
    const bool ended = token_.kind == Token::Kind::end;
    expression_.fail(
        token_, fmt::format("expected {}, but found {}", what, ended ? "the end" : in_quotes(token_.text)));
  }

  Term chain(Kind kind, std::string_view word, Term (Parser::*part)()) {
    Term term{kind};
    do term.parts.push_back((this->*part)());
    while (accept(word));
    return term.parts.size() == 1 ? std::move(term.parts.front()) : std::move(term);
  }

  Term any() { return chain(Kind::any, "or", &Parser::all); }
  Term all() { return chain(Kind::all, "and", &Parser::factor); }

  Term factor() {
    if (!is_word(token_, "not") && !is_word(token_, "(")) return test();
    if (++depth_ > max_expression_depth)
      expression_.fail(token_,
                       fmt::format("brackets and NOT may be nested only {} deep", max_expression_depth));
    const bool is_bracket = take().text == "(";
    Term term = is_bracket ? any() : negation(factor());
    if (is_bracket && !accept(")")) expected("AND, OR or a closing bracket");
    --depth_;
    return term;
  }

  Term test() {
    if (++tests_ > max_expression_tests)
      expression_.fail(token_,
                       fmt::format("an expression may have only {} tests; IN takes many values as one",
                                   max_expression_tests));
    if (token_.kind == Token::Kind::number || token_.kind == Token::Kind::text || is_word(token_, "-") ||
        is_word(token_, "+")) {
      const Token left = value();
      const auto found = relation();
      if (!found) expected("a comparison such as < or =");
      return found->between(name(), left, true);
    }
    const Token column = name();
    if (const auto found = relation()) return found->between(column, value(), false);
    if (accept("is")) return null_test(column);
    if (accept("not")) return negation(membership(column));
    if (token_.kind == Token::Kind::end || is_word(token_, ")") || is_word(token_, "and") ||
        is_word(token_, "or"))
      return {Kind::one_of, column, {{Token::Kind::word, "true", column.offset, column.length}}};
    return membership(column);
  }

  Term null_test(const Token& column) {
    const bool negated = accept("not");
    require("NULL");
    const Term term{Kind::is_null, column};
    return negated ? negation(term) : term;
  }

  Term membership(const Token& column) {
    if (accept("in")) return list(column);
    if (!accept("between")) expected("a comparison such as < or =, BETWEEN, IN or IS NULL");
    const Token low = value();
    require("AND");
    const Token high = value();
    if (!is_null(low) && !is_null(high)) return {Kind::between, column, {low, high}};
    return {.kind = Kind::all,
            .parts = {comparison(Kind::greater_or_equal, column, low),
                      comparison(Kind::less_or_equal, column, high)}};
  }

  Term list(const Token& column) {
    Term term{Kind::one_of, column};
    if (!accept("(")) expected("a list of values in brackets");
    do {
      if (term.values.size() == max_list_values)
        expression_.fail(token_, fmt::format("a list may have only {} values", max_list_values));
      term.values.push_back(value());
    } while (accept(","));
    if (!accept(")")) expected("a comma or a closing bracket");
    if (std::erase_if(term.values, is_null) == 0) return term;
    return {.kind = Kind::any, .parts = {term, {Kind::unknown, column}}};
  }

  std::optional<Relation> relation() {
    constexpr Relation relations[] = {
        {"<", Kind::less, Kind::greater},         {"<=", Kind::less_or_equal, Kind::greater_or_equal},
        {">", Kind::greater, Kind::less},         {">=", Kind::greater_or_equal, Kind::less_or_equal},
        {"=", Kind::one_of, Kind::one_of},        {"==", Kind::one_of, Kind::one_of},
        {"!=", Kind::one_of, Kind::one_of, true}, {"<>", Kind::one_of, Kind::one_of, true}};
    for (const Relation& candidate : relations)
      if (accept(candidate.sign)) return candidate;
    return std::nullopt;
  }

  Token name() {
    if (token_.kind != Token::Kind::name && (token_.kind != Token::Kind::word || is_reserved(token_)))
      expected(is_reserved(token_) ? "a column's name (in double quotes, if it is a keyword)"
                                   : "a column's name");
    return take();
  }

  Token value() {
    if (accept("date") || accept("timestamp") || accept("time")) {
      if (token_.kind != Token::Kind::text) expected("a date or time in single quotes");
    }
    if (token_.kind == Token::Kind::text || is_null(token_) || is_word(token_, "true") ||
        is_word(token_, "false"))
      return take();
    if (token_.kind == Token::Kind::name)
      expression_.fail(
          token_, "expected a value; text takes single quotes, and double quotes are for columns' names");
    return number();
  }

  Token number() {
    const std::size_t start = token_.offset;
    const bool negative = accept("-");
    if (!negative) accept("+");
    if (token_.kind == Token::Kind::number && !parse_real(token_.text, '.'))
      expression_.fail(token_, fmt::format("{} is not a number", in_quotes(token_.text)));
    if (!parse_real(token_.text, '.') || token_.kind == Token::Kind::text)  // inf and nan are words
      expected("a number, or text or a date in single quotes");
    const Token digits = take();
    if (is_word(token_, "-") || is_word(token_, "/"))
      expression_.fail(token_, "there is no arithmetic here, and a date takes single quotes: '2024-01-31'");
    return {Token::Kind::number, (negative ? "-" : "") + digits.text, start,
            digits.offset + digits.length - start};
  }

  const Expression& expression_;
  Lexer lexer_;
  Token token_;
  int depth_ = 0;
  int tests_ = 0;
};

void collect_tests(const Term& term, std::vector<const Term*>& tests) {
  if (term.parts.empty()) tests.push_back(&term);
  for (const Term& part : term.parts) collect_tests(part, tests);
}

bool continues_letter(char c) { return (c & 0xc0) == 0x80; }

std::size_t count_letters(std::string_view text) {
  return text.size() - std::count_if(text.begin(), text.end(), continues_letter);
}

}  // namespace

Expression::Expression(std::string text) : text_(std::move(text)) {
  if (text_.size() > max_expression_bytes)
    throw std::runtime_error(
        fmt::format("the expression has {} bytes, and may have only {}", text_.size(), max_expression_bytes));
  root_ = Parser(*this, text_).whole();
}

std::vector<const Term*> Expression::tests() const {
  std::vector<const Term*> tests;
  collect_tests(root_, tests);
  return tests;
}

void Expression::fail(const Token& place, std::string_view problem) const {
  constexpr std::size_t context = 60;
  std::size_t first = place.offset - std::min(place.offset, context);
  std::size_t last = std::min(place.offset + context, text_.size());
  while (first > 0 && continues_letter(text_[first])) --first;
  while (last < text_.size() && continues_letter(text_[last])) ++last;
  const std::string before = (first > 0 ? "..." : "") + text_.substr(first, place.offset - first);
  const std::string rest = text_.substr(place.offset, last - place.offset);
  std::string line = before + rest + (last < text_.size() ? "..." : "");
  std::replace_if(
      line.begin(), line.end(), [](char c) { return is_ascii(c) && c < ' '; }, ' ');
  const std::size_t carets = std::max<std::size_t>(count_letters(rest.substr(0, place.length)), 1);
  throw std::runtime_error(fmt::format("{}\n  {}\n  {}{}", problem, line,
                                       std::string(count_letters(before), ' '), std::string(carets, '^')));
}

}  // namespace sennit::app
