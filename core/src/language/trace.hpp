#pragma once

#include <memory_resource>
#include <optional>
#include <string>
#include <vector>

#include "ir/builder.hpp"
#include "sennit/kernel.hpp"

namespace sennit::detail {

/// A `Cell` whose handles have been checked and read.
struct Address {
  int array;
  ir::Id index;
  Where where;
  /// Zero stands for anywhere in the array.
  int run = 1;
};

/// An experiment of `find_host_state`: the bodies inside `depth` regions are run `times` times.
struct Probe {
  int depth = -1;
  int times = 1;

  friend bool operator==(const Probe&, const Probe&) = default;
};

/// Counting those that nothing uses. It stops an endless C++ loop.
inline constexpr std::size_t max_instructions = std::size_t{1} << 20;

/// A kernel or a function being recorded. It is its thread's current trace from construction to destruction,
/// and checks that each handle is used where it is valid.
class Trace {
public:
  explicit Trace(const Definition& definition, std::optional<Probe> probe = {});
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  // trace.cpp: the kernel, its parameters and its regions

  /// Throws if no kernel is being traced.
  static Trace& current();
  static Trace* current_if_any();
  /// Throws a TraceError that names the kernel and the last line seen.
  [[noreturn]] void fail(std::string_view problem) const;
  void note(Where where) { where_ = where; }
  Where where() const { return where_; }
  ir::Builder& builder() { return builder_; }
  void* allocate(std::size_t bytes) { return memory_.allocate(bytes); }

  ArrayId add_array(ir::Array array, const Shape& shape);
  const Shape& shape_of(int array) const { return shapes_.at(array); }
  std::string next_label(bool is_struct);
  int begin_argument(const std::string& label, bool is_list);
  /// The next value or buffer of the current argument, with its place in the list as `offset`.
  ir::Parameter next_parameter();

  Node open(ir::Instruction region);
  void open_otherwise();
  void run_body(void (*body)(void*), void* context);
  void close();

  /// Gives `state` its code.
  void finish(KernelState& state);

  /// In a probe: the experiments that this kernel's bodies allow, and for each array an instruction that
  /// marks where it was declared.
  const std::vector<Probe>& possible_probes() const { return possible_probes_; }
  const std::vector<ir::Id>& declarations() const { return declarations_; }

  // exits.cpp, functions.cpp

  void end_if(Op ending, const Node& condition, Parts results, Where where);
  /// Whether the group may have ended by now.
  bool may_have_returned() const { return regions_[0].endings > 0; }
  /// Whether the code that is being recorded runs for each item.
  bool is_in_item() const;
  /// Notes a call of `function`, whose code will be copied in.
  void note_call(const std::shared_ptr<KernelState>& function);
  const std::vector<std::shared_ptr<KernelState>>& functions() const { return functions_; }

  // handles.cpp: what a Node stands for, and where it may be used

  Node handle(ir::Id id);
  ArrayId array_handle(int array);
  /// The value behind a handle, read now if it is a variable.
  ir::Id value_of(const Node& node);
  /// What a handle names: for a variable, the variable itself.
  ir::Id id_of(const Node& node);
  int array_of(const ArrayId& array) const;
  void hold_steady(const Node& bound);

  // arrays.cpp: accesses. `first` counts the scalars that come before `parts`.

  Address address_of(const Cell& cell);
  void load(const Address& address, int first, Parts parts);
  void store(const Address& address, int first, Parts parts);

  // elements.cpp: handles that stand for an element of an array

  void refer_to(const Address& address, Parts parts);
  void assign(Parts target, Parts values);
  void read_again(Parts from, Parts to);
  void note_write(const Address& address, int first, int count);

private:
  friend class Node;

  /// One scalar of an element that a handle stands for.
  struct Element {
    Address address;
    int field;
    /// Then the handle's own value is out of date, and each use loads.
    bool is_written = false;
  };

  /// The scalars from `first` up to `last` of an access.
  struct Span {
    Address address;
    int first;
    int last;
  };
  struct Write {
    Span span;
    /// The length of the code then.
    ir::Id time;
  };
  /// A value from before a loop, which that loop uses through a reference or as a bound.
  struct Held {
    Span span;
    bool is_bound;
  };

  struct Region {
    ir::Op op;
    Where where;
    bool open = true;
    /// The variables that a loop's bounds were read from.
    std::vector<ir::Id> bounds;
    std::vector<Held> held;
    /// How many times its body may end early. Each puts the rest of the body in a branch.
    std::size_t endings = 0;
  };

  /// "the loop at file:line".
  std::string describe(u32 region) const;
  /// Assigns the instructions added since the last call to the current region.
  void catch_up() { region_of_.resize(builder_.kernel().code.size(), open_.back()); }
  void enter(ir::Op op, Where where);
  void leave();
  void check_nesting() const;

  /// Whether a handle is of this trace, and its region has not ended.
  bool is_alive(const Node& node) const { return node.trace_ == serial_ && regions_[node.home_].open; }
  [[noreturn]] void refuse_changed_bound(u32 loop) const;
  void write_variable(const Node& variable, const Node& value);
  void check_renaming(const Node& node) const;
  ir::Id read_element(const Node& node);
  Span span_of(const Node& element) const;
  /// With `surely`, whether the two are the same scalar for certain; else whether they can be.
  bool overlap(const Span& a, const Span& b, bool surely) const;

  ir::Builder builder_;
  const KernelOptions& options_;
  u32 serial_;
  Trace* outer_;
  Where where_;
  ir::Parameter next_{.argument = -1};
  std::size_t lists_ = 0;
  std::vector<Shape> shapes_;

  std::vector<Region> regions_;
  std::vector<u32> open_;
  std::vector<u32> region_of_;
  /// The first region whose body threw; or 0.
  u32 interrupted_ = 0;

  std::pmr::monotonic_buffer_resource memory_;
  std::vector<Element> elements_;
  std::vector<Write> writes_;

  std::optional<Probe> probe_;
  std::vector<Probe> possible_probes_;
  std::vector<ir::Id> declarations_;

  /// How many of the lambda's parameters have been declared.
  std::size_t declared_ = 0;

  /// In a function: the scalars of what it returns.
  std::span<const Field> results_;
  std::vector<std::shared_ptr<KernelState>> functions_;
  std::size_t inlined_instructions_ = 0;
};

}  // namespace sennit::detail
