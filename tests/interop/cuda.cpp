#include <numeric>

#include "cuda/nvrtc.hpp"
#include "interop/mixed_arguments.hpp"
#include "support/files.hpp"

namespace sennit {
namespace {

using test::check_error;
using Language = ForeignCode::Language;

const ForeignCode cuda_code{Language::cuda,
                            R"(
struct Record { char tag; double weight; short count; };
extern "C" __global__ void mixed(char a, double b, short c, float4 d, unsigned char e, Record f, float3 g, double* out) {
  const double all[] = {double(a), b, double(c), d.x, d.w, double(e), double(f.tag), f.weight, double(f.count), g.z};
  for (int i = 0; i < 10; ++i) out[i] = all[i];
}
__global__ void idle() {}
namespace rows {
template <class T> __global__ void flip(T* __restrict__ x) {
  extern __shared__ T row[];
  const int t = threadIdx.x, place = blockIdx.y * WIDTH + t;
  row[20000 + t] = x[place];
  __syncthreads();
  x[place] = row[20000 + WIDTH - 1 - t];
}
})",
                            {"-DWIDTH=4"}};

constexpr const char* ptx = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry put(.param .u32 value, .param .u64 to) {
  .reg .b32 %r;
  .reg .b64 %p;
  ld.param.u32 %r, [value];
  ld.param.u64 %p, [to];
  cvta.to.global.u64 %p, %p;
  st.global.u32 [%p], %r;
  ret;
})";

TEST_CASE("NVRTC tells a hand-written kernel's symbol and parameter types, with no GPU") {
  const backend::ForeignCubin flip = backend::compile_foreign(cuda_code, "rows::flip<int>", 90);
  CHECK(flip.entry == "_ZN4rows4flipIiEEvPT_");
  CHECK(flip.mangled_signature == "_Z16sennit_signatureIPFvPiEE");
  CHECK(flip.image.starts_with("\177ELF"));
  check_error([&] { backend::compile_foreign(cuda_code, "missing", 90); }, {"'missing'", "undefined"});
}

TEST_CASE("CUDA C++ kernels take mixed values, templates and dynamic shared memory") {
  test::on_backend("cuda", [](const Device& device) {
    test::check_mixed_arguments(device, cuda_code);
    test::check_wrong_signatures(device, cuda_code, "parameter 6 has 24 bytes");
    ForeignKernel<>(device, cuda_code, "idle").launch(device.stream(), {});

    const Buffer x(device, std::vector{-1, 0, 1, 2, 3, 4, 5, 6, 7});
    const ForeignKernel<Buffer<i32>> flip(device, cuda_code, "rows::flip<int>");
    const ForeignGrid grid{.groups = {1, 2}, .items = 4, .shared_bytes = 80016};
    device.stream().replay(
        Recording(device, [&](const Stream& stream) { flip.launch(stream, grid, x.slice(1, 8)); }));
    CHECK(x.read() == std::vector{-1, 3, 2, 1, 0, 7, 6, 5, 4});
    check_error([&] { flip.launch(device.stream(), {1, 2048}, x); }, {"2048 items a group", "1024"});
  });
}

TEST_CASE("PTX and cubins load from files, and are checked by size") {
  test::on_backend("cuda", [](const Device& device) {
    const test::Scratch folder;
    const ForeignCode text = ForeignCode::read(folder.write("put.PTX", ptx));
    const Buffer<u32> cell(device, 1);
    ForeignKernel<u32, Buffer<u32>>(device, text, "put").launch(device.stream(), {}, 42, cell);
    CHECK(cell.read()[0] == 42);
    check_error([&] { ForeignKernel<u64, Buffer<u32>>(device, text, "put"); }, {"parameter 1 has 4 bytes"});
    check_error([&] { ForeignKernel<>(device, text, "get"); }, {"no kernel 'get'"});
    check_error(
        [&] {
          ForeignKernel<>(device, {Language::ptx, std::string(ptx) + "oops"}, "put");
        },
        {"line 12"});

    // A cubin loads only on the generation of GPU that it was made for.
    int loaded = 0;
    for (const int capability : {75, 80, 90, 100, 120}) {
      try {
        const std::string image = backend::compile_foreign(cuda_code, "mixed", capability).image;
        test::check_mixed_arguments(device, ForeignCode::read(folder.write("mixed.cubin", image)));
        check_error(
            [&] {
              ForeignKernel<>(device, {Language::cubin, image.substr(0, 999)}, "mixed");
            },
            {"whole cubin"});
        ++loaded;
      } catch (const CompileError&) {
        continue;
      }
    }
    CHECK(loaded == 1);
  });
}

TEST_CASE("a file that is not foreign code is refused by name") {
  check_error([] { ForeignCode::read("kernel.txt"); }, {"kernel.txt", ".cubin"});
  check_error([] { ForeignCode::read("no/such/kernel.cu"); }, {"no/such/kernel.cu", "cannot be read"});
}

}  // namespace
}  // namespace sennit
