#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <memory>

#include "runtime/process.hpp"
#include "support/shared_library.hpp"

namespace sennit::backend {

struct OpenClApi {
  SharedLibrary library;
  Origin origin;

  SENNIT_ENTRY_POINT(clBuildProgram);
  SENNIT_ENTRY_POINT(clCreateBuffer);
  SENNIT_ENTRY_POINT(clCreateCommandQueue);
  SENNIT_ENTRY_POINT(clCreateContext);
  SENNIT_ENTRY_POINT(clCreateKernel);
  SENNIT_ENTRY_POINT(clCreateProgramWithBinary);
  SENNIT_ENTRY_POINT(clCreateProgramWithSource);
  SENNIT_ENTRY_POINT(clCreateSubBuffer);
  SENNIT_ENTRY_POINT(clEnqueueBarrierWithWaitList);
  SENNIT_ENTRY_POINT(clEnqueueCopyBuffer);
  SENNIT_ENTRY_POINT(clEnqueueFillBuffer);
  SENNIT_ENTRY_POINT(clEnqueueMapBuffer);
  SENNIT_ENTRY_POINT(clEnqueueMarkerWithWaitList);
  SENNIT_ENTRY_POINT(clEnqueueNDRangeKernel);
  SENNIT_ENTRY_POINT(clEnqueueReadBuffer);
  SENNIT_ENTRY_POINT(clEnqueueUnmapMemObject);
  SENNIT_ENTRY_POINT(clEnqueueWriteBuffer);
  SENNIT_ENTRY_POINT(clFinish);
  SENNIT_ENTRY_POINT(clFlush);
  SENNIT_ENTRY_POINT(clGetCommandQueueInfo);
  SENNIT_ENTRY_POINT(clGetDeviceIDs);
  SENNIT_ENTRY_POINT(clGetDeviceInfo);
  SENNIT_ENTRY_POINT(clGetEventInfo);
  SENNIT_ENTRY_POINT(clGetEventProfilingInfo);
  SENNIT_ENTRY_POINT(clGetKernelArgInfo);
  SENNIT_ENTRY_POINT(clGetKernelInfo);
  SENNIT_ENTRY_POINT(clGetKernelWorkGroupInfo);
  SENNIT_ENTRY_POINT(clGetMemObjectInfo);
  SENNIT_ENTRY_POINT(clGetPlatformIDs);
  SENNIT_ENTRY_POINT(clGetProgramBuildInfo);
  SENNIT_ENTRY_POINT(clGetProgramInfo);
  SENNIT_ENTRY_POINT(clReleaseCommandQueue);
  SENNIT_ENTRY_POINT(clReleaseContext);
  SENNIT_ENTRY_POINT(clReleaseEvent);
  SENNIT_ENTRY_POINT(clReleaseKernel);
  SENNIT_ENTRY_POINT(clReleaseMemObject);
  SENNIT_ENTRY_POINT(clReleaseProgram);
  SENNIT_ENTRY_POINT(clRetainCommandQueue);
  SENNIT_ENTRY_POINT(clRetainContext);
  SENNIT_ENTRY_POINT(clRetainMemObject);
  SENNIT_ENTRY_POINT(clSetKernelArg);
  SENNIT_ENTRY_POINT(clWaitForEvents);
};

/// Loads the ICD loader on first use. Throws DeviceUnavailable if there is none.
const OpenClApi& opencl();

/// Throws an Error unless the call succeeded.
void check(cl_int status, std::string_view doing);

/// A child leaves its parent's objects alone: the driver's threads are gone, and may have held its locks.
struct Release {
  template <class Handle>
  void operator()(Handle handle) const {
    if (opencl().origin.is_this_process()) release(handle);
  }

private:
  static void release(cl_context context) { opencl().clReleaseContext(context); }
  static void release(cl_command_queue queue) { opencl().clReleaseCommandQueue(queue); }
  static void release(cl_event event) { opencl().clReleaseEvent(event); }
  static void release(cl_kernel kernel) { opencl().clReleaseKernel(kernel); }
  static void release(cl_mem memory) { opencl().clReleaseMemObject(memory); }
  static void release(cl_program program) { opencl().clReleaseProgram(program); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// A string from one of the clGet...Info functions, whose leading arguments are `subject`.
template <class Query, class... Subject>
std::string query_text(Query query, Subject... subject) {
  std::size_t size = 0;
  check(query(subject..., 0, nullptr, &size), "asking the driver");
  std::string text(size, '\0');
  check(query(subject..., size, text.data(), nullptr), "asking the driver");
  return text.substr(0, text.find('\0'));
}

template <class T, class Query, class... Subject>
T query_value(Query query, Subject... subject) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a handle
  check(query(subject..., sizeof(T), &value, nullptr),
        "asking the driver");  // NOLINT(bugprone-sizeof-expression)
  return value;
}

}  // namespace sennit::backend
