#pragma once

#include <map>
#include <mutex>

#include "cuda/driver_api.hpp"
#include "runtime/foreign.hpp"

namespace sennit::backend {

/// Loads hand-written kernels on one device, whose context must be current. Kernels from one PTX text or
/// cubin share a module, and so its global variables.
class CudaForeignLoader {
public:
  CudaForeignLoader(int capability, i64 shared_bytes)
      : capability_(capability), shared_bytes_(shared_bytes) {}

  std::shared_ptr<ForeignProgram> load(const ForeignRequest& request);

private:
  CUmodule module_of(const std::string& image, const std::string& kernel);

  int capability_;
  i64 shared_bytes_;
  std::mutex mutex_;
  std::map<std::string, CUmodule> modules_;
};

}  // namespace sennit::backend
