#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <numeric>

#include "interop/mixed_arguments.hpp"

namespace sennit {
namespace {

using test::check_error;

const ForeignCode opencl_code{ForeignCode::Language::opencl,
                              R"(
typedef struct { char tag; double weight; short count; } Record;
kernel void mixed(char a, double b, short c, float4 d, uchar e, Record f, float3 g, global double* out) {
  const double all[] = {a, b, c, d.x, d.w, e, f.tag, f.weight, f.count, g.z};
  for (int i = 0; i < 10; ++i) out[i] = all[i];
}
kernel void flip_rows(global int* x, local int* row) {
  const int t = get_local_id(0), place = get_global_id(1) * WIDTH + t;
  row[t] = x[place];
  barrier(CLK_LOCAL_MEM_FENCE);
  x[place] = row[WIDTH - 1 - t];
})",
                              {"-DWIDTH=4"}};

TEST_CASE("OpenCL C kernels take mixed values, local memory and slices") {
  test::on_backend("opencl", [](const Device& device) {
    test::check_mixed_arguments(device, opencl_code);

    std::vector<i32> values(1024 + 8);
    std::iota(values.begin(), values.end(), -1024);
    const Buffer x(device, values);
    const ForeignKernel<Buffer<i32>, LocalMemory> flip(device, opencl_code, "flip_rows");
    const ForeignGrid grid{.groups = {1, 2}, .items = 4};
    device.stream().replay(
        Recording(device, [&](const Stream& stream) { flip.launch(stream, grid, x.slice(1024, 8), {16}); }));
    flip.launch(device.stream(), {.groups = 0}, x, {16});
    CHECK(x.slice(1023, 9).read() == std::vector{-1, 3, 2, 1, 0, 7, 6, 5, 4});

    check_error([&] { flip.launch(device.stream(), grid, x.slice(1, 8), {16}); }, {"argument 1", "byte 4"});
    check_error([&] { flip.launch(device.stream(), {1, 1 << 20}, x, {16}); }, {"1048576 items a group"});
    check_error([&] { flip.launch(device.stream(), grid, x, {1 << 30}); }, {"1073741824 bytes of shared"});
    check_error([&] { flip.launch(Device::open("serial").stream(), grid, x, {16}); }, {"loaded on opencl"});
  });
}

TEST_CASE("OpenCL C kernels are checked against their own signatures") {
  test::on_backend("opencl", [](const Device& device) {
    test::check_wrong_signatures(device, opencl_code, "another size");
    check_error([&] { ForeignKernel<Buffer<i32>, Buffer<i32>>(device, opencl_code, "flip_rows"); },
                {"parameter 2 is local int*"});
    check_error([&] { ForeignKernel<>(device, opencl_code, "flip"); }, {"no kernel 'flip'", "flip_rows"});
    check_error(
        [&] {
          ForeignKernel<>(device, {opencl_code.language, "kernel void k() { oops; }"}, "k");
        },
        {"'k'", "oops"});
    check_error([&] { ForeignKernel<>(Device::open("serial"), opencl_code, "mixed"); }, {"OpenCL", "serial"});
  });
}

TEST_CASE("a program's own OpenCL context, queue and buffers are used as they are") {
  test::on_backend("opencl", [](const Device& ours) {
    CHECK(wrap_stream(opencl_queue(ours.stream())).device() == ours);

    cl_device_id id = opencl_device(ours);
    cl_context context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr);
    cl_command_queue queue = clCreateCommandQueue(context, id, 0, nullptr);
    std::vector<float> values(2048);
    std::iota(values.begin(), values.end(), 0.0f);
    cl_mem whole = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 8192, values.data(), nullptr);
    const cl_buffer_region upper{4096, 4096};
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &upper, nullptr);

    const Stream stream = wrap_stream(queue);
    const Device device = stream.device();
    CHECK(opencl_context(device) == context);
    CHECK(wrap_stream(queue).device() == device);
    const Buffer<float> x = wrap_memory<float>(device, whole);
    const Buffer<float> y = wrap_memory<float>(device, part);
    CHECK(opencl_memory(y).object == whole);
    CHECK(opencl_memory(y).offset_bytes == 4096);
    check_error([&] { stream.launch(test::add_kernel(), 1024, x, y); }, {"overlap"});
    check_error([&] { wrap_memory<float>(ours, whole); }, {"another context"});

    stream.launch(test::add_kernel(), 1024, x.slice(0, 1024), y);
    clEnqueueReadBuffer(queue, whole, CL_TRUE, 0, 8192, values.data(), 0, nullptr, nullptr);
    CHECK(values[1023] == 1023);
    CHECK(values[2047] == 2047 + 1023);

    clReleaseMemObject(part);
    clReleaseMemObject(whole);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    stream.fill(y, 1.0f);  // the wrappers have retained them
    stream.synchronize();
    CHECK(y.read().back() == 1);
  });
}

}  // namespace
}  // namespace sennit
