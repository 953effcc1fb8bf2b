find_package(dlpack REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

add_library(sennit_core STATIC
  src/functions/host.cpp
  src/ir/builder.cpp
  src/ir/collective.cpp
  src/ir/evaluate.cpp
  src/ir/interpreter.cpp
  src/ir/kernel.cpp
  src/ir/ranges.cpp
  src/ir/registers.cpp
  src/ir/reports.cpp
  src/ir/text.cpp
  src/ir/tile.cpp
  src/ir/verify.cpp
  src/ir/verify_collectives.cpp
  src/language/arrays.cpp
  src/language/collectives.cpp
  src/language/complex.cpp
  src/language/debug.cpp
  src/language/elements.cpp
  src/language/exits.cpp
  src/language/functions.cpp
  src/language/grid.cpp
  src/language/grid_nd.cpp
  src/language/half.cpp
  src/language/handles.cpp
  src/language/host_state.cpp
  src/language/loops.cpp
  src/language/operations.cpp
  src/language/random.cpp
  src/language/tiles.cpp
  src/language/trace.cpp
  src/passes/define_edge_cases.cpp
  src/passes/groups/combine_atomics.cpp
  src/passes/groups/elect_one_item.cpp
  src/passes/groups/emit_runs.cpp
  src/passes/groups/emit_scan.cpp
  src/passes/groups/group_builder.cpp
  src/passes/groups/lower_collectives.cpp
  src/passes/groups/lower_prefix.cpp
  src/passes/groups/mark_tile_loops.cpp
  src/passes/groups/place_barriers.cpp
  src/passes/groups/privatise_updates.cpp
  src/passes/groups/serialise_items.cpp
  src/passes/groups/share_arrays.cpp
  src/passes/groups/spread_atomics.cpp
  src/passes/groups/totals.cpp
  src/passes/indices/fold_by_ranges.cpp
  src/passes/indices/index_sum.cpp
  src/passes/indices/mark_index_parameters.cpp
  src/passes/indices/multiply_by_reciprocals.cpp
  src/passes/indices/narrow_indices.cpp
  src/passes/indices/narrow_integers.cpp
  src/passes/indices/unguard_tiles.cpp
  src/passes/language/drop_bounds.cpp
  src/passes/language/expand_functions.cpp
  src/passes/language/inline_functions.cpp
  src/passes/language/log_reports.cpp
  src/passes/language/lower_exits.cpp
  src/passes/language/settle_target.cpp
  src/passes/language/take_whole_rows.cpp
  src/passes/language/tile_items.cpp
  src/passes/loops/chunk_row_loops.cpp
  src/passes/loops/cut_phases.cpp
  src/passes/loops/distribute_sums.cpp
  src/passes/loops/fission.cpp
  src/passes/loops/flatten_records.cpp
  src/passes/loops/follow_rows.cpp
  src/passes/loops/fuse_phases.cpp
  src/passes/loops/hoist_loads.cpp
  src/passes/loops/interchange_loops.cpp
  src/passes/loops/jam_rows.cpp
  src/passes/loops/split_rows.cpp
  src/passes/loops/sweep_columns.cpp
  src/passes/loops/trim_phases.cpp
  src/passes/loops/unguard_loops.cpp
  src/passes/loops/unroll_short_loops.cpp
  src/passes/loops/unswitch_phases.cpp
  src/passes/join_accesses.cpp
  src/passes/lower.cpp
  src/passes/lower_atomics.cpp
  src/passes/number_values.cpp
  src/passes/remove_dead_code.cpp
  src/passes/split_accesses.cpp
  src/passes/tiles/drop_tiles.cpp
  src/passes/tiles/feeds.cpp
  src/passes/tiles/fragment_unit.cpp
  src/passes/tiles/lower_tiles.cpp
  src/passes/tiles/move_tiles.cpp
  src/passes/tiles/multiply_in_registers.cpp
  src/passes/tiles/multiply_in_vectors.cpp
  src/passes/tiles/pipelines.cpp
  src/passes/tiles/place_tiles.cpp
  src/passes/tiles/tile_writer.cpp
  src/passes/vectors/choose_lanes.cpp
  src/passes/vectors/flatten_branches.cpp
  src/passes/vectors/lanes.cpp
  src/passes/vectors/narrow_byte_arithmetic.cpp
  src/passes/vectors/predicate.cpp
  src/passes/vectors/promote_item_arrays.cpp
  src/passes/vectors/recompute_item_values.cpp
  src/passes/vectors/split_vectors.cpp
  src/passes/vectors/widen.cpp
  src/passes/vectors/widen_accesses.cpp
  src/passes/vectors/widen_places.cpp
  src/runtime/buffer.cpp
  src/runtime/cache.cpp
  src/runtime/device.cpp
  src/runtime/dlpack.cpp
  src/runtime/environment.cpp
  src/runtime/foreign.cpp
  src/runtime/foreign_signature.cpp
  src/runtime/launch.cpp
  src/runtime/log.cpp
  src/runtime/native.cpp
  src/runtime/prefix.cpp
  src/runtime/process.cpp
  src/runtime/reciprocals.cpp
  src/runtime/recompilations.cpp
  src/runtime/recording.cpp
  src/runtime/stream.cpp
  src/runtime/tuning.cpp
  src/runtime/variant.cpp
  src/runtime/view.cpp)
target_include_directories(sennit_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE src)
target_compile_features(sennit_core PUBLIC cxx_std_20)
target_link_libraries(sennit_core PRIVATE fmt::fmt $<BUILD_INTERFACE:dlpack::dlpack> PkgConfig::xxhash Threads::Threads)

# The IR and the interface of a back end: for backends/ and for tests, never for kernels/ or apps/.
add_library(sennit_core_internals INTERFACE)
target_include_directories(sennit_core_internals INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/src>)
target_link_libraries(sennit_core_internals INTERFACE sennit_core fmt::fmt)

# Nothing else in the library uses derivatives, so a program that takes none does not link them.
add_library(sennit_derivatives STATIC
  src/derivatives/activity.cpp
  src/derivatives/chain_rule.cpp
  src/derivatives/check_gradient.cpp
  src/derivatives/derive.cpp
  src/derivatives/keep_needed.cpp
  src/derivatives/reverse/adjoint_of.cpp
  src/derivatives/reverse/expand_collectives.cpp
  src/derivatives/reverse/is_carried.cpp
  src/derivatives/reverse/mark_overwritten.cpp
  src/derivatives/reverse/replay.cpp
  src/derivatives/reverse/reverse.cpp
  src/derivatives/reverse/reverse_loop.cpp
  src/derivatives/reverse/reverse_product.cpp
  src/derivatives/reverse/settle_extremes.cpp
  src/derivatives/reverse/straighten_loops.cpp
  src/derivatives/rules.cpp
  src/derivatives/shadows.cpp
  src/derivatives/simplify_sums.cpp
  src/derivatives/stages/prefix_adjoint.cpp
  src/derivatives/stages/record_loads.cpp
  src/derivatives/stages/shared_shadows.cpp
  src/derivatives/stages/short_floats.cpp
  src/derivatives/structure.cpp
  src/derivatives/sums/fixed_point.cpp
  src/derivatives/sums/grid_frame.cpp
  src/derivatives/sums/hide_latency.cpp
  src/derivatives/sums/owners.cpp
  src/derivatives/sums/places.cpp
  src/derivatives/sums/plan_sums.cpp
  src/derivatives/sums/planned_kernels.cpp
  src/derivatives/sums/planned_launch.cpp
  src/derivatives/tangent_of.cpp
  src/derivatives/tape/reverse_steps.cpp
  src/derivatives/tape/tape.cpp
  src/derivatives/tape/tape_watch.cpp)
target_link_libraries(sennit_derivatives PUBLIC sennit_core PRIVATE $<BUILD_INTERFACE:sennit_core_internals>)
