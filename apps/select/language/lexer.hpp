#pragma once

#include "select/language/expression.hpp"

namespace sennit::app {

/// Cuts an expression's text into tokens. A copy looks ahead.
class Lexer {
public:
  explicit Lexer(const Expression& expression) : expression_(expression), text_(expression.text()) {}

  Token next();

private:
  char peek(std::size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  void refuse_typesetting(const Token& token) const;
  void refuse_bare_date(Token token) const;
  std::string take_quoted(const Token& token);
  Token::Kind skip_bare();

  const Expression& expression_;
  std::string_view text_;
  std::size_t at_ = 0;
};

/// Whether `token` is this keyword or sign, in any letter case and without quotes.
bool is_word(const Token& token, std::string_view word);
bool is_any_word(const Token& token, std::initializer_list<std::string_view> words);

}  // namespace sennit::app
