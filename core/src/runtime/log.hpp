#pragma once

#include "runtime/state.hpp"
#include "sennit/buffer.hpp"

namespace sennit::detail {

/// The host's side of the log of one launch, whose program has `has_log`. ir/log.hpp gives its layout.
class LaunchLog {
public:
  /// Borrows the log's memory from the stream, and clears it.
  LaunchLog(const Stream& stream, const AnyKernel& kernel, std::span<const backend::Binding> given);

  /// The given bindings, and then the log.
  std::vector<backend::Binding> bindings(std::span<const backend::Binding> given) const;
  /// Waits for the launch, prints its lines, and throws its failure.
  void deliver(backend::Queue& queue) const;
  static void forget_lines(backend::Queue& queue, const Region& words);

private:
  std::vector<u64> download(backend::Queue& queue, i64 first, i64 count) const;
  void print_lines(std::span<const u64> words) const;
  void deliver_record(const u64* record) const;

  AnyKernel kernel_;
  Buffer<u64> log_;
  /// For each array, the label of its buffer.
  std::vector<std::string> buffer_labels_;
};

}  // namespace sennit::detail
