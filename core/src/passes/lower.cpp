#include <fmt/core.h>

#include "ir/text.hpp"
#include "ir/tile.hpp"
#include "ir/verify.hpp"
#include "passes/passes.hpp"
#include "runtime/environment.hpp"
#include "sennit/error.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

/// A kernel on its way through the passes.
class Pipeline {
public:
  Pipeline(Kernel kernel, const Target& target) : kernel_(std::move(kernel)), target_(target) {
    show("tracing");
  }

  const Kernel* operator->() const { return &kernel_; }

  template <class Pass, class... Arguments>
  void run(std::string_view name, const Pass& pass, const Arguments&... arguments) {
    kernel_ = pass(std::move(kernel_), arguments...);
    show(name);
  }

  Kernel finish() {
    check("lowering");
    return std::move(kernel_);
  }

private:
  void show(std::string_view pass) const {
    if (dumps_) fmt::print(stderr, "# after {}\n{}\n", pass, to_text(kernel_));
    if (verifies_) check(pass);
    if (target_.watch) target_.watch(pass, kernel_);
  }

  /// The tracer has checked what the user wrote, so any rule that is broken now was broken by us.
  void check(std::string_view pass) const {
    try {
      verify(kernel_);
    } catch (const Error& error) {
      const std::string_view words = error.what();
      const std::size_t start = words.find("kernel '");
      throw InternalError(fmt::format("after {}: {}", pass, words.substr(start, words.find('\n') - start)));
    }
  }

  Kernel kernel_;
  const Target& target_;
  const bool dumps_ = detail::is_switched_on("SENNIT_DUMP_IR");
  const bool verifies_ = dumps_ || detail::is_switched_on("SENNIT_VERIFY_IR");
};

#define RUN(pass, ...) kernel.run(#pass, pass __VA_OPT__(, ) __VA_ARGS__)

/// Leaves a group kernel of phases, loops, branches and accesses.
void simplify_language(Pipeline& kernel, const Target& target) {
  if (kernel->check_bounds || !kernel->messages.empty()) RUN(log_reports);
  RUN(drop_bounds);
  RUN(number_values);
  if (target.vector_bytes > 0) RUN(take_whole_rows);
  RUN(settle_target, target);
  RUN(number_values);
  if (kernel->is_for_each()) RUN(tile_items, target);
  if (has_tiles(kernel->arrays)) RUN(lower_tiles, target);
  if (target.items_are_threads) RUN(combine_atomics, target);
  if (target.items_are_threads) RUN(spread_atomics, target);
  RUN(lower_collectives, target);
  if (target.items_are_threads) RUN(elect_one_item);
  RUN(share_arrays);
}

void simplify_arithmetic(Pipeline& kernel, const Target& target) {
  RUN(expand_functions, target);
  RUN(fold_by_ranges);
  RUN(narrow_integers);
  RUN(number_values);
  if (target.takes_divisors && kernel->prefix.record_words == 0) RUN(multiply_by_reciprocals);
  RUN(narrow_indices, target);
  RUN(define_edge_cases, target);
  RUN(number_values);
}

void lower_to_threads(Pipeline& kernel, const Target& target) {
  RUN(lower_atomics, target);
  if (target.items_are_threads) RUN(join_accesses, true);
  RUN(split_accesses, target.items_are_threads);
  RUN(unguard_tiles, target);
  simplify_arithmetic(kernel, target);
  if (!target.items_are_threads) return;
  RUN(place_barriers);
  RUN(mark_tile_loops);
}

void lower_to_vectors(Pipeline& kernel, const Target& target) {
  RUN(split_accesses, false);
  RUN(unroll_short_loops);
  RUN(flatten_branches);
  RUN(number_values);
  RUN(recompute_item_values);
  RUN(trim_phases);
  RUN(interchange_loops);
  RUN(split_rows);
  RUN(fold_by_ranges);
  RUN(number_values);
  RUN(promote_item_arrays);
  RUN(distribute_sums, target);
  RUN(narrow_byte_arithmetic);
  RUN(privatise_updates, target);
  RUN(unguard_tiles, target);
  RUN(unguard_loops);
  RUN(cut_phases);
  RUN(unswitch_phases);
  RUN(hoist_loads);
  simplify_arithmetic(kernel, target);
  RUN(flatten_records);
  RUN(sweep_columns);
  RUN(follow_rows);
  RUN(chunk_row_loops);
  RUN(jam_rows);
  RUN(join_accesses, false);
  RUN(fuse_phases);
  RUN(choose_lanes, target);
  RUN(predicate);
  RUN(widen, target);
  RUN(split_vectors, target.vector_bytes);
  RUN(lower_atomics, target);
  RUN(number_values);
}

#undef RUN

}  // namespace

Kernel lower(Kernel traced, Target target) {
  if (traced.portable) {
    target.subgroup_width = 1;
    target.group_order = GroupOrder::none;
    target.short_conversions = {};
    target.matrix_unit = {};
  }
  Pipeline kernel(std::move(traced), target);
  simplify_language(kernel, target);
  target.vector_bytes > 0 ? lower_to_vectors(kernel, target) : lower_to_threads(kernel, target);
  return kernel.finish();
}

}  // namespace sennit::passes
