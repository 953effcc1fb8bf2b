#include <fmt/core.h>

#include <chrono>
#include <cstring>
#include <limits>

#include "check/machine.hpp"
#include "check/watcher.hpp"
#include "ir/interpreter.hpp"

namespace sennit::checking {
namespace {

using backend::Binding;
using detail::Region;
using Kind = Finding::Kind;

std::byte* data_of(const Region& region) {
  return region.allocation ? region.allocation->start + region.offset : nullptr;
}

std::byte* written_of(const Region& region) { return Memory::of(region).written.get() + region.offset; }

class CheckMarker final : public backend::Marker {
public:
  CheckMarker(Machine& machine, Clock clock) : machine_(machine), clock_(std::move(clock)) {}

  const Clock& clock() const { return clock_; }

  bool done() const override {
    wait();
    return true;
  }
  void wait() const override {
    const std::lock_guard lock(machine_.mutex);
    machine_.host.join(clock_);
  }
  double seconds_since(const Marker& start) const override {
    return std::chrono::duration<double>(time_ - static_cast<const CheckMarker&>(start).time_).count();
  }

private:
  Machine& machine_;
  Clock clock_;
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

class CheckQueue final : public backend::Queue {
public:
  CheckQueue(Machine& machine, int number) : machine_(machine), number_(number) {}

  void launch(const std::shared_ptr<const backend::Program>& any, i64 extent,
              std::span<const Binding> bindings) override {
    const auto& program = static_cast<const CheckProgram&>(*any);
    if (constexpr i64 most = std::numeric_limits<decltype(Witness::index)>::max(); extent > most) {
      throw Error(
          fmt::format("launch '{}': the count is {}, and check follows at most {}; check a smaller case",
                      program.signature.name, extent, most));
    }
    const std::lock_guard lock(machine_.mutex);
    const CheckOptions& options = machine_.options;
    const Step step = next_step(options.profile ? program.for_profile : program.as_traced);
    std::vector<ir::HostArgument> arguments;
    for (const Binding& binding : bindings) {
      const bool has_memory = binding.region != nullptr && binding.region->allocation;
      if (has_memory) Memory::of(*binding.region).history.forget(machine_.host);
      arguments.push_back({has_memory ? data_of(*binding.region) : nullptr, binding.value});
    }
    std::optional<Profiler> profiler;
    if (options.profile) profiler.emplace(*step.kernel, machine_.lanes);
    Watcher watcher(step, bindings, options, profiler ? &*profiler : nullptr);
    interpret(*step.kernel, extent, arguments, {machine_.lanes, options.seed}, &watcher);
    if (profiler) profiler->add_to(profile_of(step.kernel->name));
  }

  void upload(const std::byte* from, const Region& to) override {
    const std::lock_guard lock(machine_.mutex);
    touch(next_step(), to, {.writes = true});
    std::memcpy(data_of(to), from, to.bytes);
    std::fill_n(written_of(to), to.bytes, is_written);
  }
  void download(const Region& from, std::byte* to) override {
    const std::lock_guard lock(machine_.mutex);
    touch(next_step(), from, {});
    if (looks_for(machine_.options, Kind::unwritten_copy)) check_written(from);
    std::memcpy(to, data_of(from), from.bytes);
  }
  void copy(const Region& from, const Region& to) override {
    const std::lock_guard lock(machine_.mutex);
    const Step step = next_step();
    touch(step, from, {});
    touch(step, to, {.writes = true});
    std::memcpy(data_of(to), data_of(from), to.bytes);
    std::memcpy(written_of(to), written_of(from), to.bytes);
  }
  void set_bytes(const Region& region, std::byte value) override {
    const std::lock_guard lock(machine_.mutex);
    touch(next_step(), region, {.writes = true});
    std::fill_n(data_of(region), region.bytes, value);
    std::fill_n(written_of(region), region.bytes, is_written);
  }

  void announce(const backend::Call& call) override {
    const std::lock_guard lock(machine_.mutex);
    call_ = call;
  }
  void discard(const Region& region) override {
    const std::lock_guard lock(machine_.mutex);
    std::fill_n(written_of(region), region.bytes, std::byte{});
  }

  std::shared_ptr<backend::Marker> record() override {
    const std::lock_guard lock(machine_.mutex);
    return std::make_shared<CheckMarker>(machine_, clock_);
  }
  void wait(const std::shared_ptr<backend::Marker>& marker) override {
    const std::lock_guard lock(machine_.mutex);
    clock_.join(static_cast<const CheckMarker&>(*marker).clock());
  }
  void synchronize() override { record()->wait(); }

private:
  Step next_step(std::shared_ptr<const ir::Kernel> kernel = nullptr) {
    clock_.join(machine_.host);
    clock_.advance(number_);
    return {number_, clock_, std::move(kernel), call_.where};
  }

  KernelProfile& profile_of(const std::string& kernel) {
    for (KernelProfile& profile : machine_.profile) {
      if (profile.kernel == kernel) return profile;
    }
    return machine_.profile.emplace_back(KernelProfile{kernel});
  }

  Finding finding_at(Kind kind, const Region& region, i64 byte, Touch how) const {
    return {.kind = kind,
            .buffer = region.allocation->label,
            .index = byte / call_.element_bytes,
            .use = use_of_call(how, call_.where)};
  }

  void touch(const Step& step, const Region& region, Touch how) {
    if (!looks_for(machine_.options, Kind::streams)) return;
    History& history = Memory::of(region).history;
    history.forget(machine_.host);
    const auto meeting = history.visit(step, how, Shadow::cell_bytes_for({region.offset, region.bytes}))
                             .note(region.offset, region.bytes);
    if (!meeting) return;
    Finding finding = finding_at(Kind::streams, region, meeting->offset - region.offset, how);
    finding.earlier = meeting->earlier;
    throw_unordered_streams(finding);
  }

  /// An element of which any byte is written will do: the others may be padding.
  void check_written(const Region& region) const {
    const std::byte* written = written_of(region);
    for (i64 first = 0; first < region.bytes; first += call_.element_bytes) {
      const std::byte* end = written + std::min(first + call_.element_bytes, region.bytes);
      if (std::find(written + first, end, is_written) != end) continue;
      const Finding finding = finding_at(Kind::unwritten_copy, region, first, {});
      ir::throw_finding(
          finding, "unwritten memory is copied to the host: " + ir::element_of(finding),
          "Did the launch cover every element? If only some are meant to be written, read a slice.");
    }
  }

  Machine& machine_;
  int number_;
  /// The steps that this stream's next one follows.
  Clock clock_;
  backend::Call call_;
};

}  // namespace

std::unique_ptr<backend::Queue> make_check_queue(Machine& machine) {
  const std::lock_guard lock(machine.mutex);
  return std::make_unique<CheckQueue>(machine, machine.streams++);
}

}  // namespace sennit::checking
