// Records `print` and `assert_that`.

#include "sennit/debug.hpp"

#include <fmt/format.h>

#include "ir/reports.hpp"
#include "language/trace.hpp"

namespace sennit::detail {

void report(bool is_failure, std::string_view format, std::initializer_list<Parts> values, Where where) {
  Trace& trace = Trace::current();
  trace.note(where);
  ir::Kernel& kernel = trace.builder().kernel();
  ir::Instruction instruction{.op = Op::report, .immediate = kernel.messages.size(), .where = where};
  ir::Message message{.format = std::string(format), .is_failure = is_failure};
  for (const Parts parts : values) {
    message.widths.push_back(static_cast<int>(parts.size()));
    for (const Node* part : parts) instruction.operands.push_back(trace.value_of(*part));
  }
  const std::vector<ir::Bits> zeros(instruction.operands.size());
  if (zeros.size() > ir::max_reported_values) {
    trace.fail(fmt::format("a message has {} scalars, and the limit is {}; split it", zeros.size(),
                           ir::max_reported_values));
  }
  kernel.messages.push_back(std::move(message));
  const ir::Id id = trace.builder().append(std::move(instruction));
  try {
    ir::message_text(kernel, id, zeros);
  } catch (const fmt::format_error& error) {
    trace.fail(
        fmt::format("the text \"{}\" does not suit its {} values: {}", format, values.size(), error.what()));
  }
}

}  // namespace sennit::detail
