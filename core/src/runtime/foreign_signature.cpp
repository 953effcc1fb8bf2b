#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "runtime/foreign.hpp"
#include "sennit/error.hpp"

namespace sennit::backend {
namespace {

using Kind = ForeignParameter::Kind;

/// In the order of Scalar.
constexpr std::array<std::string_view, 11> scalar_names{"bool", "char", "uchar", "short", "ushort", "int",
                                                        "uint", "long", "ulong", "float", "double"};

/// OpenCL's name for a number or vector, and nothing for other types.
std::string name_of(const detail::ElementType& type) {
  if (type.lanes == 0 || type.encoding != detail::ElementType::Encoding::none) return {};
  return fmt::format("{}{}", scalar_names[static_cast<int>(type.scalar)],
                     type.lanes > 1 ? std::to_string(type.lanes) : "");
}

/// The same of a type as C writes it, or of what it points to.
std::string name_of(std::string declared) {
  if (std::count(declared.begin(), declared.end(), '*') > 1) return {};
  std::replace(declared.begin(), declared.end(), '*', ' ');
  std::string name;
  std::istringstream words(declared);
  for (std::string word; words >> word;) {
    if (word == "const" || word == "volatile" || word == "restrict" || word == "signed") continue;
    name += word == "unsigned" ? "u" : word;
  }
  if (const auto twice = name.find("longlong"); twice != std::string::npos) name.erase(twice, 4);
  const std::string scalar = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return std::find(scalar_names.begin(), scalar_names.end(), scalar) != scalar_names.end() ? name : "";
}

Kind kind_of(const std::string& declared) {
  if (declared.starts_with("local ")) return Kind::local;
  return declared.find('*') != std::string::npos && !declared.ends_with('>') ? Kind::buffer : Kind::value;
}

std::string describe(const ForeignParameter& parameter) {
  if (parameter.kind == Kind::local) return "LocalMemory";
  const std::string name = name_of(parameter.type);
  const std::string type = name.empty() ? fmt::format("a struct of {} bytes", parameter.type.bytes) : name;
  return parameter.kind == Kind::buffer ? "a Buffer of " + type : type;
}

bool types_agree(const ForeignParameter& given, const std::string& declared) {
  if (declared.empty()) return true;
  const std::string ours = name_of(given.type);
  const std::string theirs = name_of(declared);
  return given.kind == kind_of(declared) && (ours.empty() || theirs.empty() || ours == theirs);
}

i64 packed_bytes(const ForeignParameter& parameter) {
  return parameter.kind == Kind::value ? parameter.type.bytes : sizeof(void*);
}

std::vector<i64> pack(std::span<const ForeignParameter> parameters) {
  std::vector<i64> offsets;
  i64 end = 0;
  for (const ForeignParameter& parameter : parameters) {
    const i64 alignment = parameter.kind == Kind::value ? parameter.type.alignment : alignof(void*);
    offsets.push_back((end + alignment - 1) / alignment * alignment);
    end = offsets.back() + packed_bytes(parameter);
  }
  offsets.push_back(end);
  return offsets;
}

}  // namespace

ForeignProgram::ForeignProgram(const ForeignRequest& request)
    : name(request.name), parameters(request.parameters), packed_offsets(pack(parameters)) {}

void check_signature(const ForeignProgram& program) {
  if (!program.declared) return;
  if (program.declared->size() != program.parameters.size()) {
    throw Error(fmt::format("foreign kernel '{}' has {} parameters, and ForeignKernel lists {}", program.name,
                            program.declared->size(), program.parameters.size()));
  }
  for (std::size_t i = 0; i < program.parameters.size(); ++i) {
    const ForeignParameter& given = program.parameters[i];
    const DeclaredParameter& declared = (*program.declared)[i];
    const auto refuse = [&](std::string_view theirs, std::string_view ours) {
      throw Error(fmt::format("foreign kernel '{}': parameter {} {}, and ForeignKernel lists {}{}",
                              program.name, i + 1, theirs, describe(given), ours));
    };
    if (!types_agree(given, declared.type)) refuse("is " + declared.type, "");
    if (declared.bytes && *declared.bytes != packed_bytes(given))
      refuse(fmt::format("has {} bytes", *declared.bytes),
             fmt::format(", which takes {}", packed_bytes(given)));
    if (declared.offset && *declared.offset != program.packed_offsets[i]) {
      refuse(fmt::format("lies at byte {}", *declared.offset),
             fmt::format(", whose alignment puts it at {}", program.packed_offsets[i]));
    }
  }
}

}  // namespace sennit::backend
