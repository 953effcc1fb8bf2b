#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "derivatives/arguments.hpp"
#include "derivatives/sums/places.hpp"
#include "passes/passes.hpp"
#include "runtime/environment.hpp"
#include "sennit/error.hpp"
#include "sennit/native.hpp"

namespace sennit::derivatives {
namespace {

using detail::Argument;
using detail::Region;

/// A program may meet any number of sizes. Their kernels are kept all the same.
constexpr std::size_t most_plans = 1024;

Bits scalar_in(const Argument& argument, const Parameter& parameter) {
  u64 bits = 0;
  std::memcpy(&bits, static_cast<const std::byte*>(argument.value) + parameter.offset,
              bytes_of(parameter.type));
  return wrap(parameter.type, bits);
}

class PlannedLaunch {
public:
  PlannedLaunch(const detail::KernelState& derivative, const Kernel* source, const AdjointOptions& options)
      : options_(options),
        find_host_state_(derivative.find_host_state),
        work_(without_frame(derivative.code)) {
    Kernel& code = work_.code;
    code = mark_overwritten(code, {});
    code.fast_math = code.fast_math && !options.reproducible;
    if (source != nullptr && work_.rank == 0)
      work_.original =
          std::make_shared<const Work>(Work{passes::number_values(passes::drop_tiles(*source)), 0});
    is_shaping_ = find_shaping_parameters(work_);

    Kernel checker{Signature(derivative.code)};
    for (std::size_t i = source != nullptr ? source->parameters.size() : 0;
         options.assigns && i < code.parameters.size(); ++i) {
      const Role role = role_behind(code, *source, i);
      const int array = code.parameters[i].array;
      if (role == Role::in) wanted_.inputs.insert(array);
      if (role == Role::in || role == Role::in_out) continue;
      checker.arrays[checker.parameters[i].array].role = Role::in;
      if (writes(code, code.parameters[i])) wanted_.results.insert(array);
    }
    checker_ = launchable(std::move(checker));
  }

  void operator()(const Stream& stream, i64 count, std::span<const Argument> given) {
    // This checks the arguments, before anything is written.
    detail::launch(stream, checker_, count > 0 && count <= checker_.state().code.max_extent ? 0 : count,
                   given);
    std::shared_ptr<const Planned> planned = count > 0 ? planned_for(stream, count, given) : nullptr;
    if (planned && has_bundle_ && !options_.reproducible)
      planned = or_for_any_size(stream, planned, given.size());
    Arguments arguments(stream, given);
    if (options_.assigns) prepare_assignment(stream, planned ? planned->plan.recipe : Recipe{}, arguments);
    if (!planned) return;

    const Plan& plan = planned->plan;
    const Kernels& kernels = *planned->kernels;
    long3 grid{};
    arguments.add(plan.numbers.data());
    arguments.add(&grid);
    for (std::size_t i = 0; i < kernels.gathers.size(); ++i) {
      const std::vector<Number>& extents = plan.recipe.gathers[i].extents;
      const auto extent = [&](std::size_t d) { return d < extents.size() ? plan[extents[d]] : 1; };
      grid = {extent(0), extent(1), extent(2)};
      const AnyKernel& gather = kernels.gathers[i];
      detail::launch(stream, gather, extents.size() == 1 ? grid.x : detail::grid_groups(gather, grid),
                     arguments.all());
    }
    if (kernels.remaining)
      launch_remaining(stream, plan.recipe.in_batches ? (count + batch_size - 1) / batch_size : count,
                       kernels, arguments);
  }

private:
  struct Kernels {
    std::vector<AnyKernel> gathers;
    std::optional<AnyKernel> remaining;
    /// The rest is for reproducible sums.
    std::vector<std::pair<FixedPointSum, AnyKernel>> sums;
    std::optional<AnyKernel> find_owned;
    std::optional<AnyKernel> find_exponents;
  };
  struct Planned {
    Plan plan;
    const Kernels* kernels;
  };

  AnyKernel launchable(Kernel code) const {
    return derivatives::launchable(std::move(code), find_host_state_);
  }

  std::shared_ptr<const Planned> planned_for(const Stream& stream, i64 count,
                                             std::span<const Argument> arguments) {
    const Kernel& code = work_.code;
    LaunchShape shape{count, std::vector<Bits>(code.parameters.size()),
                      stream.state().device->info.traits.kind == Traits::Kind::gpu};
    for (std::size_t i = 0; i < code.parameters.size(); ++i) {
      const Parameter& parameter = code.parameters[i];
      const Argument& argument = arguments[parameter.argument];
      if (!is_shaping_[i]) continue;
      shape.values[i] = parameter.is_buffer() ? argument.region[parameter.offset].bytes /
                                                    code.arrays[parameter.array].element_bytes
                                              : scalar_in(argument, parameter);
    }
    const std::lock_guard lock(mutex_);
    if (const auto known = plans_.find(shape); known != plans_.end()) return known->second;
    if (plans_.size() == most_plans) plans_.clear();
    return plans_[shape] = with_kernels(plan_sums(work_, shape, wanted_), arguments.size());
  }

  std::shared_ptr<const Planned> with_kernels(Plan plan, std::size_t arguments) {
    auto kernels = kernels_.find(plan.recipe);
    if (kernels == kernels_.end())
      kernels = kernels_.emplace(plan.recipe, kernels_for(plan.recipe, static_cast<int>(arguments))).first;
    return std::make_shared<const Planned>(Planned{std::move(plan), &kernels->second});
  }

  /// A bundle also gets the kernel of the empty plan, and that stands in for a plan that was not recorded.
  std::shared_ptr<const Planned> or_for_any_size(const Stream& stream, std::shared_ptr<const Planned> planned,
                                                 std::size_t arguments) {
    const auto prepare = [&](const Kernels& kernels) {
      std::vector<AnyKernel> all = kernels.gathers;
      if (kernels.remaining) all.push_back(*kernels.remaining);
      for (const AnyKernel& each : all)
        detail::program_for(each.state(), *stream.state().device, backend::Variant::general());
    };
    const std::lock_guard lock(mutex_);
    std::shared_ptr<const Planned> plain = with_kernels({}, arguments);
    prepare(*plain->kernels);
    if (unbundled_.contains(planned->kernels)) return plain;
    try {
      prepare(*planned->kernels);
    } catch (const backend::NotInBundle&) {
      unbundled_.insert(planned->kernels);
      return plain;
    }
    return planned;
  }

  Kernels kernels_for(const Recipe& recipe, int arguments) const {
    Kernels kernels;
    for (const Gather& gather : recipe.gathers)
      kernels.gathers.push_back(launchable(gathering_kernel(work_, recipe, gather, arguments)));
    const Work rest = remaining_work(work_, recipe, arguments);
    if (rest.code.body.empty()) return kernels;
    if (!options_.reproducible) {
      kernels.remaining = launchable(with_frame(rest.code, rest.rank, 0));
      return kernels;
    }
    const FixedPointKernels exact =
        in_fixed_point(rest, remaining_work(work_, recipe, arguments, true), arguments + 2);
    kernels.remaining = launchable(exact.add);
    if (exact.find_owned) kernels.find_owned = launchable(*exact.find_owned);
    if (exact.find_exponents) kernels.find_exponents = launchable(*exact.find_exponents);
    for (const FixedPointSum& sum : exact.sums) kernels.sums.emplace_back(sum, launchable(sum.finish));
    return kernels;
  }

  /// Does by fills and copies what the recipe's kernels do not.
  void prepare_assignment(const Stream& stream, const Recipe& recipe, Arguments& arguments) const {
    for (const Parameter& shadow : work_.code.parameters) {
      if (wanted_.inputs.contains(shadow.array))
        require_no_gaps(work_.code, shadow.argument, arguments.all());
    }
    for (const Parameter& shadow : work_.code.parameters) {
      if (wanted_.inputs.contains(shadow.array) && !recipe.assigned.contains(shadow.array))
        stream.fill(arguments.bytes_of(shadow).as<u32>(), 0);
      if (wanted_.results.contains(shadow.array) && !recipe.kept.contains(shadow.array))
        arguments.use_copy_of(shadow);
    }
  }

  static void launch_remaining(const Stream& stream, i64 count, const Kernels& kernels,
                               Arguments& arguments) {
    const Kernel& code = kernels.remaining->state().code;
    const std::size_t first = arguments.all().size();
    for (const auto& [sum, finish] : kernels.sums) {
      const i64 slots = arguments.bytes_of(code.parameters[sum.parameter]).region().bytes / sum.slot_bytes;
      for (const i64 words : {kernels.find_owned ? slots : 0, slots, 2 * slots * sum.limbs}) {
        const Buffer<u32> zeros = stream.temporary<u32>(words);
        stream.fill(zeros, 0);
        arguments.add(zeros.region());
      }
    }
    if (kernels.find_owned) detail::launch(stream, *kernels.find_owned, count, arguments.all());
    if (kernels.find_exponents) {
      const Kernel& trial = kernels.find_exponents->state().code;
      Arguments copies = arguments;
      for (const Parameter& each : trial.parameters) {
        if (each.is_buffer() && static_cast<std::size_t>(each.argument) < first && writes(trial, each))
          copies.use_copy_of(each);
      }
      detail::launch(stream, *kernels.find_exponents, count, copies.all());
    }
    detail::launch(stream, *kernels.remaining, count, arguments.all());
    auto slots = arguments.all().begin() + static_cast<i64>(first);
    for (const auto& [sum, finish] : kernels.sums) {
      const Region shadow = arguments.bytes_of(code.parameters[sum.parameter]).region();
      detail::launch(stream, finish, shadow.bytes / sum.finish.arrays[0].element_bytes,
                     std::array{Argument{.region = &shadow}, slots[1], slots[2]});
      slots += 3;
    }
  }

  const AdjointOptions options_;
  const std::function<std::optional<Where>()> find_host_state_;
  /// It does nothing, and takes the same arguments.
  AnyKernel checker_{nullptr};
  Work work_;
  std::vector<bool> is_shaping_;
  Assignment wanted_;
  std::mutex mutex_;
  std::map<LaunchShape, std::shared_ptr<const Planned>> plans_;
  std::map<Recipe, Kernels> kernels_;
  const bool has_bundle_ = !detail::setting("SENNIT_BUNDLE").empty();
  std::set<const Kernels*> unbundled_;
};

}  // namespace

Region on_device(const Stream& stream, const Region& region) {
  if (region.allocation || region.bytes == 0) return region;
  auto* const start = reinterpret_cast<void*>(region.offset);  // NOLINT(performance-no-int-to-ptr)
  return detail::wrap_memory(stream.device(), start, region.bytes, 1, {});
}

void require_no_gaps(const Signature& adjoint, int shadow, std::span<const Argument> arguments) {
  const Argument& view = arguments[shadow - 1];  // its shadow has the same axes
  if (view.region == nullptr || view.value == nullptr) return;
  std::vector<Bits> axes;
  for (const Parameter& each : adjoint.parameters) {
    if (each.argument == shadow - 1 && !each.is_buffer()) axes.push_back(scalar_in(view, each));
  }
  const Parameter& buffer = *std::ranges::find(adjoint.parameters, shadow, &Parameter::argument);
  auto bytes = static_cast<u64>(adjoint.arrays[buffer.array].element_bytes);
  for (std::size_t d = 0; d < axes.size() / 2; ++d) bytes *= axes[axes.size() / 2 + d] != 0 ? axes[d] : 1;
  if (bytes == static_cast<u64>(view.region->bytes)) return;
  throw Error(fmt::format(
      "launch '{}': the {} is to be assigned, and its view does not fill its buffer; pass a packed view, "
      "or clear it yourself and leave `assigns` out",
      adjoint.name, buffer.label));
}

int shadowed_by(const Signature& derivative, std::size_t shadow) {
  const Parameter& own = derivative.parameters[shadow];
  const auto found = std::ranges::find_if(derivative.parameters, [&](const Parameter& each) {
    return each.argument + 1 == own.argument && (!each.is_buffer() || each.offset == own.offset);
  });
  return static_cast<int>(found - derivative.parameters.begin());
}

Role role_behind(const Signature& adjoint, const Kernel& source, std::size_t shadow) {
  const Parameter& own = source.parameters[shadowed_by(adjoint, shadow)];
  return own.is_buffer() ? source.arrays[own.array].role : Role::in;
}

Launch planned_launch(const detail::KernelState& derivative, const Kernel* source,
                      const AdjointOptions& options) {
  return [launch = std::make_shared<PlannedLaunch>(derivative, source, options)](
             const Stream& stream, i64 count, std::span<const Argument> arguments) {
    (*launch)(stream, count, arguments);
  };
}

}  // namespace sennit::derivatives
