#include "cuda/cuda_source.hpp"

#include "gpu/gpu_printer.hpp"
#include "passes/passes.hpp"
#include "ptx/ptx.hpp"
#include "ptx/tensor_cores.hpp"

namespace sennit::backend {
namespace {

using ir::Atomic;
using ir::Op;

Dialect cuda_dialect(const ir::Kernel& kernel) {
  Dialect dialect = gpu::common_dialect();
  // PTX's min and max already pass over a NaN, and put -0.0 below +0.0.
  dialect.operations.insert(dialect.operations.end(),
                            {{Op::min, {}, {"fmin$f($*)"}}, {Op::max, {}, {"fmax$f($*)"}}});
  dialect.atomics = {
      {Atomic::add, {}, {"atomicAdd($*)"}},       {Atomic::min, {}, {"atomicMin($*)"}},
      {Atomic::max, {}, {"atomicMax($*)"}},       {Atomic::bit_and, {}, {"atomicAnd($*)"}},
      {Atomic::bit_or, {}, {"atomicOr($*)"}},     {Atomic::bit_xor, {}, {"atomicXor($*)"}},
      {Atomic::exchange, {}, {"atomicExch($*)"}}, {Atomic::compare_exchange, {}, {"atomicCAS($*)"}},
  };
  dialect.group_atomics = {
      {Atomic::add, {}, {"atomicAdd_block($*)"}},
      {Atomic::min, {}, {"atomicMin_block($*)"}},
      {Atomic::max, {}, {"atomicMax_block($*)"}},
      {Atomic::bit_and, {}, {"atomicAnd_block($*)"}},
      {Atomic::bit_or, {}, {"atomicOr_block($*)"}},
      {Atomic::bit_xor, {}, {"atomicXor_block($*)"}},
      {Atomic::exchange, {}, {"atomicExch_block($*)"}},
      {Atomic::compare_exchange, {}, {"atomicCAS_block($*)"}},
  };
  return ptx::extend(dialect, kernel);
}

class CudaPrinter final : public gpu::GpuPrinter {
public:
  explicit CudaPrinter(const ir::Kernel& kernel)
      : GpuPrinter(kernel, cuda_dialect(kernel),
                   {.most_static_shared_bytes = max_static_shared_bytes, .states_resident_groups = true}) {}

private:
  std::string native_atomic(Id id, const Texts& operands) override {
    const ir::Instruction& atomic = kernel_[id];
    if (atomic.access.width == 1) return ThreadPrinter::native_atomic(id, operands);
    line("#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201  // PTX 8.1");
    line("{}", ptx::reduction(kernel_.array_of(atomic), atomic.type,
                              fmt::format("__cvta_generic_to_global({})", operands[0]),
                              std::span(operands).subspan(1)));
    line("#else");
    for (int lane = 0; lane < atomic.access.width; ++lane)
      line("atomicAdd(&{}, {});", element(atomic, lane), operands[1 + lane]);
    line("#endif");
    return {};
  }
};

}  // namespace

Source cuda_source(const ir::Kernel& kernel, int capability) {
  const auto is_native = [=](const ir::Array& array, const ir::Instruction& atomic) {
    if (atomic.access.width > 1) return ptx::has_reduction(capability, array, atomic);
    return is_float(atomic.type) ? atomic.atomic == Atomic::add : bytes_of(atomic.type) >= 4;
  };
  const int shared_kibibytes = capability == 80 || capability == 87            ? 164
                               : capability / 10 == 9 || capability / 10 == 10 ? 228
                                                                               : 100;
  const ptx::TensorCores cores{capability, shared_kibibytes << 10, 1 << 10, "__cvta_generic_to_shared",
                               capability == 90};
  const ir::Kernel lowered = passes::lower(kernel, {.items_are_threads = true,
                                                    .subgroup_width = ptx::warp_width,
                                                    .native_atomics = is_native,
                                                    .group_order = passes::GroupOrder::ascending,
                                                    .has_fast_functions = true,
                                                    .short_conversions = ptx::short_conversions(capability),
                                                    .matrix_unit = ptx::matrix_unit(cores)});
  return CudaPrinter(lowered).print();
}

}  // namespace sennit::backend
