// A kernel with a prefix does what three kernels without one do in a row: the first finds each group's total,
// the second combines those, and the third is the kernel with its prefixes given. Its adjoint is theirs.

#include <algorithm>

#include "derivatives/structure.hpp"
#include "passes/passes.hpp"
#include "runtime/state.hpp"

namespace sennit::derivatives {
namespace {

using detail::Argument;

enum PrefixStage : u8 { find_totals, combine_totals, use_prefixes };

/// One of the three kernels. They have two more arguments: the groups' totals, and their prefixes.
class StageCopy {
public:
  StageCopy(const Kernel& source, PrefixStage stage)
      : source_(source),
        stage_(stage),
        prefix_(*std::ranges::find_if(
            source.body, [&](Id id) { return is_collective(source[id], Collective::Kind::prefix); })),
        fields_(source[prefix_].collective->fields),
        out_(source, [this](Rewriter&, Id old) { return replace(old); }),
        totals_(declare("totals", stage == find_totals)),
        prefixes_(declare("prefixes", stage == combine_totals)) {}

  Kernel run() {
    Block body = source_.body;
    if (stage_ != use_prefixes) body.erase(std::ranges::find(body, prefix_) + 1, body.end());
    out_.copy(body);
    return keep_needed(out_.finish());
  }

private:
  int declare(const std::string& label, bool is_written) {
    const int bytes = (fields_.back().offset + bytes_of(fields_.back().type) + 7) / 8 * 8;
    Kernel& kernel = out_.kernel();
    const int array =
        add_array(kernel, {label, is_written ? Role::out : Role::in, Scalar::u32, bytes, 8, max_groups});
    kernel.parameters.push_back({.label = label, .argument = count_arguments(kernel), .array = array});
    return array;
  }

  Id variable(std::size_t side, std::size_t part) const {
    return source_[prefix_].operands[side * fields_.size() + part];
  }
  Id groups() { return out_.append({.op = Op::size, .type = Scalar::i64, .access = {totals_}}); }

  std::vector<Id> values(std::size_t side) {
    std::vector<Id> parts(fields_.size());
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = out_.get(out_.mapped(variable(side, i)));
    return parts;
  }

  void start_anew(std::size_t side, const std::vector<Id>& parts) {
    for (std::size_t i = 0; i < parts.size(); ++i) out_.map(variable(side, i), out_.variable(parts[i]));
  }

  std::optional<Id> replace(Id old) {
    if (source_[old].op == Op::extent) return groups();
    if (source_[old].op == Op::report) return old;
    if (old != prefix_) return std::nullopt;
    const Id own = out_.append({Op::group_id, Scalar::i64});
    if (stage_ == find_totals) store_element(out_, totals_, fields_, own, values(1));
    if (stage_ == use_prefixes) start_anew(0, load_element(out_, prefixes_, fields_, own));
    if (stage_ != combine_totals) return old;
    const Id one = out_.number(Scalar::i64, 1);
    out_.phase(out_.number(Scalar::i32, 1), [&](Id) {
      start_anew(0, values(0));
      const Id end = groups();
      out_.loop(out_.number(Scalar::i64, 0), end, one, [&](Id group) {
        store_element(out_, prefixes_, fields_, group, values(0));
        start_anew(1, load_element(out_, totals_, fields_, group));
        out_.copy(source_[prefix_].body);
      });
    });
    return old;
  }

  const Kernel& source_;
  const PrefixStage stage_;
  const Id prefix_;
  const std::vector<Field>& fields_;
  Rewriter out_;
  const int totals_;
  const int prefixes_;
};

struct PrefixLaunch {
  void operator()(const Stream& stream, i64 count, std::span<const Argument> given) const {
    const i64 groups = std::clamp<i64>(count, 0, max_groups);
    const i64 words = groups * element_bytes / 4;
    // The totals, the prefixes, and after each its shadow.
    std::array<Buffer<u32>, 4> buffers;
    std::vector<Argument> duals(given.begin(), given.begin() + request.place_of(arguments));
    for (Buffer<u32>& buffer : buffers) {
      buffer = stream.temporary<u32>(words);
      stream.fill(buffer, 0);
      duals.push_back({.region = &buffer.region()});
    }
    if (needs_values && count == groups && count > 0) {
      std::vector<Argument> values(arguments + 2);
      for (int i = 0; i < std::ssize(values); ++i) values[i] = duals[request.place_of(i)];
      detail::launch(stream, forwards[find_totals], count, values);
      detail::launch(stream, forwards[combine_totals], 1, values);
    }
    detail::launch(stream, backwards[use_prefixes], count, duals);
    if (count == 0) return;
    detail::launch(stream, backwards[combine_totals], 1, duals);
    detail::launch(stream, backwards[find_totals], count, duals);
  }

  Request request;
  int arguments;
  int element_bytes = 0;
  /// If not, the adjoints read neither totals nor prefixes, as for a sum.
  bool needs_values = false;
  std::vector<AnyKernel> forwards;
  std::vector<AnyKernel> backwards;
};

}  // namespace

Staged prefix_adjoint(const detail::KernelState& source, const Request& request,
                      const AdjointOptions& options) {
  const std::size_t parameters = source.code.parameters.size();
  PrefixLaunch launch{request, count_arguments(source.code)};
  launch.request.shadowed.insert({launch.arguments, launch.arguments + 1});
  for (const PrefixStage stage : {find_totals, combine_totals, use_prefixes}) {
    Kernel code = StageCopy(passes::drop_tiles(source.code), stage).run();
    code.fast_math = code.fast_math && !options.reproducible;
    launch.element_bytes = code.arrays[code.parameters.back().array].element_bytes;
    launch.forwards.push_back(launchable(without_rules(code), source.find_host_state));
    const AnyKernel& made = launch.backwards.emplace_back(
        adjoint_for(launchable(std::move(code), source.find_host_state).state(), launch.request,
                    {options.reproducible, options.assigns && stage == use_prefixes}));
    launch.needs_values |=
        loads_parameter(made.state().code, parameters) || loads_parameter(made.state().code, parameters + 1);
  }

  const auto is_read = [&](std::size_t i) {
    const auto loads_it = [&](const AnyKernel& kernel) { return loads_parameter(kernel.state().code, i); };
    return std::ranges::any_of(launch.backwards, loads_it) ||
           (launch.needs_values && std::ranges::any_of(launch.forwards, loads_it));
  };
  AnyKernel made = launchable(stand_in(source.code, Derivative::adjoint, request, options.assigns, is_read),
                              source.find_host_state);
  made.state().launch = launch;
  return {made, launch.backwards[use_prefixes]};
}

}  // namespace sennit::derivatives
