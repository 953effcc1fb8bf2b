#include "gpu/gpu_printer.hpp"
#include "hip/hip.hpp"
#include "passes/passes.hpp"

namespace sennit::backend {
namespace {

/// Clang's builtins take every type that we need, which HIP's own functions do not in every release.
std::vector<Spelling<ir::Atomic>> hip_atomics() {
  using ir::Atomic;
  return {
      {Atomic::load, {}, {"__hip_atomic_load($*, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)"}},
      {Atomic::store, {}, {"__hip_atomic_store($*, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)"}},
      {Atomic::add, {}, {"__hip_atomic_fetch_add($*, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)"}},
      {Atomic::min, {}, {"__hip_atomic_fetch_min($*, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)"}},
      {Atomic::max, {}, {"__hip_atomic_fetch_max($*, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)"}},
      {Atomic::bit_and, {}, {"__hip_atomic_fetch_and($*, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)"}},
      {Atomic::bit_or, {}, {"__hip_atomic_fetch_or($*, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)"}},
      {Atomic::bit_xor, {}, {"__hip_atomic_fetch_xor($*, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)"}},
      {Atomic::exchange, {}, {"__hip_atomic_exchange($*, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)"}},
      {Atomic::compare_exchange, {}, {"atomicCAS($*)"}},
  };
}

Dialect hip_dialect(int width) {
  Dialect dialect = gpu::common_dialect();
  dialect.operations.insert(
      dialect.operations.end(),
      {{ir::Op::min, {}, ordered_min},
       {ir::Op::max, {}, ordered_max},
       {ir::Op::to_half,
        {},
        {"to_half($0)",
         R"($Hu16 to_half(u32 x) { return __builtin_bit_cast(u16, (_Float16)__uint_as_float(x)); })"}},
       {ir::Op::from_half, {}, {"__float_as_uint(__builtin_bit_cast(_Float16, (u16)$0))"}}});
  dialect.atomics = hip_atomics();
  dialect.subgroup_width = width;
  dialect.shuffle = {"__shfl((u32)$0, (i32)$1 & ($2 - 1), $2)"};
  dialect.ballot = {"__ballot($0 != 0)"};
  return dialect;
}

}  // namespace

int wavefront_width(std::string_view architecture) { return architecture.starts_with("gfx9") ? 64 : 32; }

Source hip_source(const ir::Kernel& kernel, std::string_view architecture, int wavefront_width) {
  // The compiler makes a loop of a float addition where the architecture has no instruction for it.
  const auto is_native = [](const ir::Array&, const ir::Instruction& atomic) {
    if (atomic.access.width > 1) return false;
    return is_float(atomic.type) ? atomic.atomic == ir::Atomic::add : bytes_of(atomic.type) >= 4;
  };
  static constexpr std::array half_conversions{ir::Op::to_half, ir::Op::from_half};
  // AMD promises no order in which groups start, and on a GPU of several dies they keep none.
  const ir::Kernel lowered = passes::lower(kernel, {.items_are_threads = true,
                                                    .subgroup_width = wavefront_width,
                                                    .native_atomics = is_native,
                                                    .group_order = passes::GroupOrder::on_demand,
                                                    .has_fast_functions = true,
                                                    .short_conversions = half_conversions,
                                                    .matrix_unit = amd_matrix_unit(architecture)});
  return gpu::GpuPrinter(lowered, hip_dialect(wavefront_width),
                         {.most_static_shared_bytes = lowered.shared_bytes(), .takes_first_group = true})
      .print();
}

}  // namespace sennit::backend
