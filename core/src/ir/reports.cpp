#include "ir/reports.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>

namespace sennit::ir {
namespace {

using Arguments = fmt::dynamic_format_arg_store<fmt::format_context>;

void push_scalar(Arguments& arguments, Scalar type, Bits bits) {
  if (type == Scalar::boolean) return arguments.push_back(bits != 0);
  if (type == Scalar::f32) return arguments.push_back(static_cast<float>(float_value(type, bits)));
  if (type == Scalar::f64) return arguments.push_back(float_value(type, bits));
  if (is_signed(type)) return arguments.push_back(static_cast<i64>(bits));
  arguments.push_back(bits);
}

std::string_view action_of(const Instruction& instruction) {
  switch (instruction.op) {
    case Op::load: return "read";
    case Op::store: return "written";
    case Op::atomic: return instruction.atomic == Atomic::load ? "read atomically" : "updated atomically";
    case Op::collective: return "given to a collective";
    case Op::bound: return "indexed";
    case Op::loop: return "entered";
    default: return "reached";
  }
}

std::string actor_of(const Finding::Use& use) {
  if (use.kernel.empty()) return "a call";
  if (use.group < 0) return fmt::format("item {} of '{}'", use.item, use.kernel);
  if (use.item < 0) return fmt::format("group {} of '{}', between phases,", use.group, use.kernel);
  return fmt::format("item {} of group {} of '{}'", use.item, use.group, use.kernel);
}

std::string line_of(const Finding::Use& use) {
  return fmt::format("\n  {} by {} at {}", use.action, actor_of(use), to_string(use.where));
}

}  // namespace

std::string message_text(const Kernel& kernel, Id report, std::span<const Bits> values) {
  const Instruction& instruction = kernel[report];
  const Message& message = kernel.messages[instruction.immediate];
  std::size_t next = 0;
  const auto push_next = [&](Arguments& arguments) {
    push_scalar(arguments, kernel[instruction.operands[next]].type, values[next]);
    ++next;
  };
  Arguments arguments;
  for (const int width : message.widths) {
    if (width == 1) {
      push_next(arguments);
      continue;
    }
    Arguments components;
    for (int i = 0; i < width; ++i) push_next(components);
    const std::vector<std::string_view> fields(width, "{}");
    arguments.push_back(fmt::vformat(fmt::format("({})", fmt::join(fields, ", ")), components));
  }
  return fmt::vformat(message.format, arguments);
}

void deliver(const Kernel& kernel, Id report, Item item, std::span<const Bits> values) {
  const std::string text = message_text(kernel, report, values);
  if (!kernel.messages[kernel[report].immediate].is_failure) return fmt::print("{}\n", text);
  throw_finding({.kind = Finding::Kind::assertion, .use = use_of(kernel, report, item)},
                text.empty() ? "assertion failed" : "assertion failed: " + text, {});
}

Finding::Use use_of(const Kernel& kernel, Id id, Item item) {
  return {kernel.name, std::string(action_of(kernel[id])), kernel[id].where, item.group, item.index};
}

std::string element_of(const Finding& finding) {
  std::string name = finding.buffer.empty() ? "a buffer" : fmt::format("buffer '{}'", finding.buffer);
  if (!finding.array.empty())
    name = fmt::format("'{}'", finding.array) + (finding.buffer.empty() ? "" : " (" + name + ")");
  return fmt::format("element {} of {}", finding.index, name);
}

void throw_finding(Finding finding, std::string_view headline, std::string_view advice) {
  std::string report(headline);
  if (finding.earlier) report += line_of(*finding.earlier);
  report += line_of(finding.use);
  if (!advice.empty()) report.append("\n").append(advice);
  throw CheckError(report, std::move(finding));
}

void throw_out_of_bounds(const Kernel& kernel, Id access, Item item, Bits index, i64 size,
                         std::string_view buffer) {
  const Instruction& instruction = kernel[access];
  const Array& array = kernel.array_of(instruction);
  Finding finding{.kind = Finding::Kind::out_of_bounds,
                  .array = array.label,
                  .buffer = std::string(buffer),
                  .index = static_cast<i64>(index),
                  .use = use_of(kernel, access, item)};
  constexpr std::string_view advice = "Guard the access with when() or load_or(), or correct its index.";
  if (instruction.op == Op::bound) {
    throw_finding(finding,
                  fmt::format("out of bounds: {} in dimension {}, whose extent is {}", element_of(finding),
                              instruction.immediate, size),
                  advice);
  }
  const Wide first = integer_value(kernel[instruction.operands[0]].type, index) *
                     (instruction.access.stride / array.element_bytes);
  const Wide outside = first < 0 ? first : std::max<Wide>(first, size);  // a chunk may start inside
  finding.index = static_cast<i64>(std::clamp(outside, lowest(Scalar::i64), highest(Scalar::i64)));
  throw_finding(finding, fmt::format("out of bounds: {}, which has {}", element_of(finding), size), advice);
}

}  // namespace sennit::ir
