#pragma once

#include <string>
#include <vector>

#include "ir/builder.hpp"
#include "sennit/kernel.hpp"

namespace sennit::detail {

/// A kernel being recorded. It is its thread's current trace from construction to destruction, and checks
/// that each handle is used where it is valid.
class Trace {
public:
  explicit Trace(const Definition& definition);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  /// Throws if no kernel is being traced.
  static Trace& current();
  /// Throws a TraceError that names the kernel and the last line seen.
  [[noreturn]] void fail(std::string_view problem) const;
  void note(Where where) { where_ = where; }

  ir::Builder& builder() { return builder_; }
  /// The value behind a handle, read now if it is a variable.
  ir::Id value_of(const Node& node);
  /// What a handle names: for a variable, the variable itself.
  ir::Id id_of(const Node& node);
  Node handle(ir::Id id);
  int array_of(ArrayId array) const;
  const Shape& shape_of(int array) const { return shapes_.at(array); }

  ArrayId add_array(ir::Array array, const Shape& shape);
  int begin_argument(bool is_list);
  /// The next value or buffer of the current argument, with its place in the list as `offset`.
  ir::Parameter next_parameter();

  Node open(ir::Instruction region);
  void open_otherwise();
  void close();

  ir::Kernel finish();

private:
  friend class Node;

  struct Region {
    std::string_view kind;
    Where where;
    bool open = true;
  };

  /// Assigns the instructions added since the last call to the current region.
  void catch_up() { region_of_.resize(builder_.kernel().code.size(), open_.back()); }
  void enter(std::string_view kind, Where where);
  void leave();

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
};

}  // namespace sennit::detail
