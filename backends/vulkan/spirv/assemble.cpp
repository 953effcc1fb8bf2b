#include <algorithm>
#include <charconv>
#include <cstring>
#include <unordered_map>

#include "sennit/error.hpp"
#include "vulkan/spirv/spirv_source.hpp"

namespace sennit::backend {
namespace {

struct Enumerant {
  const char* name;
  u32 value;
};

/// Those of Khronos's headers, such as OpLoad, DecorationBlock and GLSLstd450Sqrt.
constexpr Enumerant enumerants[] = {
#include "spirv_enumerants.inc"
    // Headers before 2025 lack some of these.
    {"OpTypeCooperativeMatrixKHR", 4456},
    {"OpCooperativeMatrixLoadKHR", 4457},
    {"OpCooperativeMatrixStoreKHR", 4458},
    {"OpCooperativeMatrixMulAddKHR", 4459},
    {"CapabilityCooperativeMatrixKHR", 6022},
    {"CapabilityBFloat16TypeKHR", 5116},
    {"CapabilityBFloat16CooperativeMatrixKHR", 5118},
    {"FPEncodingBFloat16KHR", 0},
    {"CooperativeMatrixOperandsMatrixASignedComponentsKHRMask", 1},
    {"CooperativeMatrixOperandsMatrixBSignedComponentsKHRMask", 2},
    {"CooperativeMatrixOperandsMatrixCSignedComponentsKHRMask", 4},
    {"CooperativeMatrixOperandsMatrixResultSignedComponentsKHRMask", 8},
};

std::optional<u32> find_enumerant(std::string_view name) {
  static const auto& all = *[] {
    auto* map = new std::unordered_map<std::string_view, u32>;  // never destroyed, like the devices
    for (const Enumerant& enumerant : enumerants) map->emplace(enumerant.name, enumerant.value);
    return map;
  }();
  const auto found = all.find(name);
  return found != all.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<std::string_view> split_at(char separator, std::string_view text) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find(separator), text.size());
    if (length > 0) parts.push_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return parts;
}

/// The kinds of word that an instruction's named operands can be.
std::vector<std::string_view> kinds_in(std::string_view op) {
  if (op == "OpCapability") return {"Capability"};
  if (op == "OpExecutionMode") return {"ExecutionMode"};
  if (op == "OpSelectionMerge") return {"SelectionControl"};
  if (op == "OpExtInst") return {"GLSLstd450"};
  if (op == "OpLoad" || op == "OpStore") return {"MemoryAccess"};
  if (op.starts_with("OpCooperativeMatrix")) return {"MemoryAccess", "CooperativeMatrixOperands"};
  if (op == "OpTypeFloat") return {"FPEncoding"};
  if (op.ends_with("Decorate")) return {"Decoration", "BuiltIn"};
  return {"StorageClass", "LoopControl", "ExecutionModel", "AddressingModel", "MemoryModel"};
}

u32 named_operand(std::string_view op, std::string_view name) {
  if (name == "None") return 0;
  for (const std::string_view kind : kinds_in(op)) {
    for (const char* suffix : {"", "Mask"}) {
      if (const auto found = find_enumerant(fmt::format("{}{}{}", kind, name, suffix))) return *found;
    }
  }
  throw InternalError(fmt::format("SPIR-V's {} takes no {}", op, name));
}

class Assembler {
public:
  void add(std::vector<std::string_view> tokens) {
    if (tokens.size() > 2 && tokens[1] == "=") {
      // The result follows the opcode and, where there is one, its type.
      const bool has_type =
          !tokens[2].starts_with("OpType") && tokens[2] != "OpLabel" && tokens[2] != "OpExtInstImport";
      tokens.erase(tokens.begin() + 1);
      std::rotate(tokens.begin(), tokens.begin() + 1, tokens.begin() + 2 + has_type);
    }
    const std::string_view op = tokens[0];
    const std::size_t start = words_.size();
    words_.push_back(find_enumerant(op).value());
    for (const std::string_view token : std::span(tokens).subspan(1))
      add_operand(op, token, /*is_wide=*/op == "OpConstant" && tokens[1] == "%u64");
    words_[start] |= static_cast<u32>(words_.size() - start) << 16;
  }

  std::vector<u32> finish() {
    words_[3] = ids_.size() + 1;
    return std::move(words_);
  }

private:
  void add_operand(std::string_view op, std::string_view token, bool is_wide) {
    if (token[0] == '%') return words_.push_back(ids_.try_emplace(token, ids_.size() + 1).first->second);
    if (token[0] == '"') {
      const std::size_t start = words_.size();
      words_.resize(start + (token.size() - 2) / 4 + 1);
      std::memcpy(&words_[start], token.data() + 1, token.size() - 2);
      return;
    }
    u64 number = 0;
    if (std::from_chars(token.data() + (token[0] == '!'), token.data() + token.size(), number).ec !=
        std::errc()) {
      for (const std::string_view name : split_at('|', token)) number |= named_operand(op, name);
    }
    words_.push_back(number);
    if (is_wide) words_.push_back(number >> 32);
  }

  /// The magic number, version 1.5, no generator, the bound on ids, and a reserved word.
  std::vector<u32> words_{0x07230203, 0x00010500, 0, 0, 0};
  std::unordered_map<std::string_view, u32> ids_;
};

}  // namespace

std::vector<u32> assemble_spirv(std::string_view text) {
  Assembler assembler;
  for (const std::string_view line : split_at('\n', text)) {
    if (auto tokens = split_at(' ', line.substr(0, line.find(';'))); !tokens.empty())
      assembler.add(std::move(tokens));
  }
  return assembler.finish();
}

}  // namespace sennit::backend
