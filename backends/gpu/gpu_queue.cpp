#include "gpu/gpu_queue.hpp"

#include <fmt/core.h>

#include <cstring>

#include "gpu/gpu_memory.hpp"
#include "runtime/state.hpp"
#include "sennit/error.hpp"

namespace sennit::backend::gpu {
namespace {

std::shared_mutex capture_mutex;

std::byte* start_of(const Region& region) { return region.allocation->start + region.offset; }

class EventMarker final : public Marker {
public:
  EventMarker(const Context& context, unsigned flags) : context_(context) {
    vendor_.check(vendor_.create_event(&event_, flags), "creating an event");
  }
  ~EventMarker() override {
    const Guard guard(context_);
    vendor_.destroy_event(event_);
  }

  EventHandle event() const { return event_; }

  bool done() const override {
    const Guard guard(context_);
    const Status status = vendor_.query_event(event_);
    if (status != Status::not_ready) vendor_.check(status, "asking after an event");
    return status == Status::success;
  }
  void wait() const override {
    const Guard guard(context_);
    vendor_.check(vendor_.synchronize_event(event_), "waiting for an event");
  }
  double seconds_since(const Marker& start) const override {
    const Guard guard(context_);
    float milliseconds = 0;
    vendor_.check(
        vendor_.get_milliseconds(&milliseconds, static_cast<const EventMarker&>(start).event_, event_),
        "timing events");
    return milliseconds * 1e-3;
  }

private:
  const Context& context_;
  const Vendor& vendor_ = context_.vendor;
  EventHandle event_ = nullptr;
};

/// A launch's parameters as the kernel sees them: in order, each aligned to its size.
class ParameterBuffer {
public:
  ParameterBuffer(const ir::Signature& kernel, i64 extent, std::span<const Binding> bindings) {
    append(extent, 8);
    for (std::size_t i = 0; i < bindings.size(); ++i) {
      const bool is_buffer = bindings[i].region != nullptr;
      if (is_buffer) append(address_of(*bindings[i].region), 8);
      append(bindings[i].value, is_buffer ? 8 : ir::bytes_of(kernel.parameters[i].type));
    }
    size_of_bindings_ = size_;
  }

  /// Adds one more parameter, in place of any that an earlier call added.
  void end_with(i64 value) {
    size_ = size_of_bindings_;
    append(value, 8);
    --count_;
  }

  /// Option 1 gives the buffer, and option 2 its size.
  std::array<void*, 5> options(const Vendor& vendor) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the vendors take numbers so
    const auto key = [](std::uintptr_t number) { return reinterpret_cast<void*>(number); };
    return {key(1), bytes_.data(), key(2), &size_, key(vendor.end_of_options)};
  }

  /// Where each parameter lies.
  std::span<void* const> places() const { return std::span(places_).first(count_); }

private:
  static constexpr std::size_t most = 2 + 2 * (detail::max_parameters + detail::max_hidden_parameters);

  void append(u64 value, std::size_t size) {
    size_ = (size_ + size - 1) & ~(size - 1);
    places_[count_++] = &bytes_[size_];
    std::memcpy(&bytes_[size_], &value, size);
    size_ += size;
  }

  alignas(8) std::array<std::byte, 8 * most> bytes_;
  std::array<void*, most> places_;
  std::size_t count_ = 0;
  std::size_t size_ = 0;
  std::size_t size_of_bindings_ = 0;
};

class StreamQueue final : public Queue {
public:
  StreamQueue(const Context& context, Memory* memory) : context_(context), memory_(memory), is_ours_(true) {
    const Guard guard(context_);
    vendor_.check(vendor_.create_stream(&stream_, non_blocking_stream), "creating a stream");
    if (memory_ != nullptr) memory_->add_stream(stream_, is_ours_);
  }
  StreamQueue(const Context& context, Memory& memory, StreamHandle stream)
      : context_(context), memory_(&memory), stream_(stream) {
    memory_->add_stream(stream_, is_ours_);
  }
  ~StreamQueue() override {
    const Guard guard(context_);
    if (memory_ != nullptr) memory_->remove_stream(stream_, is_ours_);
    if (is_ours_) vendor_.destroy_stream(stream_);
  }

  void launch(const std::shared_ptr<const Program>& any, i64 extent,
              std::span<const Binding> bindings) override {
    const auto& program = static_cast<const LoadedProgram&>(*any);
    const ir::Signature& kernel = program.signature;
    ParameterBuffer parameters(kernel, extent, bindings);
    const Guard guard(context_);
    if (!is_ours_ && is_capturing()) program.is_in_foreign_graph = true;
    // Only the driver knows where in its buffer a tensor map must lie, so such kernels get each parameter by
    // itself.
    std::vector<EncodedMap> maps(kernel.tensor_maps.size());
    i32 has_maps = 1;
    std::vector<void*> places;
    if (!maps.empty()) {
      places.assign(parameters.places().begin(), parameters.places().end());
      places.push_back(&has_maps);
    }
    for (std::size_t i = 0; i < maps.size(); ++i) {
      if (!program.encode(kernel, kernel.tensor_maps[i], bindings, maps[i])) has_maps = 0;
      places.push_back(&maps[i]);
    }
    const auto run = [&](i64 groups) {
      const Status status =
          vendor_.launch(program.function, groups, 1, 1, kernel.group_size, 1, 1,
                         program.dynamic_shared_bytes, stream_, maps.empty() ? nullptr : places.data(),
                         maps.empty() ? parameters.options(vendor_).data() : nullptr);
      if (status != Status::success) vendor_.check(status, fmt::format("launching '{}'", kernel.name));
    };
    const i64 groups = kernel.groups(extent);
    if (vendor_.most_launch_items == 0) return run(groups);
    const i64 most = vendor_.most_launch_items / kernel.group_size;
    for (i64 first = 0; first < groups; first += most) {
      parameters.end_with(first);
      run(std::min(most, groups - first));
    }
  }
  void upload(const std::byte* from, const Region& to) override {
    const Guard guard(context_);
    vendor_.check(vendor_.upload(start_of(to), from, to.bytes, stream_), "copying to the device");
  }
  void download(const Region& from, std::byte* to) override {
    const Guard guard(context_);
    vendor_.check(vendor_.download(to, start_of(from), from.bytes, stream_), "copying from the device");
  }
  void copy(const Region& from, const Region& to) override {
    const Guard guard(context_);
    vendor_.check(vendor_.copy(start_of(to), start_of(from), to.bytes, stream_), "copying on the device");
  }
  void set_bytes(const Region& region, std::byte value) override {
    const Guard guard(context_);
    vendor_.check(vendor_.set_bytes(start_of(region), static_cast<u8>(value), region.bytes, stream_),
                  "filling a buffer");
  }
  std::shared_ptr<Marker> record() override {
    const Guard guard(context_);
    return mark_stream(context_, stream_, timed_event);
  }
  void wait(const std::shared_ptr<Marker>& marker) override {
    const Guard guard(context_);
    vendor_.check(vendor_.wait_for_event(stream_, static_cast<const EventMarker&>(*marker).event(), 0),
                  "ordering streams");
  }
  void synchronize() override {
    const Guard guard(context_);
    vendor_.check(vendor_.synchronize_stream(stream_), "waiting for a stream");
    if (memory_ != nullptr) memory_->trim();
  }

  bool launch_graph(const Graph& graph) override {
    const Guard guard(context_);
    if (!is_ours_ && is_capturing()) return false;  // the program is making a graph of its own
    static_cast<const NativeGraph&>(graph).launch(stream_);
    return true;
  }
  void* native() override { return stream_; }
  void enqueue_native(const std::function<void(void*)>& work) override {
    const Guard guard(context_);
    work(stream_);
  }

private:
  bool is_capturing() const {
    int status = 0;
    vendor_.check(vendor_.get_capture_status(stream_, &status), "asking after a stream");
    return status != 0;
  }

  const Context& context_;
  const Vendor& vendor_ = context_.vendor;
  Memory* memory_;
  StreamHandle stream_ = nullptr;
  bool is_ours_ = false;
};

}  // namespace

LoadedProgram::~LoadedProgram() {
  if (module == nullptr || is_in_foreign_graph) return;
  const Guard guard(context);
  finish_all_work(context);  // it may still be running
  context.vendor.unload_module(module);
}

std::unique_ptr<Queue> make_queue(const Context& context, Memory* memory) {
  return std::make_unique<StreamQueue>(context, memory);
}

std::unique_ptr<Queue> wrap_queue(const Context& context, Memory& memory, StreamHandle stream) {
  return std::make_unique<StreamQueue>(context, memory, stream);
}

std::shared_ptr<Marker> mark_stream(const Context& context, StreamHandle stream, unsigned event_flags) {
  auto marker = std::make_shared<EventMarker>(context, event_flags);
  context.vendor.check(context.vendor.record_event(marker->event(), stream), "recording an event");
  return marker;
}

void finish_all_work(const Context& context) {
  const std::shared_lock lock(capture_mutex);
  context.vendor.synchronize_device();
}

std::unique_lock<std::shared_mutex> lock_for_capture() { return std::unique_lock(capture_mutex); }

}  // namespace sennit::backend::gpu
