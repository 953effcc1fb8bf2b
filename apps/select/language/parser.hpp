#pragma once

#include "select/language/expression.hpp"

// These read the text of `source`, and throw with a caret under a mistake.
namespace sennit::app {

Term parse_condition(const Expression& source);
std::vector<Item> parse_items(const Expression& source);

}  // namespace sennit::app
