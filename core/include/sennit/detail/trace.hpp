#pragma once

#include <initializer_list>
#include <span>
#include <string_view>

#include "sennit/detail/layout.hpp"
#include "sennit/detail/op.hpp"

// What the language's templates call to record a kernel. Each function adds to this thread's current trace.
namespace sennit::detail {

/// A handle to one traced scalar. If it names a variable, copying it reads and assigning to it writes.
class Node {
public:
  Node() = default;
  Node(const Node& other);
  Node& operator=(const Node& other) &;
  ~Node() = default;

  /// Turns this into a new variable that starts at the present value, or at zero if there is none.
  void make_variable(Scalar type);
  /// Takes over the variable that `other` names.
  void adopt(Node& other) noexcept;

private:
  friend class Trace;
  u32 id_ = 0;
  u32 trace_ = 0;  // zero while the handle is empty
  u32 home_ = 0;   // the region whose code set the handle
  bool variable_ = false;
};

/// The scalars of one value, in the order of its `Layout`.
using Parts = std::span<Node* const>;

/// A handle to a buffer parameter, a shared array or a per-item array.
struct ArrayId {
  u32 index;
  u32 trace;
};

/// Where an access goes: the `index`th run of `run` elements.
struct Cell {
  ArrayId array;
  Node index;
  Where where;
  int run = 1;
};

Node float_constant(Scalar type, double value);
/// Throws if `type` cannot hold the value, which is `bits` read as signed or as unsigned.
Node integer_constant(Scalar type, u64 bits, bool is_signed);
Node apply(Op op, std::initializer_list<Node> operands);
Node convert(Op op, Scalar type, const Node& operand);
/// Brings a shift count of any integer type to `type`, without turning a wide shift into a narrow one.
Node shift_count(Scalar type, const Node& count);

/// Moves on to the next launch argument, and returns how many values or buffers are to be declared for it.
int begin_argument(bool is_list);
void declare_value(const Shape& shape, Parts parts);
ArrayId declare_buffer(Role role, const Shape& shape);
ArrayId declare_array(Role role, const Shape& shape, std::string_view label, i64 count, Where where);
Node size_of(ArrayId array);
void load(const Cell& cell, Parts parts);
void store(const Cell& cell, Parts parts);
void prefetch(const Cell& cell);
/// Returns the old value, unless `operands` is a vector or `kind` is a store.
Node atomic(const Cell& cell, Atomic kind, Scope scope, Parts operands);

Node group_id();
Node extent();
int group_size();
/// These return the region's index. Every region ends with `close_region`.
Node open_phase(const Node& count, Where where);
void check_step(i64 step, Where where);
Node open_loop(const Node& begin, const Node& end, const Node& step, Where where);
void open_endless_loop(Where where);
void open_branch(const Node& condition, Where where);
void open_otherwise();
void close_region();
void exit_loop(Where where);

/// Opens the region of a collective's operator, which assigns to the variables `left`. A prefix has no
/// `values`.
void open_collective(CollectiveKind kind, const ArrayId* values, const Shape& shape, Parts left, Parts right,
                     Where where);
/// Returns the new array of a shuffle or, without `lanes`, of a ballot.
ArrayId exchange(ArrayId values, const ArrayId* lanes, int width, Where where);
int count_of(ArrayId array);
void require_same_count(ArrayId values, ArrayId flags, Where where);

}  // namespace sennit::detail
