// An OpenCL program adopts one kernel. It keeps its own context, queue and buffer.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cstdio>
#include <numeric>
#include <sennit/sennit.hpp>

using namespace sennit;

int main() {
  cl_platform_id platform = nullptr;
  cl_device_id id = nullptr;
  if (clGetPlatformIDs(1, &platform, nullptr) != CL_SUCCESS ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, nullptr) != CL_SUCCESS) {
    std::puts("skipped: there is no OpenCL device");
    return 77;
  }
  constexpr int count = 1000;
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  cl_context context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, id, 0, nullptr);
  cl_mem x = clCreateBuffer(context, CL_MEM_READ_WRITE, count * sizeof(int), nullptr, nullptr);
  clEnqueueWriteBuffer(queue, x, CL_FALSE, 0, count * sizeof(int), values.data(), 0, nullptr, nullptr);

  // The adopted kernel: no copy and no wait, before or after.
  const auto make_odd = for_each("make_odd", [](Val<i64> i, InOut<int> v) { v[i] = 2 * v[i] + 1; });
  const Stream stream = wrap_stream(queue);
  stream.launch(make_odd, count, wrap_memory<int>(stream.device(), x));

  clEnqueueReadBuffer(queue, x, CL_TRUE, 0, count * sizeof(int), values.data(), 0, nullptr, nullptr);
  clReleaseMemObject(x);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);

  const int total = std::accumulate(values.begin(), values.end(), 0);
  std::printf("The first %d odd numbers add up to %d on %s.\n", count, total,
              stream.device().model().c_str());
  return total == count * count ? 0 : 1;
}
