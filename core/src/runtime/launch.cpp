#include <fmt/core.h>

#include <cstring>
#include <forward_list>

#include "runtime/log.hpp"
#include "runtime/reciprocals.hpp"
#include "runtime/recompilations.hpp"
#include "runtime/state.hpp"
#include "runtime/variant.hpp"
#include "sennit/detail/float_mode.hpp"
#include "sennit/error.hpp"
#include "sennit/native.hpp"

namespace sennit {
namespace {

using backend::Binding;
using backend::Variant;

/// The region itself or, if it is unbound, its memory as the device reaches it.
const detail::Region& bound(const detail::Region& region, const Device& device,
                            std::forward_list<detail::Region>& kept) {
  if (region.allocation || region.bytes == 0) return region;
  auto* const start = reinterpret_cast<void*>(region.offset);  // NOLINT(performance-no-int-to-ptr)
  return kept.emplace_front(detail::wrap_memory(device, start, region.bytes, 1, {}));
}

void check_overlaps(const ir::Kernel& kernel, std::span<const Binding> bindings) {
  const auto is_read_only = [&](std::size_t i) {
    return kernel.arrays[kernel.parameters[i].array].role == ir::Role::in;
  };
  for (std::size_t i = 0; i < bindings.size(); ++i) {
    for (std::size_t j = 0; j < i && bindings[i].region != nullptr; ++j) {
      if (bindings[j].region == nullptr || !overlap(*bindings[i].region, *bindings[j].region)) continue;
      if (is_read_only(i) && is_read_only(j)) continue;
      throw Error(
          fmt::format("launch '{}': '{}' and '{}' overlap in {}, and the kernel writes there; pass separate "
                      "buffers, or make "
                      "them one InOut parameter",
                      kernel.name, kernel.parameters[j].label, kernel.parameters[i].label,
                      describe(*bindings[i].region)));
    }
  }
}

void check_types(const ir::Kernel& kernel, const DeviceInfo& device) {
  const auto refuse_if = [&](const auto& test, std::string_view feature) {
    if (!any_of(kernel, kernel.body, test)) return;
    throw Error(fmt::format("kernel '{}' needs {}, which {} lacks; use 32-bit types or another device",
                            kernel.name, feature, device.name));
  };
  if (!device.traits.has_double) refuse_if([](const auto& i) { return i.type == ir::Scalar::f64; }, "double");
  if (!device.traits.has_64_bit_atomics) {
    refuse_if([](const auto& i) { return i.op == ir::Op::atomic && ir::bytes_of(i.type) == 8; },
              "64-bit atomics");
  }
}

void enqueue(const Stream& stream, const std::shared_ptr<const backend::Program>& program, i64 count,
             std::span<const Binding> bindings) {
  if (program->signature.prefix.record_words > 0)
    return detail::launch_with_prefix(stream, program, count, bindings);
  if (program->signature.divisors.empty()) return stream.state().queue().launch(program, count, bindings);
  stream.state().queue().launch(program, count,
                                detail::with_reciprocals(program->signature, count, bindings));
}

}  // namespace

void backend::check_limits(const ir::Signature& kernel, const DeviceInfo& device) {
  const auto require = [&](i64 wanted, i64 limit, std::string_view what, std::string_view way_out) {
    if (wanted <= limit) return;
    throw Error(fmt::format("kernel '{}' has {} {}, and {} allows {}; {}", kernel.name, wanted, what,
                            device.name, limit, way_out));
  };
  require(kernel.group_size, device.traits.max_group_size, "items a group",
          "use a smaller GroupSize: g.each spreads any count over it");
  require(kernel.shared_bytes(), device.traits.shared_bytes, "bytes of shared memory",
          "size its tiles by traits().shared_bytes");
  require(kernel.per_item_bytes(), ir::max_per_item_bytes, "bytes of per-item and local arrays",
          "keep large arrays in shared memory or a buffer");
}

const std::shared_ptr<const backend::Program>& detail::program_for(KernelState& kernel, DeviceState& device,
                                                                   Variant variant) {
  const std::lock_guard lock(kernel.mutex);
  constexpr int most_with_short_values = 6;
  const auto find = [&] {
    return std::ranges::find_if(kernel.compiled, [&](const auto& entry) {
      return entry.device == &device && entry.variant == variant;
    });
  };
  const auto has_short_values = [&](const auto& entry) {
    return entry.device == &device && entry.variant.short_values != Variant().short_values;
  };
  auto found = find();
  // Numbers that keep changing are not worth a compilation each.
  if (found == kernel.compiled.end() &&
      std::ranges::count_if(kernel.compiled, has_short_values) >= most_with_short_values) {
    variant.short_values = {};
    found = find();
  }
  if (found != kernel.compiled.end()) return found->program;
  const StandardFloatMode mode;
  device.driver().inspect(kernel);
  backend::check_limits(kernel.code, device.info);
  check_types(kernel.code, device.info);
  kernel.compiled.push_back({&device, variant, device.driver().compile_variant(kernel.code, variant)});
  if (kernel.compiled.size() == 1) note_compilation(kernel);
  return kernel.compiled.back().program;
}

void detail::argument_out_of_range(Scalar type, u64 bits, bool is_signed) {
  throw Error(
      fmt::format("launch: the argument {} does not fit its parameter, a Val<{}>; widen the parameter",
                  ir::integer_value(is_signed ? Scalar::i64 : Scalar::u64, bits), ir::name_of(type)));
}

void Stream::launch_erased(const AnyKernel& kernel, i64 count,
                           std::span<const detail::Argument> arguments) const {
  detail::launch(*this, kernel, count, arguments);
}

void detail::launch(const Stream& stream, const AnyKernel& kernel, i64 count,
                    std::span<const Argument> arguments) {
  if (kernel.state().choose) return launch(stream, kernel.state().choose(arguments), count, arguments);
  if (kernel.state().launch) return kernel.state().launch(stream, count, arguments);
  DeviceState& device = *stream.state().device;
  const ir::Kernel& code = kernel.state().code;
  if (count < 0 || count > code.max_extent) {
    throw Error(
        fmt::format("launch '{}': the count is {}, and must be 0 to {}", code.name, count, code.max_extent));
  }

  std::array<Binding, max_parameters> storage;
  const std::span bindings(storage.data(), code.parameters.size());
  std::forward_list<Region> wrapped;
  for (std::size_t i = 0; i < bindings.size(); ++i) {
    const ir::Parameter& parameter = code.parameters[i];
    const Argument& argument = arguments[parameter.argument];
    if (argument.length != static_cast<std::size_t>(parameter.length)) {
      const std::string list = parameter.label.substr(0, parameter.label.rfind("[0]"));
      throw Error(fmt::format("launch '{}': {} is a list of {}, and the kernel was made for {}", code.name,
                              list, argument.length, parameter.length));
    }
    if (!parameter.is_buffer()) {
      u64 bits = 0;
      std::memcpy(&bits, static_cast<const std::byte*>(argument.value) + parameter.offset,
                  ir::bytes_of(parameter.type));
      bindings[i] = {nullptr, ir::wrap(parameter.type, bits)};
      continue;
    }
    const Region& region = bound(argument.region[parameter.offset], stream.device(), wrapped);
    if (region.allocation && region.allocation->device != &device) {
      require_on(device, region, fmt::format("launch '{}', '{}'", code.name, parameter.label));
    }
    const ir::Array& array = code.arrays[parameter.array];
    if (region.allocation && region.allocation->is_read_only && array.role != ir::Role::in)
      require_writable(region, fmt::format("launch '{}', '{}'", code.name, parameter.label));
    if (region.allocation && array.role != ir::Role::in) region.allocation->note_write();
    bindings[i] = {&region, static_cast<u64>(region.bytes / array.element_bytes)};
  }
  check_overlaps(code, bindings);
  if (count == 0) return;
  const auto& program =
      program_for(kernel.state(), device, variant_for(code, count, bindings, device.info.traits));
  if (program->signature.grid_walk == ir::GridWalk::in_order) count = groups_in_order(code, bindings);
  if (stream.state().on_launch) stream.state().on_launch(kernel);
  if (!program->signature.has_log) return enqueue(stream, program, count, bindings);
  const LaunchLog log(stream, kernel, bindings);
  enqueue(stream, program, count, log.bindings(bindings));
  stream.state().queue().consult_host([log](backend::Queue& queue) { log.deliver(queue); });
}

}  // namespace sennit
