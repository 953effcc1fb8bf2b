#include "select/language/expression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "select/language/parser.hpp"

namespace sennit::app {
namespace {

void collect_leaves(const Term& term, std::vector<const Term*>& leaves) {
  if (term.parts.empty() && term.kind <= Term::Kind::column) leaves.push_back(&term);
  for (const Term& part : term.parts) collect_leaves(part, leaves);
}

bool continues_letter(char c) { return (c & 0xc0) == 0x80; }

std::size_t count_letters(std::string_view text) {
  return text.size() - std::count_if(text.begin(), text.end(), continues_letter);
}

}  // namespace

bool Term::is_simple() const {
  if (kind <= Kind::unknown) return parts.empty();
  return kind <= Kind::any && std::ranges::all_of(parts, &Term::is_simple);
}

Expression::Expression(std::string text, Term root) : text_(std::move(text)), root_(std::move(root)) {
  if (text_.size() > max_expression_bytes)
    throw std::runtime_error(
        fmt::format("the expression has {} bytes, and may have only {}", text_.size(), max_expression_bytes));
}

Expression::Expression(std::string text) : Expression(std::move(text), {}) { root_ = parse_condition(*this); }

Expression Expression::of_column(const std::string& name) {
  return {name, {Term::Kind::column, {Token::Kind::word, name, 0, name.size()}}};
}

std::vector<Item> Expression::list(std::string text) { return parse_items({std::move(text), {}}); }

std::vector<const Term*> Expression::leaves() const {
  std::vector<const Term*> leaves;
  collect_leaves(root_, leaves);
  return leaves;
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
      line.begin(), line.end(), [](char c) { return static_cast<unsigned char>(c) < ' '; }, ' ');
  const std::size_t carets = std::max<std::size_t>(count_letters(rest.substr(0, place.length)), 1);
  throw std::runtime_error(fmt::format("{}\n  {}\n  {}{}", problem, line,
                                       std::string(count_letters(before), ' '), std::string(carets, '^')));
}

}  // namespace sennit::app
