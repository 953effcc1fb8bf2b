#pragma once

#include <cuda.h>

#include "gpu/context.hpp"
#include "support/shared_library.hpp"

namespace sennit::backend {

struct CudaApi {
  SharedLibrary library;

  SENNIT_ENTRY_POINT(cuCtxGetCurrent);
  SENNIT_ENTRY_POINT(cuCtxSetCurrent);
  SENNIT_ENTRY_POINT(cuCtxSynchronize);
  SENNIT_ENTRY_POINT(cuDeviceGet);
  SENNIT_ENTRY_POINT(cuDeviceGetAttribute);
  SENNIT_ENTRY_POINT(cuDeviceGetCount);
  SENNIT_ENTRY_POINT(cuDeviceGetName);
  SENNIT_ENTRY_POINT(cuDevicePrimaryCtxRetain);
  SENNIT_ENTRY_POINT(cuDeviceTotalMem);
  SENNIT_ENTRY_POINT(cuDriverGetVersion);
  SENNIT_ENTRY_POINT(cuEventCreate);
  SENNIT_ENTRY_POINT(cuEventDestroy);
  SENNIT_ENTRY_POINT(cuEventElapsedTime);
  SENNIT_ENTRY_POINT(cuEventQuery);
  SENNIT_ENTRY_POINT(cuEventRecord);
  SENNIT_ENTRY_POINT(cuEventSynchronize);
  SENNIT_ENTRY_POINT(cuFuncGetAttribute);
  SENNIT_ENTRY_POINT(cuFuncSetAttribute);
  SENNIT_ENTRY_POINT(cuGetErrorString);
  SENNIT_ENTRY_POINT(cuGraphDestroy);
  SENNIT_ENTRY_POINT(cuGraphExecDestroy);
  SENNIT_ENTRY_POINT(cuGraphInstantiateWithFlags);
  SENNIT_ENTRY_POINT(cuGraphLaunch);
  SENNIT_ENTRY_POINT(cuInit);
  SENNIT_ENTRY_POINT(cuLaunchKernel);
  SENNIT_ENTRY_POINT(cuMemAlloc);
  SENNIT_ENTRY_POINT(cuMemFree);
  SENNIT_ENTRY_POINT(cuMemFreeHost);
  SENNIT_ENTRY_POINT(cuMemGetInfo);
  SENNIT_ENTRY_POINT(cuMemHostAlloc);
  SENNIT_ENTRY_POINT(cuMemcpyDtoDAsync);
  SENNIT_ENTRY_POINT(cuMemcpyDtoHAsync);
  SENNIT_ENTRY_POINT(cuMemcpyHtoDAsync);
  SENNIT_ENTRY_POINT(cuMemsetD8Async);
  SENNIT_ENTRY_POINT(cuModuleGetFunction);
  SENNIT_ENTRY_POINT(cuModuleLoadData);
  SENNIT_ENTRY_POINT(cuModuleLoadDataEx);
  SENNIT_ENTRY_POINT(cuModuleUnload);
  SENNIT_ENTRY_POINT(cuPointerGetAttributes);
  SENNIT_ENTRY_POINT(cuStreamBeginCapture);
  SENNIT_ENTRY_POINT(cuStreamCreate);
  SENNIT_ENTRY_POINT(cuStreamDestroy);
  SENNIT_ENTRY_POINT(cuStreamEndCapture);
  SENNIT_ENTRY_POINT(cuStreamGetCtx);
  SENNIT_ENTRY_POINT(cuStreamIsCapturing);
  SENNIT_ENTRY_POINT(cuStreamQuery);
  SENNIT_ENTRY_POINT(cuStreamSynchronize);
  SENNIT_ENTRY_POINT(cuStreamWaitEvent);
  SENNIT_ENTRY_POINT(cuTensorMapEncodeTiled);
};

/// Loads the driver on first use. Throws DeviceUnavailable if there is none.
const CudaApi& cuda();

std::string describe(CUresult result);

/// Throws an Error unless the call succeeded.
void check(CUresult result, std::string_view doing);

class CudaContext final : public gpu::Context {
public:
  explicit CudaContext(CUcontext context);

  std::uintptr_t enter() const override;
  void restore(std::uintptr_t previous) const override;

  CUcontext handle;
};

}  // namespace sennit::backend
