#include "runtime/log.hpp"
#include "runtime/state.hpp"
#include "sennit/buffer.hpp"

namespace sennit::detail {

void launch_with_prefix(const Stream& stream, const std::shared_ptr<const backend::Program>& program,
                        i64 groups, std::span<const backend::Binding> given) {
  using Stage = ir::PrefixPlan::Stage;
  const ir::PrefixPlan& plan = program->signature.prefix;
  backend::Queue& queue = stream.state().queue();
  const Buffer<u64> records = stream.temporary<u64>(plan.scratch_words(groups));
  std::vector<backend::Binding> bindings(given.begin(), given.end());
  bindings.push_back({&records.region(), static_cast<u64>(records.size())});
  if (!plan.has_stages) {
    queue.set_bytes(records.region(), std::byte{0});
    return queue.launch(program, groups, bindings);
  }
  bindings.push_back({});
  for (const Stage stage : {Stage::find_totals, Stage::scan_totals, Stage::finish}) {
    // Each stage repeats the code before the prefix, and only the last one's lines should appear.
    if (program->signature.has_log) LaunchLog::forget_lines(queue, *given.back().region);
    bindings.back().value = static_cast<u64>(stage);
    queue.launch(program, stage == Stage::scan_totals ? 1 : groups, bindings);
  }
}

}  // namespace sennit::detail
