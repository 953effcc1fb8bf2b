#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/scalar.hpp"
#include "sennit/detail/op.hpp"

// The IR: scalar instructions in nested blocks. An instruction's value can be used later in its own block and
// in the blocks inside that. verify.cpp states the rules, and interpreter.cpp the meaning.
//
// clang-format off
//   op          operands                 notes
//   constant                             `immediate` is its Bits
//   parameter                            `immediate` is its place in Kernel::parameters
//   size                                 of the array `access.array`, in elements
//   extent                               the count given to the launch
//   merged_groups                        how many groups, from this one on, the code must do the work of. If a
//                                        kernel asks, a CPU merges up to `max_merged_groups`, and threads a fixed few
//   has_threads                          whether a group's items are threads. No result may depend on it
//   advance     a, b                     a + b for an index. The access after it is in bounds only if it did not wrap
//   scale       a, b                     a * b for an index, with the same promise
//   variable    initial value            read by get(variable), written by set(variable, value)
//   load        index                    if `access.width` > 1, only extract(load) uses it
//   extract     load                     `immediate` is the lane
//   store       index, values...
//   atomic      index, operands...       the old value, if `access.width` is 1
//   report      values...                prints or fails; `immediate` is its place in Kernel::messages
//   prefetch    index                    a hint, and no access: the index may be anything
//   bound       place, index, extent     `place`. Where bounds are checked, it fails unless the index of a view's
//                                        dimension `immediate` is below the extent
//   phase       count                    its value is the index in `body`. On a CPU, `immediate` is its vectors' lanes.
//                                        That of an operation on tiles may have more operands: see tile.hpp
//   loop        begin, end, step | none  its value is the index in `body`; the step is positive. Unless zero,
//                                        `immediate` is how many rounds a compiler should unroll
//   branch      condition                runs `body` or `otherwise`
//   exit                                 leaves the innermost loop
//   barrier                              placed by a pass, for targets whose items are threads
//   collective  variables...             see collective.hpp
//   next                                 ends this round of the innermost loop
//   leave       results...               ends this index of the phase; outside one, the group or the function
//   call        scalar arguments...      `immediate` is its place in Kernel::calls. It has `access.width` results,
//                                        which extract(call) reads
//   discard                              the array `access.array` is undefined again
//   place       index                    a cell for an intrinsic, which writes there unless `immediate` is 0
//   intrinsic   values and places...     a matrix unit's instruction, which no interpreter runs; `immediate` is its
//                                        place in Kernel::intrinsics
//
// For a CPU, the last passes replace phases by loops over vectors. A value with several `lanes` is a vector, and a
// scalar operand stands for itself in each lane. An access with a scalar index moves `lanes` adjacent scalars;
// with a vector of indices, one scalar for each.
//   lane                                 the vector 0, 1, 2...
//   join        parts...                 their lanes in a row
//   shuffle     a, b | a                 those of their lanes that `picks` names; a scalar if it names one
//   mask_bits   conditions               a u64 with a bit for each lane that is true
// clang-format on
namespace sennit::ir {

using detail::Atomic;
using detail::Op;
using detail::Role;

/// A place in Kernel::code.
using Id = u32;
using Block = std::vector<Id>;

/// `width` adjacent scalars, `index * stride + offset` bytes into an array.
struct Access {
  int array = 0;
  int stride = 0;
  int offset = 0;
  int width = 1;
  /// Whether a last operand says if the access happens. A load that does not gives any value.
  bool is_gated = false;
};

struct Collective;
struct TileOperation;

struct Instruction {
  Op op;
  /// The type of the value; for a store or a set, of what is written.
  Scalar type = Scalar::boolean;
  std::vector<Id> operands;
  u64 immediate = 0;
  Access access;
  Atomic atomic = Atomic::add;
  Scope scope = Scope::device;
  Block body;
  Block otherwise;
  Where where;
  /// Set for Op::collective, which collective.hpp describes.
  std::shared_ptr<const Collective> collective;
  int lanes = 1;
  std::vector<u8> picks;
  /// Set for a phase that is an operation on tiles, which tile.hpp describes.
  std::shared_ptr<const TileOperation> tile = {};
};

struct Array {
  std::string label;
  Role role;
  /// The type that the array is declared with in generated source.
  Scalar scalar;
  int element_bytes;
  /// What the first element's address is known to be a multiple of.
  int alignment;
  /// The number of elements; for a buffer, the most that it may have.
  i64 count;
  /// What a table holds. It is part of the kernel, as a constant is.
  std::vector<std::byte> contents = {};
  /// Of a per-item array: no value in it outlives the index of the phase that wrote it.
  bool is_local = false;
  /// Of a shared array that is a tile, until `lower_tiles` finds it a home: the length of its rows.
  int tile_columns = 0;

  /// Whether each group has its own, which starts undefined.
  bool is_scratch() const { return role == Role::shared || role == Role::per_item; }
  bool is_buffer() const { return !is_scratch() && role != Role::table; }
  bool is_read_only() const { return role == Role::in || role == Role::table; }
  /// The `i`th `scalar` of a table.
  Bits table_value(i64 i) const;
  i64 bytes() const { return count * element_bytes; }
  /// Each shared array starts on a 16-byte boundary.
  i64 padded_bytes() const { return (bytes() + 15) / 16 * 16; }
  /// Where it can start, from `offset` on.
  i64 aligned(i64 offset) const { return (offset + alignment - 1) / alignment * alignment; }
};

/// A buffer, or one scalar of a value.
struct Parameter {
  std::string label;
  /// Which of the launch's arguments it comes from.
  int argument;
  /// The buffer's place in Kernel::arrays, or -1 for a scalar.
  int array = -1;
  Scalar type = Scalar::boolean;
  /// Where a scalar lies in its argument's bytes; which of its argument's buffers a buffer is.
  int offset = 0;
  /// How many values or buffers its argument holds: 1, unless that is a list.
  int length = 1;
  /// Whether a scalar goes into an index, a count or a divisor, so that it pays to know it to be small.
  bool shapes_indices = false;
  /// Whether it goes into the divisor of an index, so that it pays to know it to be tiny.
  bool is_period = false;
  /// Whether it is a stride, a period or a loop's bound, so that it pays to know its value if that is short.
  bool may_be_short = false;
  /// If set, this variant of the kernel is for values from 0 up to it.
  std::optional<i64> most = {};
  /// If set, it is for this value alone.
  std::optional<i64> value = {};

  bool is_buffer() const { return array >= 0; }
};

/// What a `report` says.
struct Message {
  /// With fmt's replacement fields.
  std::string format;
  /// For each field's value, how many operands it takes.
  std::vector<int> widths;
  /// Whether it ends the launch, or is only printed.
  bool is_failure = false;
};

struct Kernel;

/// A function is a kernel without phases, whose last instruction is a `leave`. It runs as the item that calls
/// it.
struct Call {
  std::shared_ptr<const Kernel> function;
  /// For each of its buffer parameters, in order, the caller's array.
  std::vector<int> arrays;
};

inline constexpr i64 max_groups = (i64{1} << 31) - 1;
inline constexpr i64 max_merged_groups = 64;
inline constexpr int max_merged_by_threads = 4;
inline constexpr i64 max_items = i64{1} << 38;
inline constexpr i64 max_per_item_bytes = 4096;
inline constexpr i64 max_buffer_bytes = i64{1} << 56;
/// Short of 2^31 by enough that a tile or a halo added to an index still fits.
inline constexpr i64 max_small_count = (i64{1} << 31) - (i64{1} << 24);
/// How far from an element an index's other parts may lie, within that room.
inline constexpr i64 max_halo = i64{1} << 22;
/// The sum of two is still a small count.
inline constexpr i64 max_small_number = max_small_count / 2;

/// A period up to this is too short for a CPU to follow with whole vectors.
inline constexpr i64 max_tiny_number = 15;
/// From 1 up to this, a stride or a bound is short, as are the counts of coordinates and of colours.
inline constexpr i64 max_short_number = 16;

/// A number that the host works out for each launch: leaves and pure operations, whose operands are places in
/// this list. The last is the result.
using Formula = std::vector<Instruction>;

/// Divides any u32 x by a fixed number below 2^31: the quotient is `(mul_high(x, multiplier) + x) >> shift`,
/// with the sum in 33 bits. For the divisor 0, it is 0 if x is below 2^31.
struct Reciprocal {
  explicit Reciprocal(u32 divisor);

  u32 multiplier = 0;
  u32 shift = 31;
};

/// What a lowered prefix needs from the runtime: a scratch buffer of u64 as one more parameter, and then, if
/// it has stages, one launch for each with the stage as a last parameter. Without stages the buffer must be
/// cleared.
struct PrefixPlan {
  enum class Stage : u8 { find_totals, scan_totals, finish };
  /// A cache line for the counter of groups.
  static constexpr int header_words = 16;

  /// Zero if the kernel has no prefix.
  int record_words = 0;
  bool has_stages = false;

  i64 scratch_words(i64 groups) const { return header_words + groups * record_words; }
};

/// One dimension of a view, as the places of two parameters. Without one, the stride is 1.
struct ViewAxis {
  int extent;
  std::optional<int> stride;
};

/// A view from which a GPU's copy engine takes boxes of one size. The launch describes it to the engine.
struct TensorMap {
  int array;
  /// The innermost first.
  std::vector<ViewAxis> axes;
  /// Along the first two.
  std::array<int, 2> box;
  bool is_swizzled;
};

/// How the groups of a grid's kernel share its points. Its first three parameters are the extents.
enum class GridWalk : u8 {
  none,  ///< It is some other kernel.
  /// In tiles if items are threads, and else in the order of memory. The launch has a group for each tile.
  by_target,
  /// In the order of memory, with no more groups than that takes.
  in_order,
};

/// All of a kernel but its code.
struct Signature {
  std::string name;
  Where where;
  /// Zero for a `for_each` kernel, which is one phase over the launch's extent until `tile_items` cuts it up.
  int group_size = 0;
  int resident_groups = 0;
  /// How much of the launch's extent one group covers.
  i64 tile = 1;
  i64 max_extent = max_groups;
  GridWalk grid_walk = GridWalk::none;
  bool fast_math = false;
  bool portable = false;
  bool check_bounds = false;
  /// Whether `log_reports` has added its parameter.
  bool has_log = false;
  std::vector<Message> messages;
  std::vector<Call> calls;
  /// As their back end spells them.
  std::vector<std::string> intrinsics;
  bool is_function = false;
  std::vector<Parameter> parameters;
  std::vector<Array> arrays;
  PrefixPlan prefix;
  /// For each, the launch adds two last parameters: see `Reciprocal`.
  std::vector<Formula> divisors;
  /// After those, the launch adds whether the engine can take all of these, and then each of them.
  std::vector<TensorMap> tensor_maps;

  bool is_for_each() const { return group_size == 0; }
  i64 groups(i64 extent) const { return (extent + tile - 1) / tile; }
  /// Without tiles that have no home yet.
  i64 shared_bytes() const;
  i64 per_item_bytes() const;
  /// What one group has of a shared or per-item array.
  i64 group_bytes(const Array& array) const {
    return array.bytes() * (array.role == Role::per_item ? group_size : 1);
  }
};

struct Kernel : Signature {
  /// A deque, so that references stay good while a builder appends.
  std::deque<Instruction> code;
  Block body;

  const Instruction& operator[](Id id) const { return code[id]; }
  const Array& array_of(const Instruction& instruction) const { return arrays[instruction.access.array]; }
};

/// The `immediate` of a branch that ordinary data skips, and that is therefore not worth flattening.
inline constexpr u64 rarely_taken = 1;

/// The `immediate` of a phase of threads around which a pass has put barriers of its own.
inline constexpr u64 has_own_barriers = 1;

/// The `immediate` of an operation that states a user's rule for derivatives, until `drop_bounds`. Such a
/// `mul` has no slope by its first operand. Such a `select` has the value of its first choice, and the
/// derivative of its second. Above `by_rule`, it may be differentiated `immediate - by_rule - 1` more times.
inline constexpr u64 by_rule = 1;

constexpr bool is_leaf(Op op) { return op < Op::cast; }
/// Whether the value depends on the operands alone.
constexpr bool is_pure(Op op) { return op >= Op::cast && op < Op::variable; }
constexpr bool is_comparison(Op op) { return op >= Op::eq && op <= Op::le; }
constexpr bool is_short_conversion(Op op) { return op >= Op::to_half && op <= Op::to_bfloat16; }
constexpr bool is_access(Op op) { return op == Op::load || op == Op::store || op == Op::atomic; }
/// Whether it is an elementary function, which core/src/functions approximates.
constexpr bool is_elementary(Op op) { return op == Op::rsqrt || (op > Op::copysign && op < Op::variable); }
/// For a function that C has, C's name for it.
std::string_view name_of(Op op);

/// An access's operands after its index, without its gate.
inline std::span<const Id> values_of(const Instruction& access) {
  return std::span(access.operands).subspan(1, access.operands.size() - 1 - access.access.is_gated);
}
/// Whether an atomic operation commutes with others of its kind, and nobody sees the old value.
inline bool is_blind_update(const Instruction& atomic, int uses) {
  return atomic.op == Op::atomic && atomic.atomic <= Atomic::bit_xor && uses == 0;
}
inline int bytes_accessed(const Instruction& access) { return access.access.width * bytes_of(access.type); }
/// What the address of an access is known to be a multiple of.
int alignment_of(const Array& array, const Access& access);

/// Calls `visit(id)` for every instruction in `block`, in order, a region before its contents.
template <class Visit>
void walk(const Kernel& kernel, const Block& block, const Visit& visit) {
  for (const Id id : block) {
    visit(id);
    walk(kernel, kernel[id].body, visit);
    walk(kernel, kernel[id].otherwise, visit);
  }
}

template <class Test>
bool any_of(const Kernel& kernel, const Block& block, const Test& test) {
  bool found = false;
  walk(kernel, block, [&](Id id) { found = found || test(kernel[id]); });
  return found;
}

/// How many rounds an instruction has, if it is a loop with constant bounds and at most 32.
std::optional<int> short_rounds_of(const Kernel& kernel, Id id);
/// For a loop that must be unrolled if a per-item array is to stay in registers, and is small enough for that
/// with the loops inside it: how far its index goes.
std::optional<int> span_to_unroll(const Kernel& kernel, Id id);

/// Roughly how many instructions an item runs. A loop that is not short counts as very many.
int weight_of(const Kernel& kernel);
inline constexpr int loop_weight = 1 << 12;

/// Whether a loop's body has an exit of that loop.
bool has_exit(const Kernel& kernel, const Block& body);
/// Whether a phase uses a per-item array that other phases may see.
bool uses_items(const Kernel& kernel, Id phase);
/// For each value, whether it can be worked out before a phase or loop starts.
std::vector<bool> find_invariants(const Kernel& kernel, Id region);
/// The value of an integer constant.
std::optional<Wide> integer_of(const Kernel& kernel, Id id);
/// The types of what a function returns; none for a kernel.
std::vector<Scalar> result_types(const Kernel& function);

/// For each instruction, how many operands name it.
std::vector<int> count_uses(const Kernel& kernel);

/// "file:line".
std::string to_string(Where where);

}  // namespace sennit::ir
