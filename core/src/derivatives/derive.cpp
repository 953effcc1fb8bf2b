// `tangent(f)` stands for many kernels, one for each set of arguments that have shadows. A launch picks one.

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "derivatives/structure.hpp"
#include "ir/verify.hpp"
#include "passes/passes.hpp"
#include "runtime/state.hpp"
#include "sennit/error.hpp"

namespace sennit::derivatives {
namespace {

using detail::Argument;
using detail::KernelState;

std::string_view mode_name(Derivative which) { return which == Derivative::tangent ? "tangent" : "adjoint"; }

Kernel derivative_code(const Kernel& traced, Derivative which, const Request& request) {
  const Kernel source = passes::drop_tiles(traced);
  Kernel code = which == Derivative::tangent ? tangent_of(source, request) : adjoint_of(source, request);
  verify(code);
  return passes::mark_index_parameters(std::move(code));
}

/// What `emit` and `prepare` see: the derivative by all floats or, if that is refused, a kernel that says
/// why.
Kernel code_for_all(const Kernel& source, Derivative which, int fixed) {
  Request request{fixed};
  const auto fields = find_fields(source);
  for (const Parameter& parameter : source.parameters) {
    const bool has_floats = parameter.is_buffer()
                                ? std::ranges::any_of(fields[parameter.array], is_float, &Field::type)
                                : is_float(parameter.type);
    if (has_floats && parameter.argument >= fixed) request.shadowed.insert(parameter.argument);
  }
  try {
    return derivative_code(source, which, request);
  } catch (const TraceError& refusal) {
    Builder out({.name = fmt::format("{}_{}", source.name, mode_name(which)),
                 .where = source.where,
                 .group_size = 1});
    std::string format;
    for (const char letter : std::string_view(refusal.what()))
      format.append(letter == '{' || letter == '}' ? 2 : 1, letter);
    out.kernel().messages.push_back({.format = format, .is_failure = true});
    out.append({.op = Op::report, .where = source.where});
    return out.finish();
  }
}

/// The derivatives of one kernel in one mode.
class Family {
public:
  /// The kernel owns its families, so they keep a copy of it.
  Family(const KernelState& kernel, Derivative which, int fixed) : which_(which), fixed_(fixed) {
    source_->code = kernel.code;
    source_->choose = kernel.choose;
    source_->find_host_state = kernel.find_host_state;
  }

  AnyKernel choose(std::span<const Argument> arguments) {
    const std::shared_ptr<KernelState> source = source_for(source_, fixed_, arguments);
    const Request request = request_for(source->code, which_, fixed_, arguments);
    const std::lock_guard lock(mutex_);
    std::shared_ptr<KernelState>& member = members_[{source.get(), request.shadowed}];
    if (!member) {
      auto made = std::make_shared<KernelState>();
      made->code = derivative_code(source->code, which_, request);
      made->find_host_state = source->find_host_state;
      member = std::move(made);
    }
    return AnyKernel(member);
  }

private:
  const std::shared_ptr<KernelState> source_ = std::make_shared<KernelState>();
  const Derivative which_;
  const int fixed_;
  std::mutex mutex_;
  std::map<std::pair<const KernelState*, std::set<int>>, std::shared_ptr<KernelState>> members_;
};

/// How a shadow differs from its argument at one parameter, if it does.
std::string find_mismatch(const Kernel& kernel, const Parameter& parameter, Derivative which,
                          const Argument& value, const Argument& shadow) {
  const int bytes = bytes_of(parameter.type);
  if (value.region == nullptr && which == Derivative::adjoint) {
    if (!is_float(parameter.type) || shadow.region->bytes >= parameter.offset + bytes) return {};
    return fmt::format("is a buffer of {} bytes, which is too short for its gradient", shadow.region->bytes);
  }
  if (value.length != shadow.length)
    return fmt::format("is a list of {}, and not of {}", shadow.length, value.length);
  if (value.length != static_cast<std::size_t>(parameter.length) || value.region == nullptr) return {};
  if (!parameter.is_buffer()) {
    const auto axis = [&](const Argument& view) {
      return static_cast<const std::byte*>(view.value) + parameter.offset;
    };
    return std::memcmp(axis(value), axis(shadow), bytes) == 0 ? "" : "has other extents or strides";
  }
  const auto size = [&](const Argument& list) {
    return list.region[parameter.offset].bytes / kernel.arrays[parameter.array].element_bytes;
  };
  return size(value) == size(shadow) ? ""
                                     : fmt::format("has {} elements, and not {}", size(shadow), size(value));
}

}  // namespace

std::shared_ptr<KernelState> source_for(const std::shared_ptr<KernelState>& state, int fixed,
                                        std::span<const Argument> arguments) {
  if (!state->choose) return state;
  std::vector<Argument> values;
  for (int i = 0; i < std::ssize(arguments); i += i < fixed ? 1 : 2) values.push_back(arguments[i]);
  return state->choose(values).state().shared_from_this();
}

Request request_for(const Kernel& kernel, Derivative which, int fixed, std::span<const Argument> arguments) {
  Request request{fixed};
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.argument < fixed) continue;
    const Argument& value = arguments[request.place_of(parameter.argument)];
    const Argument& shadow = arguments[request.place_of(parameter.argument) + 1];
    const bool is_given = shadow.region != nullptr
                              ? std::any_of(shadow.region, shadow.region + shadow.length,
                                            [](const detail::Region& region) { return region.bytes > 0; })
                              : shadow.value != nullptr && which == Derivative::tangent;
    if (!is_given) continue;
    request.shadowed.insert(parameter.argument);
    if (const std::string problem = find_mismatch(kernel, parameter, which, value, shadow);
        !problem.empty()) {
      throw Error(fmt::format("launch '{}_{}': the shadow of '{}' {}; a shadow has the shape of its argument",
                              kernel.name, mode_name(which), parameter.label, problem));
    }
  }
  return request;
}

}  // namespace sennit::derivatives

std::shared_ptr<sennit::detail::KernelState> sennit::detail::derive(const AnyKernel& kernel, Derivative which,
                                                                    int fixed) {
  KernelState& source = kernel.state();
  const std::lock_guard lock(source.mutex);
  std::shared_ptr<KernelState>& known =
      source.derivatives[{std::string(derivatives::mode_name(which)), fixed}];
  if (known) return known;
  auto made = std::make_shared<KernelState>();
  made->code = derivatives::code_for_all(source.code, which, fixed);
  made->find_host_state = source.find_host_state;
  made->choose = [family = std::make_shared<derivatives::Family>(source, which, fixed)](
                     std::span<const Argument> arguments) { return family->choose(arguments); };
  return known = made;
}
