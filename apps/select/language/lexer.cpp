#include "select/language/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "table/cells/text.hpp"

namespace sennit::app {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c & 0x80) != 0;
}

}  // namespace

Token Lexer::next() {
  while (at_ < text_.size() && trimmed(text_.substr(at_, 1)).empty()) ++at_;
  Token token{.offset = at_, .length = 1};
  if (at_ == text_.size()) return token;
  refuse_typesetting(token);
  if (is_digit(peek())) refuse_bare_date(token);
  if (peek() == '-' && peek(1) == '-')
    expression_.fail(token, "-- starts a comment in SQL, and there are none here; for two signs, write - -");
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

/// What a word processor makes of an expression would otherwise pass for part of a name.
void Lexer::refuse_typesetting(const Token& token) const {
  constexpr std::pair<std::string_view, std::string_view> typeset[] = {
      {"\u2018", "'"},  {"\u201c", "\""}, {"\u2212", "-"},  {"\u2013", "-"},
      {"\u2264", "<="}, {"\u2265", ">="}, {"\u2260", "!="}, {"\u00a0", "a plain space"}};
  for (const auto& [sign, plain] : typeset)
    if (text_.substr(at_).starts_with(sign))
      expression_.fail(token, fmt::format("type {} in place of '{}'", plain, sign));
}

/// Inside quotes, the quote is doubled.
std::string Lexer::take_quoted(const Token& token) {
  const char quote = text_[at_++];
  std::string contents;
  for (; at_ < text_.size(); ++at_) {
    if (peek() == quote && (++at_, peek()) != quote) return contents;
    contents += peek();
  }
  expression_.fail(token, "this quote is never closed");
}

Token::Kind Lexer::skip_bare() {
  const auto is_exponent_sign = [&] {
    return (peek() == '-' || peek() == '+') && (text_[at_ - 1] | 0x20) == 'e';
  };
  const bool is_number = is_digit(peek()) || (peek() == '.' && is_digit(peek(1)));
  if (is_number || is_letter(peek())) {
    while (is_letter(peek()) || is_digit(peek()) || peek() == '.' || (is_number && is_exponent_sign())) ++at_;
    return is_number ? Token::Kind::number : Token::Kind::word;
  }
  constexpr std::string_view pairs[] = {"<=", ">=", "<>", "!=", "==", "&&", "||"};
  at_ += std::find(std::begin(pairs), std::end(pairs), text_.substr(at_, 2)) != std::end(pairs) ? 2 : 1;
  return Token::Kind::sign;
}

/// It would pass for a subtraction or a division.
void Lexer::refuse_bare_date(Token token) const {
  const std::string_view run = text_.substr(at_, text_.find_first_not_of("0123456789-/", at_) - at_);
  token.length = run.size();
  if (parse_moment(run, DateOrder::day_first) || parse_moment(run, DateOrder::month_first))
    expression_.fail(token, "a date takes single quotes, as in '2024-01-31'; for arithmetic, add spaces");
}

bool is_word(const Token& token, std::string_view word) {
  return (token.kind == Token::Kind::word || token.kind == Token::Kind::sign) &&
         equal_ignoring_case(token.text, word);
}

bool is_any_word(const Token& token, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return is_word(token, word); });
}

}  // namespace sennit::app
