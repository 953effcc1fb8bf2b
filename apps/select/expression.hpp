#pragma once

#include <string>
#include <string_view>
#include <vector>

// The language of --where, as written: nothing here knows about a table.
namespace sennit::app {

inline constexpr std::size_t max_expression_bytes = 65'536;
inline constexpr int max_expression_depth = 64;
inline constexpr int max_expression_tests = 256;
inline constexpr std::size_t max_list_values = 1'000;

/// A word, number, quoted text or sign of an expression.
struct Token {
  enum class Kind { word, name, text, number, sign, end };

  Kind kind = Kind::end;
  std::string text;  ///< without its quotes
  std::size_t offset = 0;
  std::size_t length = 0;
};

struct Term {
  enum class Kind {
    less,
    less_or_equal,
    greater,
    greater_or_equal,
    one_of,
    between,
    is_null,
    unknown,  ///< a comparison with NULL: neither it nor its negation holds
    negation,
    all,
    any
  };

  Kind kind = Kind::all;
  Token column;
  std::vector<Token> values;
  std::vector<Term> parts;
};

class Expression {
public:
  /// Throws if the text is not an expression, with a caret under the mistake.
  explicit Expression(std::string text);

  const Term& root() const { return root_; }
  /// Every term that tests a column, in the order written.
  std::vector<const Term*> tests() const;
  /// Throws `problem`, followed by the expression with carets under `place`.
  [[noreturn]] void fail(const Token& place, std::string_view problem) const;

private:
  std::string text_;
  Term root_;
};

}  // namespace sennit::app
