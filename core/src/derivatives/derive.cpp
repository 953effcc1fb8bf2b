// `tangent(f)` stands for many kernels, one for each set of arguments that have shadows. A launch picks one.

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "derivatives/sums/sums.hpp"
#include "ir/verify.hpp"
#include "passes/passes.hpp"
#include "runtime/state.hpp"
#include "sennit/error.hpp"

namespace sennit::derivatives {
namespace {

using detail::Argument;
using detail::KernelState;

std::string_view mode_name(Derivative which) { return which == Derivative::tangent ? "tangent" : "adjoint"; }

Kernel derivative_code(const Kernel& source, Derivative which, const Request& request) {
  Kernel code = which == Derivative::tangent ? tangent_of(source, request) : adjoint_of(source, request);
  require_room(source, code, max_per_item_bytes);
  for (Instruction& each : code.code) {
    if (each.op == Op::select && each.immediate > by_rule + 1) --each.immediate;
  }
  return code;
}

/// The launch of an adjoint that does not do what its code says, and so cannot be differentiated.
struct FinalLaunch {
  void operator()(const Stream& stream, i64 count, std::span<const Argument> arguments) const {
    launch(stream, count, arguments);
  }

  Launch launch;
};

bool has_active_prefix(const Kernel& kernel, const Request& request) {
  if (!has_prefix(kernel)) return false;
  const Activity activity = find_activity(kernel, request);
  return std::ranges::any_of(kernel.body, [&](Id id) {
    return is_collective(kernel[id], Collective::Kind::prefix) && activity.values[id];
  });
}

Request request_for_all_floats(const Kernel& source, int fixed) {
  Request request{fixed};
  const auto fields = find_fields(source);
  const std::set<int> shorts = find_short_arrays(source);
  for (const Parameter& parameter : source.parameters) {
    const bool has_floats = parameter.is_buffer()
                                ? shorts.contains(parameter.array) ||
                                      std::ranges::any_of(fields[parameter.array], is_float, &Field::type)
                                : is_float(parameter.type);
    if (has_floats && parameter.argument >= fixed) request.shadowed.insert(parameter.argument);
  }
  return request;
}

/// A kernel that only says why there is no derivative.
Kernel code_for_refusal(const Kernel& source, Derivative which, const TraceError& refusal) {
  Builder out(
      {.name = fmt::format("{}_{}", source.name, mode_name(which)), .where = source.where, .group_size = 1});
  std::string format;
  for (const char letter : std::string_view(refusal.what()))
    format.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  out.kernel().messages.push_back({.format = format, .is_failure = true});
  out.append({.op = Op::report, .where = source.where});
  return out.finish();
}

/// The derivatives of one kernel in one mode.
class Family {
public:
  /// The kernel owns its families, so they keep a copy of it.
  Family(const KernelState& kernel, Derivative which, int fixed, const AdjointOptions& options)
      : which_(which), fixed_(fixed), options_(options) {
    source_->code = kernel.code;
    source_->choose = kernel.choose;
    source_->find_host_state = kernel.find_host_state;
  }

  /// `is_inner` says that the kernel is to be differentiated, and not launched.
  AnyKernel choose(std::span<const Argument> arguments, bool is_inner) {
    const std::shared_ptr<KernelState> source = source_for(source_, fixed_, arguments);
    Request request = request_for(source->code, which_, fixed_, arguments);
    request.is_inner = is_inner && which_ == Derivative::adjoint;
    return member(source, request).whole;
  }

  /// What `emit` and `Device::prepare` see, which have no arguments to go by: the derivative by all floats.
  Kernel typical_code() {
    try {
      return member(source_, request_for_all_floats(source_->code, fixed_)).main.state().code;
    } catch (const TraceError& refusal) {
      return code_for_refusal(source_->code, which_, refusal);
    }
  }

private:
  Staged member(const std::shared_ptr<KernelState>& source, const Request& request) {
    const std::lock_guard lock(mutex_);
    const std::tuple key{source.get(), request.shadowed, request.is_inner};
    if (const auto known = members_.find(key); known != members_.end()) return known->second;
    const Staged made = make(*source, request);
    if (which_ == Derivative::adjoint) {
      KernelState& state = made.whole.state();
      auto* const last = state.launch.target<FinalLaunch>();
      Launch& launch = last != nullptr ? last->launch : state.launch;
      launch = with_shared_shadows(source, state.code, request, options_.assigns, launch);
    }
    return members_.emplace(key, made).first->second;
  }

  Staged make(const KernelState& source, const Request& request) const {
    if (needs_twins(source.code, request)) return make_with_twins(source, request);
    if (which_ == Derivative::tangent) {
      const AnyKernel made =
          launchable(derivative_code(source.code, which_, request), source.find_host_state);
      if (source.launch)
        made.state().launch = planned_launch(made.state(), nullptr, {});  // it has an adjoint's sums
      return {made, made};
    }
    try {
      if (has_active_prefix(source.code, request)) {
        Staged staged = prefix_adjoint(source, request, options_);
        staged.whole.state().launch = FinalLaunch{staged.whole.state().launch};
        return staged;
      }
      const AnyKernel made = adjoint_for(source, request, options_);
      if (options_.reproducible || options_.assigns) made.state().launch = FinalLaunch{made.state().launch};
      return {made, made};
    } catch (const LostValue& lost) {
      // What has been recorded is read no more, so each buffer comes here once, unless it is lost for good.
      const auto recorded = request.recorded.contains(lost.parameter)
                                ? std::nullopt
                                : record_loads(source.code, lost.parameter, options_.reproducible);
      if (!recorded) throw;
      return make_with_records(source, request, *recorded);
    }
  }

  /// A derivative that takes other launches. `launch` is given a kernel that checks the arguments.
  AnyKernel composed(const KernelState& source, const Request& request, const std::vector<AnyKernel>& parts,
                     const std::function<Launch(const AnyKernel&)>& launch) const {
    const Kernel signature = stand_in(source.code, which_, request, options_.assigns, [&](std::size_t i) {
      return std::ranges::any_of(
          parts, [&](const AnyKernel& part) { return loads_parameter(part.state().code, i); });
    });
    AnyKernel made = launchable(signature, source.find_host_state);
    made.state().launch = FinalLaunch{launch(launchable(signature, source.find_host_state))};
    return made;
  }

  Staged make_with_records(const KernelState& source, Request request, Recorded recorded) const {
    request.is_final = true;
    request.recorded.insert(recorded.parameter);
    recorded.recorder.fast_math = recorded.recorder.fast_math && !options_.reproducible;
    const AnyKernel recorder = launchable(recorded.recorder, source.find_host_state);
    const Staged adjoint = make(launchable(recorded.reader, source.find_host_state).state(), request);
    const auto launch = [&](const AnyKernel& checker) {
      return recording_launch(recorded, recorder, adjoint.whole, checker, request);
    };
    return {composed(source, request, {recorder, adjoint.whole}, launch), adjoint.main};
  }

  Staged make_with_twins(const KernelState& source, const Request& request) const {
    const Twinned twinned = twin_short_floats(source.code, request);
    const Staged derivative = make(launchable(twinned.code, source.find_host_state).state(), twinned.request);
    const auto launch = [&](const AnyKernel& checker) {
      return twinned_launch(twinned, derivative.whole, checker, which_, options_.assigns);
    };
    return {composed(source, request, {derivative.whole}, launch), derivative.main};
  }

  const std::shared_ptr<KernelState> source_ = std::make_shared<KernelState>();
  const Derivative which_;
  const int fixed_;
  const AdjointOptions options_;
  std::mutex mutex_;
  std::map<std::tuple<const KernelState*, std::set<int>, bool>, Staged> members_;
};

/// The `choose` of a derivative.
struct Chooser {
  AnyKernel operator()(std::span<const Argument> arguments) const { return family->choose(arguments, false); }

  std::shared_ptr<Family> family;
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

std::vector<Argument> without_shadows(int fixed, std::span<const Argument> arguments) {
  std::vector<Argument> values;
  for (int i = 0; i < std::ssize(arguments); i += i < fixed ? 1 : 2) values.push_back(arguments[i]);
  return values;
}

std::shared_ptr<KernelState> source_for(const std::shared_ptr<KernelState>& state, int fixed,
                                        std::span<const Argument> arguments) {
  if (!state->choose) return state;
  const AnyKernel chosen =
      state->choose.target<Chooser>()->family->choose(without_shadows(fixed, arguments), true);
  if (chosen.state().launch.target<FinalLaunch>() != nullptr) {
    throw TraceError(
        fmt::format("kernel '{}' cannot be differentiated, at {}: it is a derivative of 16-bit floats, or an "
                    "adjoint that has options, has a g.prefix or reads a buffer back. For second "
                    "derivatives, use floats, and take the adjoint of the tangent",
                    chosen.name(), to_string(chosen.state().code.where)));
  }
  return chosen.state().shared_from_this();
}

AnyKernel launchable(Kernel code, const std::function<std::optional<Where>()>& find_host_state) {
  verify(code);
  code.grid_walk = GridWalk::none;  // its frame may be another than that of the kernel that it came from
  const auto state = std::make_shared<KernelState>();
  state->code = passes::mark_index_parameters(std::move(code));
  state->find_host_state = find_host_state;
  return AnyKernel(state);
}

AnyKernel adjoint_for(const KernelState& source, const Request& request, const AdjointOptions& options) {
  const Kernel& code = source.code;
  AnyKernel made = launchable(derivative_code(code, Derivative::adjoint, request), source.find_host_state);
  made.state().launch = planned_launch(made.state(), &code, options);
  return made;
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
                                                                    int fixed,
                                                                    const AdjointOptions& options) {
  KernelState& source = kernel.state();
  const std::lock_guard lock(source.mutex);
  const std::string name =
      fmt::format("{} {} {}", derivatives::mode_name(which), options.reproducible, options.assigns);
  std::shared_ptr<KernelState>& known = source.derivatives[{name, fixed}];
  if (known) return known;
  const auto family = std::make_shared<derivatives::Family>(source, which, fixed, options);
  const AnyKernel made = derivatives::launchable(family->typical_code(), source.find_host_state);
  made.state().choose = derivatives::Chooser{family};
  return known = made.state().shared_from_this();
}
