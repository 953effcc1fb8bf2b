#include "common/printable.hpp"

#include <fmt/core.h>

#include <bit>

namespace sennit::app {
namespace {

/// The bytes of the character that starts `text`; 0 if it cannot be shown.
std::size_t printable_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text.front());
  if (first < 0x80) return first >= ' ' && first != 0x7f ? 1 : 0;
  const std::size_t length = std::countl_one(first);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = first & 0x7f >> length;
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  constexpr char32_t least[] = {0xa0, 0x800,
                                0x10000};  // Below are controls, and encodings that are too long.
  const bool is_character = (code < 0xd800 || code > 0xdfff) && code != 0xfffe && code != 0xffff;
  return code >= least[length - 2] && code <= 0x10ffff && is_character ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (length == 0) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    result += text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return result;
}

}  // namespace sennit::app
