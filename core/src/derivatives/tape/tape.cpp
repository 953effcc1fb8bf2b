#include "sennit/tape.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "derivatives/arguments.hpp"
#include "derivatives/tape/tape_watch.hpp"
#include "runtime/state.hpp"
#include "sennit/error.hpp"

namespace sennit {
namespace {

using detail::TapeAccess;

/// What a launch of `code` does with its buffers and with the shadows of its scalars. The `arguments` are the
/// adjoint's.
std::vector<TapeAccess> accesses_of(const ir::Kernel& code, const derivatives::Request& request,
                                    std::span<const detail::Argument> arguments) {
  std::vector<TapeAccess> accesses;
  std::optional<std::set<int>> with_derivatives;
  for (const ir::Parameter& parameter : code.parameters) {
    if (parameter.argument < request.fixed) continue;
    const detail::Argument& value = arguments[request.place_of(parameter.argument)];
    const detail::Argument& shadow = arguments[request.place_of(parameter.argument) + 1];
    // The launch will refuse a list of another length.
    if (value.length != static_cast<std::size_t>(parameter.length)) continue;
    TapeAccess access;
    access.label = parameter.label;
    if (!parameter.is_buffer()) {
      if (value.region != nullptr || shadow.region == nullptr) continue;
      access.shadow = *shadow.region;
      accesses.push_back(access);
      continue;
    }
    const ir::Role role = code.arrays[parameter.array].role;
    access.value = value.region[parameter.offset];
    access.is_read = role == ir::Role::in || role == ir::Role::in_out;
    access.is_written = role != ir::Role::in;
    if (request.shadowed.contains(parameter.argument)) {
      access.shadow = shadow.region[parameter.offset];
    } else if (shadow.region != nullptr || shadow.length == 0) {
      access.shadow.emplace();
    } else if (access.is_written) {
      if (!with_derivatives) with_derivatives = derivatives::arrays_given_derivatives(code, request);
      access.loses_derivatives = with_derivatives->contains(parameter.array);
    }
    accesses.push_back(access);
  }
  return accesses;
}

/// The bytes of a kernel's constants, and of the scalars among its launch's own `arguments`.
std::string numbers_of(const ir::Kernel& code, std::span<const detail::Argument> arguments) {
  std::string bytes;
  for (const ir::Instruction& each : code.code) {
    bytes += static_cast<char>(each.op);
    if (each.op == ir::Op::constant)
      bytes.append(reinterpret_cast<const char*>(&each.immediate), sizeof(u64));
  }
  for (const ir::Array& array : code.arrays)
    bytes.append(reinterpret_cast<const char*>(array.contents.data()), array.contents.size());
  for (const ir::Parameter& parameter : code.parameters) {
    const detail::Argument& given = arguments[parameter.argument];
    if (!parameter.is_buffer() && given.length == static_cast<std::size_t>(parameter.length))
      bytes.append(static_cast<const char*>(given.value) + parameter.offset, ir::bytes_of(parameter.type));
  }
  return bytes;
}

auto find_holder(const std::vector<AnyBuffer>& buffers, const detail::Region& region) {
  return std::ranges::find_if(
      buffers, [&](const AnyBuffer& each) { return lies_within(region, each.bytes.region()); });
}

}  // namespace

Tape::Tape(Stream stream, const AdjointOptions& options)
    : stream_(std::move(stream)), options_(options), watch_(std::make_shared<detail::TapeWatch>()) {
  if (options.assigns) throw Error("Tape: its adjoints add up their gradients, so `assigns` cannot be set");
}

void Tape::launch_erased(const AnyKernel& kernel, int fixed, i64 count,
                         std::span<const detail::Argument> arguments) {
  const auto source = derivatives::source_for(kernel.state().shared_from_this(), fixed, arguments);
  const ir::Kernel& code = source->code;
  const auto request = derivatives::request_for(code, detail::Derivative::adjoint, fixed, arguments);
  const std::vector<detail::Argument> values = derivatives::without_shadows(fixed, arguments);
  if (state_ != nullptr) launches_ += std::to_string(count) + numbers_of(code, values);
  run_watched(code.name, accesses_of(code, request, arguments), [&] {
    Adjoint adjoint = is_recording_ ? adjoint_of_launch(kernel, fixed, count, arguments) : nullptr;
    detail::launch(stream_, kernel, count, values);
    return adjoint;
  });
}

Tape::Adjoint Tape::adjoint_of_launch(const AnyKernel& kernel, int fixed, i64 count,
                                      std::span<const detail::Argument> arguments) {
  const AnyKernel adjoint = derive(kernel, detail::Derivative::adjoint, fixed, options_)->choose(arguments);
  const ir::Kernel& code = adjoint.state().code;
  derivatives::Arguments kept(stream_, arguments);
  kept.hold_all(code);
  for (std::size_t i = 0; i < code.parameters.size(); ++i) {
    const ir::Parameter& parameter = code.parameters[i];
    if (!parameter.is_buffer() || !code.arrays[parameter.array].is_read_only() ||
        arguments[parameter.argument].length != static_cast<std::size_t>(parameter.length))
      continue;
    const detail::Region& region = arguments[parameter.argument].region[parameter.offset];
    if (region.bytes == 0 || !derivatives::loads_parameter(code, i)) continue;
    if (!region.allocation) {
      throw Error(fmt::format(
          "tape, '{}': '{}' is another library's array, which the tape cannot copy; wrap it in a Buffer",
          kernel.name(), parameter.label));
    }
    kept.replace(parameter, copy_for_adjoint(region));
  }
  return [=](const Stream& stream) { detail::launch(stream, adjoint, count, kept.all()); };
}

void Tape::run(std::string_view name, const std::vector<TapeArgument>& inputs,
               const std::vector<TapeArgument>& results, const std::function<Adjoint()>& work) {
  std::vector<TapeAccess> accesses;
  accesses.reserve(inputs.size() + results.size());
  for (const TapeArgument& input : inputs) accesses.push_back({input, "input", true, false});
  const bool has_derivatives = std::ranges::any_of(accesses, &TapeAccess::has_shadow);
  for (const TapeArgument& result : results)
    accesses.push_back({result, "result", false, true, has_derivatives && !result.shadow});
  run_watched(name, accesses, work);
}

void Tape::run_watched(std::string_view name, std::span<const TapeAccess> accesses,
                       const std::function<Adjoint()>& work) {
  if (state_ != nullptr) {
    launches_ += name;
    for (const TapeAccess& access : accesses) {
      if (access.is_written) require_in_state(name, access);
      launches_ += place_in_step(access.value, accesses);
    }
  }
  watch_->before(name, accesses);
  Adjoint adjoint = work();
  watch_->after(accesses);
  if (is_recording_) adjoints_.push_back(std::move(adjoint));
}

void Tape::will_replace(const TapeArgument& argument) { watch_->forget(argument); }

void Tape::require_same_size(i64 from, i64 to) {
  if (from != to)
    throw Error(fmt::format(
        "tape, copy: one side has {} elements and the other {}; pass a slice of the longer", from, to));
}

void Tape::require_in_state(std::string_view name, const TapeAccess& access) const {
  if (access.value.bytes == 0 || find_holder(*state_, access.value) != state_->end() ||
      find_holder(temporaries_, access.value) != temporaries_.end())
    return;
  throw Error(
      fmt::format("reverse_steps: '{}' writes '{}', which is not in the state, so its step could not be "
                  "repeated; add that buffer to the state",
                  name, access.label));
}

std::string Tape::place_in_step(const detail::Region& value, std::span<const TapeAccess> accesses) const {
  if (!value.allocation || value.bytes == 0) return "-";
  if (const auto own = find_holder(temporaries_, value); own != temporaries_.end())
    return fmt::format("temporary {}+{}+{} ", own - temporaries_.begin(), value.offset, value.bytes);
  // Writes are counted for a whole allocation, of which the state or a shadow may be another slice.
  const auto is_beside = [&](const detail::Region& other) { return other.allocation == value.allocation; };
  const bool may_change =
      std::ranges::any_of(*state_, [&](const AnyBuffer& each) { return is_beside(each.bytes.region()); }) ||
      std::ranges::any_of(accesses,
                          [&](const TapeAccess& each) { return each.shadow && is_beside(*each.shadow); });
  return fmt::format("{}+{}+{} {} ", watch_->number_of(value), value.offset, value.bytes,
                     may_change ? 0 : u64{value.allocation->writes});
}

detail::Region Tape::shadow_for(const detail::Region& temporary) {
  bytes_ += 2 * temporary.bytes;
  temporaries_.emplace_back(Buffer<u8>(temporary));
  const Buffer<u8> shadow = stream_.temporary<u8>(temporary.bytes);
  stream_.fill(shadow, 0);
  return shadow.region();
}

detail::Region Tape::copy_for_adjoint(const detail::Region& region) {
  if (!is_recording_) return region;
  bytes_ += region.bytes;
  return derivatives::copy_of(stream_, Buffer<u8>(region)).region();
}

void Tape::backward() {
  for (; !adjoints_.empty(); adjoints_.pop_back()) adjoints_.back()(stream_);
  temporaries_.clear();
  if (state_ == nullptr) watch_->keep_only({});
  bytes_ = 0;
}

}  // namespace sennit
