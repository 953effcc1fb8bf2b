#pragma once

#include <functional>

#include "ir/kernel.hpp"

// Each pass turns a kernel into another that computes the same, and has a source file of its name.
namespace sennit::passes {

using ir::Kernel;  // here it never means the public handle

/// Whether a target has one instruction for an atomic operation. Every target has `compare_exchange` on
/// unsigned integers.
using NativeAtomics = std::function<bool(const ir::Array&, const ir::Instruction&)>;

/// What a target promises about a group that waits for an earlier one.
enum class GroupOrder : u8 {
  none,       ///< Nothing: the earlier group might never start.
  ascending,  ///< Groups start in the order of their ids, and keep running once started.
  on_demand,  ///< Groups keep running once started, so they can take their ids from a counter.
};

class MatrixUnit;

/// What the passes need to know of a target.
struct Target {
  /// Whether a group's items are threads. If not, they are iterations of a loop.
  bool items_are_threads;
  /// Threads that run in lockstep and can exchange registers; 1 if the target gives no way to.
  int subgroup_width = 1;
  NativeAtomics native_atomics;
  GroupOrder group_order = GroupOrder::none;
  /// Whether a volatile load or store is atomic. If not, a swap stands in for it.
  bool has_atomic_loads = true;
  /// Whether a kernel that asks for fast math should call the target's own elementary functions.
  bool has_fast_functions = false;
  /// If it has only some, and only of `float`, those.
  std::span<const ir::Op> fast_float_functions = {};
  /// The conversions to and from 16-bit floats that are single instructions.
  std::span<const ir::Op> short_conversions = {};
  /// The size of a CPU's vector registers, if the target's printer takes the IR's vectors.
  int vector_bytes = 0;
  /// Whether groups may run at the same time.
  bool groups_overlap = true;
  /// Whether its launches work out `ir::Signature::divisors`.
  bool takes_divisors = true;
  /// Whether an `fma` costs no more than a product and a sum.
  bool has_fma = true;
  /// Its instructions for tiles, if it has any.
  std::shared_ptr<const MatrixUnit> matrix_unit = {};
  /// If set, it is shown the result of each pass.
  std::function<void(std::string_view pass, const Kernel&)> watch;

  bool has_cheap_masks() const { return vector_bytes >= 64; }
  int vector_registers() const { return vector_bytes >= 64 ? 32 : 16; }
  bool has_gathers() const { return vector_bytes >= 32; }
  /// On a CPU, whether another thread may touch an atomic's cell at the same time.
  bool is_contended(const ir::Instruction& atomic) const {
    return groups_overlap && atomic.scope == Scope::device;
  }
};

/// Runs the passes that `target` needs, in order, and verifies the result. With SENNIT_VERIFY_IR=1 it
/// verifies the result of each, and with SENNIT_DUMP_IR=1 it prints that too.
Kernel lower(Kernel traced, Target target);

/// Drops what no store or atomic depends on. Tracing relies on it: `y[i] = 0` first records a load of `y[i]`.
Kernel remove_dead_code(Kernel kernel);

/// Computes equal values once, reads of read-only memory included, and replaces a variable by its value where
/// that is known. The compiler below would too, but later passes must see that two indices are the same.
Kernel number_values(const Kernel& kernel);

/// Guards what C leaves undefined and the IR does not (division by zero, wide shifts, float to integer),
/// unless ranges rule it out, and spells out operations that not every target has.
Kernel define_edge_cases(const Kernel& kernel, const Target& target);

/// Cuts loads and stores into pieces of up to 4 scalars. With `aligned`, each piece is also at most 16
/// bytes and aligned to its size, and small read-only scalars travel as whole words.
Kernel split_accesses(const Kernel& kernel, bool aligned);

/// Makes one access of those to `3 * i`, `3 * i + 1` and so on, so that whole records move together. With
/// `aligned`, only where the record is aligned to its size, as a GPU needs.
Kernel join_accesses(const Kernel& kernel, bool aligned);

/// Makes atomics that ignore the type act on unsigned bits, and turns those that are not native into
/// compare-and-swap loops.
Kernel lower_atomics(const Kernel& kernel, const Target& target);

// language/: what the language has and targets lack

/// Turns `next` and `leave` into branches, and where those cannot do, into flags and exits from loops. Only
/// the `leave` that ends a function stays.
Kernel lower_exits(const Kernel& kernel);

/// Replaces each call by a copy of the function, with its exits lowered. The copies share its own arrays.
Kernel inline_functions(const Kernel& kernel);

/// Makes reports write to a log, a new last parameter. If the kernel asserts or checks bounds, so do accesses
/// out of bounds, which are skipped: the device must survive for the log to be read.
Kernel log_reports(const Kernel& kernel);

/// Drops the bounds of views that `log_reports` has not turned into tests, and the rules for derivatives.
Kernel drop_bounds(const Kernel& kernel);

/// Gives each item of a grid with a short last extent a whole row, so that a CPU's vectors run across rows.
Kernel take_whole_rows(const Kernel& kernel);

/// Replaces `has_threads`, and `merged_groups` where there is no merging, by what holds for the target, and
/// parameters by the values that the variant has for them.
Kernel settle_target(const Kernel& kernel, const Target& target);

/// Turns a `for_each` kernel into a group kernel, in which each group covers a tile of the indices.
Kernel tile_items(const Kernel& kernel, const Target& target);

/// Replaces the elementary functions by the arithmetic of core/src/functions. A target's own would differ
/// from the next one's in the last bits, and on a CPU take one lane at a time.
Kernel expand_functions(const Kernel& kernel, const Target& target);

// tiles/: operations on matrix tiles, which are traced as phases over shared arrays

/// Leaves tiles as they were traced, and makes them ordinary phases and arrays.
Kernel drop_tiles(Kernel kernel);

/// Gives each tile a home, in the items' registers or in shared memory, and writes each operation for those
/// homes: with the target's matrix instructions, or else in blocks that fit registers.
Kernel lower_tiles(const Kernel& kernel, const Target& target);

// groups/: collectives, scratch memory and threads

/// Where a phase's threads all update one cell, combines their operands and makes one atomic operation of
/// them.
Kernel combine_atomics(const Kernel& kernel, const Target& target);

/// Where a target adds a vector atomically only by components, lets neighbouring items trade theirs, so that
/// each instruction adds whole vectors. Memory then sees one request for a vector, not one for each
/// component.
Kernel spread_atomics(const Kernel& kernel, const Target& target);

/// Turns collectives into phases and shared memory. What stays are the ballots, and shuffles of u32 words,
/// that fit a subgroup.
Kernel lower_collectives(const Kernel& kernel, const Target& target);

/// Turns the prefix into a look-back where groups may wait for each other, and else into stages of one launch
/// each. It adds the parameters that `ir::PrefixPlan` describes.
Kernel lower_prefix(const Kernel& kernel, const Target& target);

/// Lets an array that a `discard` starts take the memory of one whose last use is over.
Kernel share_arrays(Kernel kernel);

/// Where every thread runs the code between phases, gives its stores and atomics to one, which shares the
/// result.
Kernel elect_one_item(const Kernel& kernel);

/// Puts a barrier wherever memory links one phase to a later one, and nowhere else.
Kernel place_barriers(const Kernel& kernel);

/// Asks for short, fixed loops over shared memory to be unrolled whole, so that their loads can be wide ones.
Kernel mark_tile_loops(Kernel kernel);

/// Makes a group one item, with its phases as loops and its per-item arrays in shared memory.
Kernel serialise_items(const Kernel& kernel);

/// Where a CPU's long phase updates a small buffer, as a histogram does, gives its thread a copy that needs
/// no atomic operations, and adds that in at the end.
Kernel privatise_updates(const Kernel& kernel, const Target& target);

// indices/: cheaper arithmetic for indices

/// Sets `ir::Parameter::shapes_indices`, `is_period` and `may_be_short`.
Kernel mark_index_parameters(Kernel kernel);

/// Replaces the comparisons, minima and maxima that ranges decide.
Kernel fold_by_ranges(const Kernel& kernel);

/// Computes in 32 bits what provably fits there: half the registers on a GPU, twice the lanes on a CPU.
/// The compiler below cannot, since it does not know the sizes of the launch.
Kernel narrow_integers(const Kernel& kernel);

/// Gives a phase that tests its items against an edge a second copy without those tests, for the tiles that
/// lie wholly inside.
Kernel unguard_tiles(const Kernel& kernel, const Target& target);

/// Computes the indices into small arrays in 32 bits, as sums that neighbouring accesses share.
Kernel narrow_indices(const Kernel& kernel, const Target& target);

/// Turns a division by a number that is fixed for the launch into a product, for which the host finds the
/// factor.
Kernel multiply_by_reciprocals(const Kernel& kernel);

// loops/: the loops and phases of code that was written for a GPU, in the shape that suits a CPU

/// Unrolls the short loops that pick elements of per-item arrays, fields of records, or neighbours that are
/// clamped or wrapped around. Later passes need those offsets as constants.
Kernel unroll_short_loops(const Kernel& kernel);

/// Where only a phase's first items pass its one test, as in `when(t < half, ...)`, gives it just those.
Kernel trim_phases(const Kernel& kernel);

/// Turns a phase whose items each stride through a long loop, as GPU threads do, into a loop of phases, which
/// reads memory in order.
Kernel interchange_loops(const Kernel& kernel);

/// Turns a phase over a small tile, whose `t % n` and `t / n` no vector could follow, into a loop of phases
/// over its rows. Tiles with a halo have such widths.
Kernel split_rows(const Kernel& kernel);

/// Gives a loop over an item's neighbours, which clamps, wraps or tests them at an edge, a second copy that
/// does none of that, for the items whose neighbours all lie inside.
Kernel unguard_loops(const Kernel& kernel);

/// Cuts a phase into runs of indices, within which `i % n` is linear and `i / n` and `i < n` are constant.
/// What would have been gathers and masks become whole vectors.
Kernel cut_phases(const Kernel& kernel);

/// Where a phase's work is all behind a test that its items share, makes that test before the phase.
Kernel unswitch_phases(const Kernel& kernel);

/// Reads before a loop what only some lanes read in it, if each round would read the same. The compiler below
/// does not move a masked load.
Kernel hoist_loads(const Kernel& kernel);

/// Where each item treats all the fields of its record alike, makes each field an item, which needs no
/// shuffles.
Kernel flatten_records(const Kernel& kernel);

/// Where each item walks down a long column, lets a strip of items take each row together, so that memory is
/// read in order.
Kernel sweep_columns(Kernel kernel);

/// Where each item works along a long row of its own, and no round needs another, takes the items one by one
/// and makes each one's rounds a phase.
Kernel follow_rows(const Kernel& kernel);

/// Where each item walks along a row of its own, moves four rounds' values at once, which vectors then
/// transpose.
Kernel chunk_row_loops(const Kernel& kernel);

/// Where a phase reads a shared tile down its columns, lets each item take four rows, so that vectors can
/// transpose them.
Kernel jam_rows(const Kernel& kernel);

/// Where a loop adds to more sums than there are registers, runs it once for each share of them.
Kernel distribute_sums(const Kernel& kernel, const Target& target);

/// Joins short phases that follow each other and pass only per-item values on.
Kernel fuse_phases(const Kernel& kernel);

// vectors/: a CPU's vector code

/// Replaces short branches that only assign variables by selects, which later passes can see through.
Kernel flatten_branches(const Kernel& kernel);

/// Replaces an element of a per-item array that is a simple function of the item by that function.
Kernel recompute_item_values(const Kernel& kernel);

/// Keeps the elements of per-item arrays that a phase's loops use in variables, from its start to its end.
Kernel promote_item_arrays(const Kernel& kernel);

/// Computes in 16 bits what comes from bytes in memory and fits, which doubles a CPU's lanes.
Kernel narrow_byte_arithmetic(const Kernel& kernel);

/// Gives each phase the number of lanes with which it is expected to be fastest, perhaps 1.
Kernel choose_lanes(Kernel kernel, const Target& target);

/// Makes all lanes of a phase take the same way through it. Where they would part, accesses get gates,
/// assignments become selects, and loops go on while any lane needs them.
Kernel predicate(const Kernel& kernel);

/// Turns predicated phases into loops over vectors, and per-item arrays into shared ones.
Kernel widen(const Kernel& kernel, const Target& target);

/// Cuts vectors that are wider than a register into parts, as compilers handle them badly.
Kernel split_vectors(const Kernel& kernel, int vector_bytes);

}  // namespace sennit::passes
