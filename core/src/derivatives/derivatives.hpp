#pragma once

#include <map>
#include <set>

#include "ir/builder.hpp"
#include "ir/collective.hpp"
#include "sennit/derivative.hpp"
#include "sennit/error.hpp"

// Functions from a traced kernel to its derivatives. Each has a source file of its name. reverse/ makes an
// adjoint as one kernel, sums/ plans its launch, stages/ has the derivatives that take other kernels too,
// and tape/ goes back through several launches.
namespace sennit::derivatives {

using namespace ir;
using detail::Derivative;
using detail::Field;
using ir::Array;
using ir::Kernel;  // here it never means the public handle

/// What a launch asks to have differentiated.
struct Request {
  /// How many leading arguments cannot have shadows, such as a grid's extents.
  int fixed = 0;
  /// The kernel's arguments that have shadows.
  std::set<int> shadowed;
  /// For an array of 16-bit floats, that of floats which has its derivatives, and whose values do not matter.
  std::map<int, int> twins = {};
  /// The parameters whose loads have been recorded, as far as they can be.
  std::set<std::size_t> recorded = {};
  /// Whether the derivative will not be differentiated again, and so need not keep rules.
  bool is_final = false;
  /// Whether it will be, so that an adjoint's checkpoints must leave room for their own shadows.
  bool is_inner = false;

  /// Where one of the kernel's arguments is among the derivative's. Its shadow comes next.
  int place_of(int argument) const { return argument < fixed ? argument : 2 * argument - fixed; }
};

Kernel tangent_of(const Kernel& kernel, const Request& request);
Kernel adjoint_of(const Kernel& kernel, const Request& request);

// derive.cpp

/// The kernel's own arguments, among those of a derivative.
std::vector<detail::Argument> without_shadows(int fixed, std::span<const detail::Argument> arguments);
/// The kernel that a launch with a derivative's `arguments` differentiates, which is `state` unless that is a
/// derivative too.
std::shared_ptr<detail::KernelState> source_for(const std::shared_ptr<detail::KernelState>& state, int fixed,
                                                std::span<const detail::Argument> arguments);
/// Launches a derivative, in as many launches as that takes.
using Launch = std::function<void(const Stream&, i64 count, std::span<const detail::Argument>)>;
/// A kernel that can be launched, and is traced no more.
AnyKernel launchable(Kernel code, const std::function<std::optional<Where>()>& find_host_state);
/// The adjoint by the arguments of a request.
AnyKernel adjoint_for(const detail::KernelState& source, const Request& request,
                      const AdjointOptions& options);
/// An argument's buffer, which may be another library's array, as the stream's device reaches it.
detail::Region on_device(const Stream& stream, const detail::Region& region);
/// Throws if a shadow that is to be assigned is that of a view with gaps.
void require_no_gaps(const Signature& adjoint, int shadow, std::span<const detail::Argument> arguments);
/// Throws if a shadow does not match its argument.
Request request_for(const Kernel& kernel, Derivative which, int fixed,
                    std::span<const detail::Argument> arguments);

// prefix_adjoint.cpp

/// A derivative, which may take several launches.
struct Staged {
  /// If it does, this one's code only shows which buffers they read.
  AnyKernel whole;
  /// The stage that has the kernel's own work, for `emit`.
  AnyKernel main;
};
/// The adjoint of a kernel whose prefix is active.
Staged prefix_adjoint(const detail::KernelState& source, const Request& request,
                      const AdjointOptions& options);

// shared_shadows.cpp

/// Lets the shadows of an adjoint's inputs overlap, which its own `launch` would refuse.
Launch with_shared_shadows(const std::shared_ptr<detail::KernelState>& source, const Signature& adjoint,
                           const Request& request, bool assigns, Launch launch);
/// Adds a part of a gradient to a shadow of the same shape.
using Adder = std::function<void(const Stream&, const detail::Region& part, const detail::Region& shadow)>;

// short_floats.cpp

/// A kernel whose 16-bit floats have twins, and what to differentiate in it.
struct Twinned {
  /// One of the kernel's buffers. Their twins are its last arguments, after the first `arguments`.
  struct ShortBuffer {
    Parameter parameter;
    Role role;
    bool is_half;
  };

  Kernel code;
  Request request;
  int arguments = 0;
  std::vector<ShortBuffer> buffers;
};
/// The arrays whose u16 are 16-bit floats, as far as the kernel shows it.
std::set<int> find_short_arrays(const Kernel& kernel);
/// Whether 16-bit floats may be why the kernel cannot be differentiated as it is.
bool needs_twins(const Kernel& kernel, const Request& request);
Twinned twin_short_floats(const Kernel& kernel, const Request& request);
/// Launches a derivative of that with the shadows of the buffers themselves, which `checker` takes.
Launch twinned_launch(const Twinned& twinned, const AnyKernel& derivative, const AnyKernel& checker,
                      Derivative which, bool assigns);
Adder short_adder(bool is_half);

// record_loads.cpp

/// The refusal of an adjoint that needs what the kernel read back from a buffer.
struct LostValue : TraceError {
  LostValue(const TraceError& refusal, std::size_t buffer) : TraceError(refusal), parameter(buffer) {}
  std::size_t parameter;
};

/// A kernel as two. Their last arguments are the `records`, each as large as the buffer `parameter`.
struct Recorded {
  Kernel recorder;
  Kernel reader;
  std::size_t parameter;
  int records;
};
/// Nothing if no load of that buffer can be recorded. What the order of the items decides cannot, and with
/// `must_repeat` not even a sum's rounding.
std::optional<Recorded> record_loads(const Kernel& traced, std::size_t parameter, bool must_repeat);
/// Launches the recorder on copies, and then the reader's adjoint.
Launch recording_launch(const Recorded& recorded, const AnyKernel& recorder, const AnyKernel& adjoint,
                        const AnyKernel& checker, const Request& request);

// rules.cpp

/// `value`, with the derivative of `model`.
Id with_derivative_of(Builder& out, Id value, Id model, u64 mark = by_rule, Where where = {});
/// Leaves out all that only a derivative needs. That includes loads from twins, which have no values.
Kernel without_rules(const Kernel& kernel);

// activity.cpp

/// What depends on the arguments that have shadows, in a way that has a slope.
struct Activity {
  std::vector<bool> values;
  std::vector<bool> arrays;
};
/// Refuses a kernel in which a derivative would be lost.
Activity find_activity(const Kernel& kernel, const Request& request);
/// The arrays to which the kernel writes values that have derivatives, or the bits of such values.
std::set<int> arrays_given_derivatives(const Kernel& kernel, const Request& request);
/// Whether a phase, a loop, a branch or a collective has anything to differentiate.
bool is_active_region(const Kernel& kernel, const Activity& activity, Id region);
/// Throws a TraceError, which names the line of the instruction or of the last one before it that has a line.
[[noreturn]] void refuse(const Kernel& kernel, Id id, std::string_view problem);
TraceError refusal_at(const Kernel& kernel, Id id, std::string_view problem);
/// Refuses a kernel whose derivative has more bytes of per-item and local arrays.
void require_room(const Kernel& kernel, const Kernel& derivative, i64 most_bytes);

// shadows.cpp

/// Where a derivative has the shadows of the kernel's arrays and scalar parameters, or -1.
struct Shadows {
  std::vector<int> arrays;
  /// In a tangent, a parameter. In an adjoint, an array.
  std::vector<int> scalars;
};
/// Turns a kernel's signature into its derivative's. Only buffers and scalars get their shadows here.
Shadows add_shadows(Signature& signature, const Activity& activity, Derivative which, const Request& request);
/// A kernel with the signature of a derivative that takes other launches. It only loads from the parameters
/// that are read, which a tape wants to know, and is launched over nothing to check the arguments.
Kernel stand_in(const Kernel& source, Derivative which, const Request& request, bool assigns,
                const std::function<bool(std::size_t parameter)>& is_read);
bool loads_parameter(const Kernel& code, std::size_t parameter);
int count_arguments(const Signature& kernel);
/// Adds an array like `model`, and returns its place.
int add_array(Signature& signature, Array model);

// chain_rule.cpp

/// Whether a pure operation's result changes smoothly with that operand.
bool has_slope(const Kernel& kernel, const Instruction& operation, std::size_t operand);
/// `seed` times the partial derivative of `result` by one operand, which serves both modes. `operation` has
/// the operands of `out`. If `may_be_unused`, a zero seed gives zero even where the slope is not finite.
Id chain_rule(Builder& out, const Instruction& operation, Id result, std::size_t operand, Id seed,
              bool may_be_unused);

// simplify_sums.cpp

/// `sum + term`, with one rounding if the term is a product.
Id add_term(Builder& out, Id sum, Id term);
/// Numbers the values, and drops the additions and assignments that change nothing.
Kernel simplify_sums(Kernel kernel);

// The steps that leave the adjoint less of the language to deal with, in their order.

/// The operation of a reduction of the whole group that is a sum, a minimum or a maximum of floats.
std::optional<Op> simple_reduction(const Kernel& kernel, const Instruction& collective);
/// Spells out the other collectives that are active, in phases and shared memory.
Kernel expand_collectives(const Kernel& kernel, const Activity& activity);

/// Turns a running minimum or maximum into a search for its round, and a sum.
Kernel settle_extremes(const Kernel& kernel, const Activity& activity);

/// The `immediate` of a load that may read what the launch has put in a buffer, or its phase in shared
/// memory. An adjoint does not repeat those stores.
inline constexpr u64 overwritten = 1;
/// Marks such loads. Those of the `forwarded` arrays get their values from the stores instead, if they can.
Kernel mark_overwritten(const Kernel& kernel, const std::set<int>& forwarded);

/// Makes each repetition a loop that can be run backwards round by round. A phase that carries per-item
/// values from one index to another gets a loop, and a loop's exits become one test at the start of its body.
Kernel straighten_loops(const Kernel& kernel, const Activity& activity);

/// Whether a round of a loop may read what an earlier round wrote to a shared or per-item array.
bool is_carried(const Kernel& kernel, Id loop, int array);

/// Drops all that no buffer depends on, shared and per-item arrays included. The adjoint saves every value
/// that it could need, and this keeps those that it does.
Kernel keep_needed(Kernel kernel);

}  // namespace sennit::derivatives
