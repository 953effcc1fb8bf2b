
#include <numeric>

#include "interop/support.hpp"
#include "runtime/versioned_tensor.hpp"

namespace sennit {
namespace {

using test::add_kernel, test::belongs_to, test::check_error;
using Floats = std::vector<float>;

TEST_CASE("wrapped memory is the program's own, at any alignment") {
  test::on_each_device([](const Device& device) {
    if (belongs_to(device, "opencl") || belongs_to(device, "vulkan") || belongs_to(device, "hip")) return;
    const PinnedBuffer<float> own(device, 9);  // host memory that a GPU reaches too
    std::iota(own.begin(), own.end(), 0.0f);
    const Buffer<float> x = wrap_memory(device, std::span(own).subspan(1, 4));
    const Buffer<float> y = wrap_memory(device, std::span(own).subspan(5, 4));
    CHECK(native_pointer(y.slice(1, 2)) == &own[6]);
    device.launch(add_kernel(), 4, x, y);
    device.synchronize();
    CHECK(Floats(own.begin(), own.end()) == Floats{0, 1, 2, 3, 4, 6, 8, 10, 12});

    const Buffer<float> across = wrap_memory(device, std::span(own).subspan(4, 4));
    check_error([&] { device.launch(add_kernel(), 4, x, across); }, {"overlap"});
    CHECK(wrap_memory(device, std::span<float>()).empty());
  });
}

TEST_CASE("an owner lives as long as any buffer on its memory") {
  auto values = std::make_shared<Floats>(Floats{1, 2, 3});
  const std::weak_ptr<Floats> watched = values;
  Buffer<float> tail = wrap_memory(Device::open("serial"), std::span(*values), values).slice(1, 2);
  values.reset();
  CHECK(tail.read() == Floats{2, 3});
  tail = {};
  CHECK(watched.expired());
}

TEST_CASE("handles and memory of another API are refused") {
  test::on_each_device([](const Device& device) {
    Floats pageable(4);
    const auto wrap = [&] { wrap_memory(device, std::span(pageable)); };
    if (belongs_to(device, "opencl")) {
      check_error(wrap, {"no address", "cl_mem"});
    } else {
      check_error([&] { opencl_queue(device.stream()); }, {"OpenCL", device.name()});
    }
    if (belongs_to(device, "cuda")) {
      check_error(wrap, {"cannot reach"});
    } else {
      check_error([&] { wrap_stream(device, nullptr); }, {"CUDA", device.name()});
    }
    check_error([&] { PinnedBuffer<double>(device, i64{1} << 60); }, {"cannot pin"});
  });
}

TEST_CASE("CUDA's pointers and streams can be given out and wrapped again") {
  test::on_backend("cuda", [](const Device& device) {
    const Buffer x(device, Floats{1, 2, 3, 4});
    const Buffer<float> tail = wrap_memory(device, std::span(native_pointer(x) + 2, 2));
    const Stream stream = wrap_stream(device, cuda_stream(device.stream()));
    CHECK(cuda_stream(stream) == cuda_stream(device.stream()));
    stream.launch(add_kernel(), 2, x.slice(0, 2), tail);
    CHECK(x.read() == Floats{1, 2, 4, 6});
    CHECK(cuda_context(device) != nullptr);
    check_error([&] { wrap_memory(device, std::span(native_pointer(x), 1 << 28)); }, {"1073741824 bytes"});
  });
}

TEST_CASE("DLPack tells the two 16-bit floats apart") {
  const Device device = Device::open("serial");
  DLManagedTensor* exported = to_dlpack(Tensor<bfloat16>{Buffer(device, std::vector{bfloat16(1.5f)}), {1}});
  CHECK(exported->dl_tensor.dtype.code == kDLBfloat);
  check_error([&] { from_dlpack<half>(device, exported); }, {"holds bfloat16", "and float16"});
  CHECK(from_dlpack<bfloat16>(device, exported).buffer.read() == std::vector{bfloat16(1.5f)});
}

TEST_CASE("an exported tensor describes its buffer, keeps it alive, and can be imported") {
  test::on_each_device([](const Device& device) {
    if (belongs_to(device, "vulkan")) {
      return check_error(
          [&] {
            (void)to_dlpack(Tensor<float>{Buffer<float>(device, 6), {2, 3}});
          },
          {"cannot be shared"});
    }
    DLManagedTensor* exported =
        to_dlpack(Tensor<float>{Buffer(device, Floats{0, 1, 2, 3, 4, 5, 6}).slice(1, 6), {2, 3}});
    const DLTensor& described = exported->dl_tensor;
    CHECK(described.device.device_type == (belongs_to(device, "cuda")     ? kDLCUDA
                                           : belongs_to(device, "hip")    ? kDLROCM
                                           : belongs_to(device, "opencl") ? kDLOpenCL
                                                                          : kDLCPU));
    CHECK(std::vector<int>{described.dtype.code, described.dtype.bits, described.dtype.lanes} ==
          std::vector<int>{kDLFloat, 32, 1});
    REQUIRE(described.ndim == 2);
    CHECK(std::vector(described.strides, described.strides + 2) == std::vector<i64>{3, 1});

    check_error([&] { from_dlpack<i32>(device, exported); }, {"holds float32", "int32"});
    const Tensor<float> imported = from_dlpack<float>(device, exported);
    CHECK(imported.shape == std::vector<i64>{2, 3});
    device.launch(add_kernel(), 3, imported.buffer.slice(0, 3), imported.buffer.slice(3, 3));
    CHECK(imported.buffer.read() == Floats{1, 2, 3, 5, 7, 9});
    check_error(
        [&] {
          (void)to_dlpack(Tensor<float>{imported.buffer, {2, 3}, {4, 1}});
        },
        {"7 elements", "has 6"});
  });
}

TEST_CASE("a versioned tensor says its version, and whether it is read-only") {
  static_assert(offsetof(DLManagedTensorVersioned, flags) == 24 &&
                offsetof(DLManagedTensorVersioned, dl_tensor) == 32);
  const Device device = Device::open("serial");
  const Floats values{1, 2};
  const Buffer sums(device, values);
  DLManagedTensorVersioned* const constant = to_dlpack_versioned(Buffer<float>::view(device, values));
  DLManagedTensorVersioned* const writable = to_dlpack_versioned(sums);
  CHECK(std::vector<u64>{constant->version.major, constant->flags, writable->flags} ==
        std::vector<u64>{1, 1, 0});

  writable->version = {2, 1};
  check_error([&] { from_dlpack<float>(device, writable); }, {"DLPack 2.1"});
  writable->version = {1, 7};
  const Buffer x = from_dlpack<float>(device, constant).buffer,
               y = from_dlpack<float>(device, writable).buffer;
  CHECK(native_pointer(x) == values.data());
  device.launch(add_kernel(), 2, x, y);
  CHECK(sums.read() == Floats{2, 4});
  check_error([&] { device.launch(add_kernel(), 2, y, x); }, {"read-only tensor"});
}

TEST_CASE("an imported tensor is shared with its strides, and deleted once") {
  const Device device = Device::open("serial");
  Floats values(20);
  std::array<i64, 2> shape{3, 2};
  std::array<i64, 2> strides{1, 5};
  int deletions = 0;
  DLManagedTensor managed{{values.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape.data(), strides.data(), 8},
                          &deletions,
                          [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  {
    const Tensor<float> tensor = from_dlpack<float>(device, &managed);
    CHECK(native_pointer(tensor.buffer) == &values[2]);
    CHECK(tensor.buffer.size() == 8);
    CHECK(tensor.strides == std::vector<i64>{1, 5});
    CHECK(deletions == 0);
  }
  CHECK(deletions == 1);

  const auto import = [&] { return from_dlpack<float>(device, &managed); };
  strides[1] = -5;
  check_error(import, {"axis 1", "-5"});
  strides[1] = i64{1} << 62;
  check_error(import, {"2^56"});
  strides[1] = 5;
  managed.dl_tensor.device.device_type = kDLCUDA;
  check_error(import, {"serial cannot reach"});
  CHECK(deletions == 1);

  managed.dl_tensor.device.device_type = kDLCPU;
  shape[0] = 0;
  CHECK(import().buffer.empty());
  managed.dl_tensor.ndim = 0;
  CHECK(import().buffer.size() == 1);
  CHECK(deletions == 3);
}

}  // namespace
}  // namespace sennit
