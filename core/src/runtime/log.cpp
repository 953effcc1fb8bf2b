#include "runtime/log.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ir/log.hpp"

namespace sennit::detail {
namespace {

namespace log = ir::log;

ir::Item item_of(const u64* record) { return {static_cast<i64>(record[1]), static_cast<i64>(record[2])}; }

}  // namespace

LaunchLog::LaunchLog(const Stream& stream, const AnyKernel& kernel, std::span<const backend::Binding> given)
    : kernel_(kernel),
      log_(stream.temporary<u64>(log::words)),
      buffer_labels_(kernel.state().code.arrays.size()) {
  stream.fill(log_.slice(0, log::lines_start), 0);
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i].region != nullptr && given[i].region->allocation)
      buffer_labels_[kernel.state().code.parameters[i].array] = given[i].region->allocation->label;
  }
}

std::vector<backend::Binding> LaunchLog::bindings(std::span<const backend::Binding> given) const {
  std::vector<backend::Binding> all(given.begin(), given.end());
  all.push_back({&log_.region(), log::words});
  return all;
}

std::vector<u64> LaunchLog::download(backend::Queue& queue, i64 first, i64 count) const {
  std::vector<u64> words(count);
  queue.download(log_.slice(first, count).region(), reinterpret_cast<std::byte*>(words.data()));
  queue.synchronize();
  return words;
}

void LaunchLog::deliver(backend::Queue& queue) const {
  const std::vector<u64> head = download(queue, 0, log::lines_start);
  const auto counters = std::bit_cast<std::array<u32, 2>>(head[0]);
  if (const i64 printed = counters[log::words_printed]; printed > 0) {
    print_lines(download(queue, log::lines_start, std::min(printed, log::words - log::lines_start)));
    if (printed >= log::lines_capacity)
      fmt::print(stderr, "sennit: kernel '{}' filled its log, and further lines are lost\n", kernel_.name());
  }
  if (counters[log::has_failed] != 0) deliver_record(&head[log::failure_start]);
}

void LaunchLog::forget_lines(backend::Queue& queue, const Region& words) {
  queue.set_bytes(slice(words, log::words_printed, 1, sizeof(u32)), std::byte{0});
}

void LaunchLog::print_lines(std::span<const u64> words) const {
  const ir::Kernel& code = kernel_.state().code;
  std::vector<const u64*> records;
  for (i64 next = 0; next < std::min<i64>(std::ssize(words), log::lines_capacity);) {
    records.push_back(&words[next]);
    next += log::record_head + std::ssize(code.code.at(words[next]).operands);
  }
  // Devices interleave their groups, which helps no reader.
  const auto rank = [&](const u64* record) {
    return code.is_for_each() ? item_of(record).index : item_of(record).group;
  };
  std::stable_sort(records.begin(), records.end(),
                   [&](const u64* a, const u64* b) { return rank(a) < rank(b); });
  for (const u64* record : records) deliver_record(record);
}

void LaunchLog::deliver_record(const u64* record) const {
  const ir::Kernel& code = kernel_.state().code;
  const auto id = static_cast<ir::Id>(record[0]);
  const ir::Instruction& instruction = code.code.at(id);
  const u64* values = record + log::record_head;
  if (instruction.op == Op::report)
    return ir::deliver(code, id, item_of(record), {values, instruction.operands.size()});
  throw_out_of_bounds(code, id, item_of(record), values[0], static_cast<i64>(values[1]),
                      buffer_labels_[instruction.access.array]);
}

}  // namespace sennit::detail
