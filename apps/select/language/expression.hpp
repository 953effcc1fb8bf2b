#pragma once

#include <string>
#include <string_view>
#include <vector>

// The language of --where, --by and the totals, as written: nothing here knows about a table.
namespace sennit::app {

inline constexpr std::size_t max_expression_bytes = 65'536;
inline constexpr int max_expression_depth = 64;
inline constexpr int max_expression_tests = 256;
inline constexpr int max_expression_operations = 256;
inline constexpr std::size_t max_list_values = 1'000;

/// A word, number, quoted text or sign of an expression.
struct Token {
  enum class Kind { word, name, text, number, sign, end };

  Kind kind = Kind::end;
  std::string text;  ///< without its quotes
  std::size_t offset = 0;
  std::size_t length = 0;
  bool is_moment = false;  ///< of a text: that it follows DATE, TIMESTAMP or TIME, or comes from an INTERVAL
};

struct Term {
  enum class Kind {
    // Tests. A *simple* one has no parts: its token is a column, which it compares with `values`. Any other
    // compares its first part with the rest.
    less,
    less_or_equal,
    greater,
    greater_or_equal,
    one_of,
    between,
    is_null,
    unknown,  ///< a comparison with NULL: neither it nor its negation holds
    // Other conditions.
    negation,
    all,
    any,
    like,  ///< of its part; the token is the pattern
    // Values.
    column,
    literal,
    interval,  ///< the token counts the unit in `values`
    call,      ///< of the sign or function in the token; a unit or a type is in `values`
    choice     ///< CASE: each condition is followed by its result, and the last part is the ELSE
  };

  Kind kind = Kind::all;
  Token token;
  std::vector<Token> values;
  std::vector<Term> parts;

  bool is_condition() const { return kind < Kind::column; }
  bool is_literal() const { return kind == Kind::literal; }
  /// Whether it has only simple tests. Bit planes and a file's statistics can answer those.
  bool is_simple() const;
};

struct Item;

class Expression {
public:
  /// A condition. Throws if the text is not one, with a caret under the mistake.
  explicit Expression(std::string text);
  static Expression of_column(const std::string& name);
  /// Values between commas, each perhaps with `AS name`.
  static std::vector<Item> list(std::string text);

  const std::string& text() const { return text_; }
  const Term& root() const { return root_; }
  /// An expression for some of this one's terms.
  Expression with_root(Term root) const { return {text_, std::move(root)}; }
  /// Every term whose token is a column, in the order written.
  std::vector<const Term*> leaves() const;
  /// Throws `problem`, followed by the expression with carets under `place`.
  [[noreturn]] void fail(const Token& place, std::string_view problem) const;

private:
  Expression(std::string text, Term root);

  std::string text_;
  Term root_;
};

struct Item {
  Expression expression;
  std::string text;   ///< its own part of the list, as written
  std::string alias;  ///< empty if it has none
};

}  // namespace sennit::app
