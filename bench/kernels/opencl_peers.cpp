// Hand-written OpenCL, on our buffers and in our queue. On a GPU a group's items read side by side; on a CPU
// a group is one item with long vectors, which needs no barriers and no local atomics.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <fmt/core.h>

#include "kernels/problems.hpp"
#include "sennit/error.hpp"
#include "sennit/native.hpp"

namespace sennit::bench {
namespace {

/// T is a scalar, V a vector of LANES of them, and ITEMS the size of a group.
constexpr const char* opencl_source = R"(
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define KERNEL __kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
#define EACH_IN_SHARE(i, count) \
  for (int i = (long)count * get_group_id(0) / get_num_groups(0) + get_local_id(0), \
           end = (long)count * (get_group_id(0) + 1) / get_num_groups(0); i < end; i += ITEMS)
typedef union { V all; T lanes[LANES]; } Lanes;

__kernel void triad(T scale, __global const V* restrict b, __global const V* restrict c, __global V* restrict a) {
  const size_t i = get_global_id(0);
  a[i] = b[i] + scale * c[i];
}

KERNEL sum(int count, __global const V* restrict values, __global T* restrict totals) {
  __local T partial[ITEMS];
  Lanes own = {(V)0};
  #pragma unroll 4
  EACH_IN_SHARE(i, count) own.all += values[i];
  T total = 0;
  for (int lane = 0; lane < LANES; ++lane) total += own.lanes[lane];
  const int item = get_local_id(0);
  partial[item] = total;
  for (int step = ITEMS / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < step) partial[item] += partial[item + step];
  }
  if (item == 0) totals[get_group_id(0)] = partial[0];
}

KERNEL histogram(int count, __global const V* restrict values, __global uint* counts) {
  __local uint own[BINS];
  for (int bin = get_local_id(0); bin < BINS; bin += ITEMS) own[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  #pragma unroll 2
  EACH_IN_SHARE(i, count) {
    const Lanes scaled = {values[i] * BINS};
    #pragma unroll
    for (int lane = 0; lane < LANES; ++lane) {
      const T x = scaled.lanes[lane];
      if (x >= 0 && x < BINS) ITEMS == 1 ? own[(int)x]++ : atomic_inc(&own[(int)x]);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int bin = get_local_id(0); bin < BINS; bin += ITEMS) atomic_add(&counts[bin], own[bin]);
}
)";

void check_opencl(cl_int status) {
  if (status != CL_SUCCESS) throw Error(fmt::format("OpenCL reports error {}", status));
}

struct OpenClShape {
  int items;
  int lanes;
  int groups;
};

template <class T>
OpenClShape shape_on(const Device& device) {
  const Traits& traits = device.traits();
  return traits.kind == Traits::Kind::gpu ? OpenClShape{512, 16 / sizeof(T), 16 * traits.compute_units}
                                          : OpenClShape{1, 16, 16 * traits.compute_units};
}

/// The source, built for T.
template <class T>
class OpenClProgram {
public:
  OpenClProgram(const Device& device, const OpenClShape& shape, i64 bins = 1)
      : queue_(opencl_queue(device.stream())) {
    cl_int status = CL_SUCCESS;
    const char* source = opencl_source;
    program_.reset(clCreateProgramWithSource(opencl_context(device), 1, &source, nullptr, &status),
                   clReleaseProgram);
    check_opencl(status);
    const std::string options = fmt::format(
        "-w -DT={0} -DV={0}{1} -DLANES={2} -DITEMS={3} -DBINS={4}", sizeof(T) == 4 ? "float" : "double",
        shape.lanes > 1 ? std::to_string(shape.lanes) : "", shape.lanes, shape.items, bins);
    check_opencl(clBuildProgram(program_.get(), 0, nullptr, options.c_str(), nullptr, nullptr));
  }

  /// What sets the arguments and launches the kernel, as a program must if they change.
  template <class... Arguments>
  std::function<void()> launcher(const char* name, std::size_t groups, std::size_t items,
                                 Arguments... arguments) const {
    cl_int status = CL_SUCCESS;
    const std::shared_ptr<_cl_kernel> kernel(clCreateKernel(program_.get(), name, &status), clReleaseKernel);
    check_opencl(status);
    return [=, queue = queue_, all = groups * items] {
      cl_uint index = 0;
      // NOLINTNEXTLINE(bugprone-sizeof-expression): a buffer is passed as its handle
      (check_opencl(clSetKernelArg(kernel.get(), index++, sizeof(Arguments), &arguments)), ...);
      check_opencl(
          clEnqueueNDRangeKernel(queue, kernel.get(), 1, nullptr, &all, &items, 0, nullptr, nullptr));
    };
  }

private:
  cl_command_queue queue_;
  std::shared_ptr<_cl_program> program_;
};

template <class T>
cl_mem memory_of(const Buffer<T>& buffer) {
  return opencl_memory(buffer).object;
}

template <class T>
std::function<void()> opencl_launch(const TriadProblem<T>& p) {
  OpenClShape shape = shape_on<T>(p.a.device());
  shape.lanes = std::min<i64>(shape.lanes, p.a.size());
  const i64 vectors = p.a.size() / shape.lanes;
  const i64 items = std::min<i64>(vectors, 256);
  return OpenClProgram<T>(p.a.device(), shape)
      .launcher("triad", vectors / items, items, T{3}, memory_of(p.b), memory_of(p.c), memory_of(p.a));
}

template <class T>
Timed opencl_triad(const TriadProblem<T>& p) {
  return timed_on(p.a.device().stream(), opencl_launch(p));
}

template <class T>
Timed opencl_sum(const SumProblem<T>& p) {
  const Device device = p.values.device();
  const OpenClShape shape = shape_on<T>(device);
  const OpenClProgram<T> program(device, shape);
  const Buffer<T> partials(device, shape.groups);
  const auto stage = [&](int groups, const Buffer<T>& from, const Buffer<T>& to) {
    return program.launcher("sum", groups, shape.items, static_cast<int>(from.size() / shape.lanes),
                            memory_of(from), memory_of(to));
  };
  return timed_on(device.stream(), [partials, first = stage(shape.groups, p.values, partials),
                                    second = stage(1, partials, p.total)] {
    first();
    second();
  });
}

Timed opencl_histogram(const HistogramProblem& p) {
  const Device device = p.values.device();
  OpenClShape shape = shape_on<float>(device);
  shape.groups /= 4;  // each ends with an atomic addition for each bin
  const auto launch =
      OpenClProgram<float>(device, shape, p.counts.size())
          .launcher("histogram", shape.groups, shape.items, static_cast<int>(p.values.size() / shape.lanes),
                    memory_of(p.values), memory_of(p.counts));
  return timed_on(device.stream(), [&p, launch] {
    p.counts.fill(0);
    launch();
  });
}

[[maybe_unused]] const bool opencl_added = [] {
  const std::string peer = "OpenCL C";
  for (const char* device : {"opencl", "pocl"}) {
    enter(triads<float>(), device, peer, opencl_triad<float>);
    enter(triads<double>(), device, peer, opencl_triad<double>);
    enter_launches(device, peer, opencl_launch<float>);
    enter(plain_sums<float>(), device, peer, opencl_sum<float>);
    enter(plain_sums<double>(), device, peer, opencl_sum<double>);
    enter(histograms(), device, peer, opencl_histogram);
  }
  return true;
}();

}  // namespace
}  // namespace sennit::bench
