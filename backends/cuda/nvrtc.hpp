#pragma once

#include <nvrtc.h>

#include "support/shared_library.hpp"

namespace sennit::backend {

struct Nvrtc {
  SharedLibrary library;

  SENNIT_ENTRY_POINT(nvrtcCompileProgram);
  SENNIT_ENTRY_POINT(nvrtcCreateProgram);
  SENNIT_ENTRY_POINT(nvrtcDestroyProgram);
  SENNIT_ENTRY_POINT(nvrtcGetCUBIN);
  SENNIT_ENTRY_POINT(nvrtcGetCUBINSize);
  SENNIT_ENTRY_POINT(nvrtcGetErrorString);
  SENNIT_ENTRY_POINT(nvrtcGetPTX);
  SENNIT_ENTRY_POINT(nvrtcGetPTXSize);
  SENNIT_ENTRY_POINT(nvrtcGetProgramLog);
  SENNIT_ENTRY_POINT(nvrtcGetProgramLogSize);
};

/// Loads NVRTC on first use. Throws DeviceUnavailable if there is none.
const Nvrtc& nvrtc();

}  // namespace sennit::backend
