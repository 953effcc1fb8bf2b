#include "language/trace.hpp"

#include <fmt/core.h>

#include <atomic>
#include <utility>

#include "ir/verify.hpp"
#include "passes/passes.hpp"
#include "runtime/environment.hpp"
#include "runtime/state.hpp"
#include "sennit/error.hpp"

namespace sennit::detail {
namespace {

thread_local Trace* current_trace = nullptr;
std::atomic<u32> traces_begun = 0;

constexpr std::size_t max_nesting = 100;
constexpr std::size_t max_instructions = std::size_t{1} << 20;

ir::Signature signature_of(const Definition& definition) {
  const GroupSize size = definition.size != nullptr ? *definition.size : GroupSize{0};
  return {.name = std::string(definition.name),
          .where = definition.where,
          .group_size = size.items,
          .resident_groups = size.resident_groups,
          .max_extent = definition.size != nullptr ? ir::max_groups : ir::max_items,
          .fast_math = definition.options.fast_math,
          .portable = definition.options.portable,
          .check_bounds = definition.options.check_bounds || is_switched_on("SENNIT_CHECK_BOUNDS")};
}

}  // namespace

Trace::Trace(const Definition& definition)
    : builder_(signature_of(definition)),
      options_(definition.options),
      serial_(++traces_begun),
      outer_(std::exchange(current_trace, this)),
      where_(definition.where),
      regions_{{"kernel", where_}},
      open_{0} {}

Trace::~Trace() { current_trace = outer_; }

Trace& Trace::current() {
  if (current_trace == nullptr) {
    throw TraceError(
        "a traced value or array is used while no kernel is being traced. Val, Var and the kernel's "
        "parameters have "
        "meaning only inside the lambda given to for_each or kernel; on the host, use plain numbers and "
        "Buffer");
  }
  return *current_trace;
}

void Trace::fail(std::string_view problem) const {
  throw TraceError(
      fmt::format("kernel '{}', at or after {}: {}", builder_.kernel().name, ir::to_string(where_), problem));
}

ir::Id Trace::id_of(const Node& node) {
  if (node.trace_ == 0) fail("a Val is used before it was given a value");
  if (node.trace_ != serial_)
    fail("a value from another kernel is used; pass data between kernels in a Buffer");
  catch_up();
  const Region& region = regions_[region_of_[node.id_]];
  if (!region.open) {
    fail(
        fmt::format("a value made inside the {} at {} is used after it. That code may run many times or "
                    "never, so its values end "
                    "with it. To carry one out of a loop or a branch, assign it to a Var declared before; "
                    "out of a phase, store it "
                    "in g.per_item or g.shared",
                    region.kind, ir::to_string(region.where)));
  }
  return node.id_;
}

ir::Id Trace::value_of(const Node& node) { return node.variable_ ? builder_.get(id_of(node)) : id_of(node); }

Node Trace::handle(ir::Id id) {
  if (id >= max_instructions) {
    fail(fmt::format("the kernel has more than {} operations; a C++ `for` unrolls, where loop() does not",
                     max_instructions));
  }
  Node node;
  node.id_ = id;
  node.trace_ = serial_;
  node.home_ = open_.back();
  return node;
}

int Trace::array_of(ArrayId array) const {
  if (array.trace != serial_) fail("an array of another kernel is used; make it a parameter of this one");
  return static_cast<int>(array.index);
}

ArrayId Trace::add_array(ir::Array array, const Shape& shape) {
  auto& arrays = builder_.kernel().arrays;
  arrays.push_back(std::move(array));
  shapes_.resize(arrays.size(), shape);
  return {static_cast<u32>(arrays.size() - 1), serial_};
}

int Trace::begin_argument(bool is_list) {
  const int number = next_.argument + 1;
  const bool is_labelled = number < std::ssize(options_.labels);
  next_ = {.label = is_labelled ? options_.labels[number] : fmt::format("argument {}", number + 1),
           .argument = number};
  if (is_list) {
    if (lists_ == options_.lengths.size())
      fail(fmt::format("'{}' is a list, and KernelOptions::lengths has no length for it", next_.label));
    next_.length = options_.lengths[lists_++];
  }
  return next_.length;
}

ir::Parameter Trace::next_parameter() {
  ir::Parameter parameter = next_;
  if (next_.length > 1) parameter.label += fmt::format("[{}]", next_.offset++);
  return parameter;
}

void Trace::enter(std::string_view kind, Where where) {
  if (open_.size() > max_nesting) fail(fmt::format("regions are nested more than {} deep", max_nesting));
  catch_up();
  open_.push_back(regions_.size());
  regions_.push_back({kind, where});
}

void Trace::leave() {
  catch_up();
  regions_[open_.back()].open = false;
  open_.pop_back();
}

Node Trace::open(ir::Instruction region) {
  note(region.where);
  enter(ir::name_of(region.op), region.where);  // first, so that the region's index belongs to its inside
  return handle(builder_.open(std::move(region)));
}

void Trace::open_otherwise() {
  const Region branch = regions_[open_.back()];
  leave();
  builder_.open_otherwise();
  enter(branch.kind, branch.where);
}

void Trace::close() {
  leave();
  builder_.close();
}

ir::Kernel Trace::finish() {
  if (std::ssize(options_.labels) > next_.argument + 1) {
    fail(fmt::format("{} labels are given for {} parameters; the index or group takes none",
                     options_.labels.size(), next_.argument + 1));
  }
  if (builder_.kernel().parameters.size() > max_parameters) {
    fail(
        fmt::format("the parameters hold {} buffers and scalars, and the limit is {}; put tables in a buffer",
                    builder_.kernel().parameters.size(), max_parameters));
  }
  ir::Kernel kernel = builder_.finish();
  ir::verify(kernel);
  return passes::remove_dead_code(std::move(kernel));
}

Node::Node(const Node& other) : id_(other.id_), trace_(other.trace_) {
  if (other.variable_) id_ = Trace::current().value_of(other);
  if (current_trace != nullptr) home_ = current_trace->open_.back();
}

Node& Node::operator=(const Node& other) & {
  if (this == &other) return *this;
  if (variable_) {
    Trace& trace = Trace::current();
    const ir::Id value = trace.value_of(other);
    trace.builder_.set(trace.id_of(*this), value);
    return *this;
  }
  const Node value(other);
  Trace* trace = current_trace;
  if (trace != nullptr && trace_ == trace->serial_ && home_ != value.home_ && trace->regions_[home_].open) {
    const Trace::Region& region = trace->regions_[value.home_];
    trace->fail(
        fmt::format("a Val from outside the {} at {} is assigned inside it. A Val is only a name for one "
                    "value, so the device "
                    "would never see this assignment. Declare it as a Var, or across phases use g.per_item",
                    region.kind, ir::to_string(region.where)));
  }
  id_ = value.id_;
  trace_ = value.trace_;
  home_ = value.home_;
  return *this;
}

void Node::make_variable(Scalar type) {
  Trace& trace = Trace::current();
  id_ = trace.builder_.variable(trace_ == 0 ? trace.builder_.constant(type, 0) : trace.value_of(*this));
  trace_ = trace.serial_;
  variable_ = true;
}

void Node::adopt(Node& other) noexcept {
  id_ = other.id_;
  trace_ = std::exchange(other.trace_, 0);
  variable_ = std::exchange(other.variable_, false);
}

std::shared_ptr<KernelState> trace(const Definition& definition, void (*body)(void*), void* context) {
  Trace recording(definition);
  if (definition.size != nullptr && definition.size->items < 1) {
    recording.fail(fmt::format("the group size is {}, and must be at least 1", definition.size->items));
  }
  try {
    body(context);
  } catch (const TraceError&) {
    throw;
  } catch (const std::exception& error) {
    recording.fail(fmt::format("the lambda threw while it was traced: {}", error.what()));
  }
  auto state = std::make_shared<KernelState>();
  state->code = recording.finish();
  return state;
}

}  // namespace sennit::detail

const std::string& sennit::AnyKernel::name() const { return state_->code.name; }
