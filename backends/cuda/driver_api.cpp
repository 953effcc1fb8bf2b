#include "cuda/driver_api.hpp"

#include <fmt/core.h>

#include "sennit/error.hpp"

namespace sennit::backend {

const CudaApi& cuda() {
  static const CudaApi api{{{"libcuda.so.1"}, "install NVIDIA's driver"}};
  return api;
}

std::string describe(CUresult result) {
  const char* text = nullptr;
  cuda().cuGetErrorString(result, &text);
  return fmt::format("{} (CUDA error {})", text != nullptr ? text : "unknown error",
                     static_cast<int>(result));
}

void check(CUresult result, std::string_view doing) {
  if (result == CUDA_SUCCESS) return;
  const std::string message = fmt::format("cuda: {} failed: {}", doing, describe(result));
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemory(message + "; drop buffers that are not needed");
  const bool is_fault = result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_MISALIGNED_ADDRESS;
  throw Error(is_fault
                  ? message + "; an earlier kernel went out of bounds, and SENNIT_DEVICE=check will say where"
                  : message);
}

ContextGuard::ContextGuard(CUcontext context) {
  cuda().cuCtxGetCurrent(&previous_);
  if (previous_ == context) {
    previous_ = nullptr;
  } else {
    cuda().cuCtxSetCurrent(context);
  }
}

ContextGuard::~ContextGuard() {
  if (previous_ != nullptr) cuda().cuCtxSetCurrent(previous_);
}

}  // namespace sennit::backend
