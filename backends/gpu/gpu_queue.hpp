#pragma once

#include <atomic>
#include <shared_mutex>

#include "gpu/context.hpp"
#include "runtime/backend.hpp"

namespace sennit::backend::gpu {

class Memory;

/// What a launch tells a copy engine of an `ir::TensorMap`.
struct alignas(128) EncodedMap {
  std::array<u64, 16> words;
};

struct LoadedProgram final : Program {
  LoadedProgram(const ir::Signature& lowered, const Context& in) : Program(lowered), context(in) {}
  ~LoadedProgram() override;

  const Context& context;
  ModuleHandle module = nullptr;
  FunctionHandle function = nullptr;
  unsigned dynamic_shared_bytes = 0;
  /// For a kernel with tensor maps. Returns false if the engine cannot take this launch's view.
  bool (*encode)(const ir::Signature&, const ir::TensorMap&, std::span<const Binding>, EncodedMap&) = nullptr;
  /// A graph of the program's own may launch it at any time, so it is never unloaded.
  mutable std::atomic<bool> is_in_foreign_graph = false;
};

/// A graph of the vendor's own.
class NativeGraph : public Graph {
public:
  /// Its context is current.
  virtual void launch(StreamHandle stream) const = 0;
};

/// `memory` is null for a stream that only captures.
std::unique_ptr<Queue> make_queue(const Context& context, Memory* memory);
/// A queue on a stream that stays the program's.
std::unique_ptr<Queue> wrap_queue(const Context& context, Memory& memory, StreamHandle stream);

/// An event at the stream's present end. The context must be current.
std::shared_ptr<Marker> mark_stream(const Context& context, StreamHandle stream, unsigned event_flags);

/// Waits for every stream of a context, which must be current. It does not throw.
void finish_all_work(const Context& context);
/// Waiting for a whole context spoils any capture in it. While this lock is held, nobody does.
std::unique_lock<std::shared_mutex> lock_for_capture();

}  // namespace sennit::backend::gpu
