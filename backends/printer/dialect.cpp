#include "printer/dialect.hpp"

#include <cctype>
#include <charconv>

#include "sennit/error.hpp"

namespace sennit::backend {
namespace {

std::string meaning_of(char code, const Blanks& blanks, const Dialect& dialect) {
  switch (code) {
    case '$': return "$";
    case 'T': return std::string(ir::name_of(blanks.type));
    case 'U': return std::string(ir::name_of(ir::unsigned_like(blanks.type)));
    case 'f': return blanks.type == ir::Scalar::f32 ? "f" : "";
    case 'N': return std::string(blanks.name);
    case 'H': return std::string(dialect.helper_prefix);
    case '*': {
      std::string all;
      for (const std::string& operand : blanks.operands) all.append(all.empty() ? "" : ", ").append(operand);
      return all;
    }
    default: throw InternalError("a form has an unknown code");
  }
}

}  // namespace

std::string fill_in(std::string_view text, const Blanks& blanks, const Dialect& dialect) {
  std::string filled;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '$' && std::isdigit(text[i + 1]) != 0) {
      std::size_t operand = 0;
      i = std::from_chars(&text[i + 1], text.data() + text.size(), operand).ptr - text.data() - 1;
      filled += blanks.operands[operand];
    } else if (text[i] == '$') {
      filled += meaning_of(text[++i], blanks, dialect);
    } else {
      filled += text[i];
    }
  }
  return filled;
}

}  // namespace sennit::backend
