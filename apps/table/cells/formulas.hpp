#pragma once

#include <algorithm>
#include <string_view>

// A spreadsheet evaluates a cell that looks like a formula, unless an apostrophe comes first.
namespace sennit::app {

/// Whether `text` is written with an apostrophe before it. So is a formula that starts with apostrophes of
/// its own, so that taking one off always gives the text back.
inline bool needs_apostrophe(std::string_view text) {
  while (text.starts_with('\'')) text.remove_prefix(1);
  while (text.starts_with(' ')) text.remove_prefix(1);
  if (text.empty()) return false;
  if (text[0] == '+' || text[0] == '-')
    return std::any_of(text.begin() + 1, text.end(), [](char c) { return c < '0' || c > '9'; });
  return text[0] == '=' || text[0] == '@' || text[0] == '\t' || text[0] == '\r';
}

inline std::string_view without_added_apostrophe(std::string_view cell) {
  return cell.starts_with('\'') && needs_apostrophe(cell) ? cell.substr(1) : cell;
}

}  // namespace sennit::app
