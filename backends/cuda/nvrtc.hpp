#pragma once

#include <nvrtc.h>

#include "sennit/foreign.hpp"
#include "support/shared_library.hpp"

namespace sennit::backend {

struct Nvrtc {
  SharedLibrary library;

  SENNIT_ENTRY_POINT(nvrtcAddNameExpression);
  SENNIT_ENTRY_POINT(nvrtcCompileProgram);
  SENNIT_ENTRY_POINT(nvrtcCreateProgram);
  SENNIT_ENTRY_POINT(nvrtcDestroyProgram);
  SENNIT_ENTRY_POINT(nvrtcGetCUBIN);
  SENNIT_ENTRY_POINT(nvrtcGetCUBINSize);
  SENNIT_ENTRY_POINT(nvrtcGetErrorString);
  SENNIT_ENTRY_POINT(nvrtcGetLoweredName);
  SENNIT_ENTRY_POINT(nvrtcGetNumSupportedArchs);
  SENNIT_ENTRY_POINT(nvrtcGetPTX);
  SENNIT_ENTRY_POINT(nvrtcGetPTXSize);
  SENNIT_ENTRY_POINT(nvrtcGetProgramLog);
  SENNIT_ENTRY_POINT(nvrtcGetProgramLogSize);
  SENNIT_ENTRY_POINT(nvrtcGetSupportedArchs);
  SENNIT_ENTRY_POINT(nvrtcVersion);
};

/// Loads NVRTC on first use. Throws DeviceUnavailable if there is none.
const Nvrtc& nvrtc();

/// Throws DeviceUnavailable unless NVRTC makes code for that GPU which a driver of that version, such as
/// 12040, can load.
void require_nvrtc_for(int capability, int driver_version);

struct ForeignCubin {
  std::string image;
  /// The kernel's name in the image.
  std::string entry;
  /// A C++ symbol that ends with the types of its parameters.
  std::string mangled_signature;
};

/// Compiles the kernel `name` of hand-written CUDA C++. It is not cached, since its headers may change.
ForeignCubin compile_foreign(const ForeignCode& code, const std::string& name, int capability);

}  // namespace sennit::backend
