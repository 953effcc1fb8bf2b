#include "table/csv/quotes.hpp"

#include <algorithm>

#include "table/cells/text.hpp"

namespace sennit::app {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

std::size_t closing_quote(std::string_view text, std::size_t opening) {
  std::size_t at = text.find('"', opening + 1);
  while (at != nowhere && at + 1 < text.size() && text[at + 1] == '"') at = text.find('"', at + 2);
  return at;
}

}  // namespace

Requoted requote(std::string_view records, char separator) {
  const auto ends_cell = [separator](char c) { return c == separator || c == '\n' || c == '\r'; };
  const auto is_padding = [separator](char c) { return (c == ' ' || c == '\t') && c != separator; };
  Requoted result;
  std::size_t copied = 0;
  for (std::size_t end = 0, open = 0; (open = records.find('"', end)) != nowhere;) {
    std::size_t start = open;
    while (start > 0 && is_padding(records[start - 1])) --start;
    end = open + 1;
    if (start > 0 && !ends_cell(records[start - 1])) continue;
    const std::size_t close = closing_quote(records, open);
    if (close == nowhere && start == open) break;  // The tokeniser reports it.
    if (close == nowhere) continue;
    if (start == open && (close + 1 == records.size() || ends_cell(records[close + 1]))) {
      end = close + 1;
      continue;
    }
    const std::size_t cell_end =
        std::find_if(records.begin() + close, records.end(), ends_cell) - records.begin();
    const std::string_view quoted = records.substr(open, close + 1 - open);
    const std::string_view cell = trimmed(records.substr(open, cell_end - open));
    const bool goes_on = cell.size() > quoted.size();
    // After a space, a quote is text unless it plainly encloses a cell.
    if (start < open && (goes_on || quoted.find_first_of("\r\n") != nowhere)) continue;
    end = cell_end;
    if (goes_on && std::any_of(quoted.begin(), quoted.end(), ends_cell)) {
      result.ambiguous = result.ambiguous.value_or(open);
      continue;
    }
    std::string& text = result.text ? *result.text : result.text.emplace();
    text += records.substr(copied, start - copied);
    if (goes_on)
      append_in_double_quotes(text, cell);
    else
      text += quoted;
    copied = end;
  }
  if (result.text) *result.text += records.substr(copied);
  return result;
}

std::vector<std::size_t> record_offsets(std::string_view records, char separator) {
  std::vector<std::size_t> offsets = {0};
  for (std::size_t at = 0; at < records.size(); ++at) {
    if (records[at] == '"' && (at == offsets.back() || records[at - 1] == separator))
      at = std::min(closing_quote(records, at), records.size() - 1);
    const bool ends_line =
        records[at] == '\n' || (records[at] == '\r' && !records.substr(at).starts_with("\r\n"));
    if (ends_line || at + 1 == records.size()) offsets.push_back(at + 1);
  }
  return offsets;
}

void append_in_double_quotes(std::string& out, std::string_view text) {
  out += '"';
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  out += '"';
}

}  // namespace sennit::app
