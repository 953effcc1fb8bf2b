#include "matmul/peers.hpp"

#include <dlfcn.h>

#include <map>

#include "sennit/error.hpp"
#include "sennit/native.hpp"

namespace sennit::bench {
namespace {

/// Calls a function of the first of these libraries that is present.
template <class Result, class... Arguments>
Result call(std::initializer_list<const char*> libraries, const char* name, Arguments... arguments) {
  static std::map<const char*, void*> found;
  void*& function = found[name];
  for (const char* file : libraries) {
    void* const library = function == nullptr ? dlopen(file, RTLD_NOW) : nullptr;
    if (library != nullptr) function = dlsym(library, name);
  }
  if (function == nullptr) throw DeviceUnavailable(std::string(*libraries.begin()) + " is not installed");
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

template <class... Arguments>
void call_cublas(const char* name, Arguments... arguments) {
  if (const int status = call<int>({"libcublas.so.13", "libcublas.so.12"}, name, arguments...); status != 0)
    throw Error(std::string(name) + " returned " + std::to_string(status));
}

template <class T>
void call_gemm(const char* name, const PeerProduct& product) {
  constexpr int row_major = 101, as_it_is = 111;
  const int m = static_cast<int>(product.rows), n = static_cast<int>(product.columns),
            k = static_cast<int>(product.depth);
  call<void>({"libopenblas.so.0"}, name, row_major, as_it_is, as_it_is, m, n, k, T{1}, product.a, k,
             product.b, n, T{0}, product.c, n);
}

}  // namespace

void multiply_by_cublas(const Device& device, const PeerProduct& product) {
  // The cudaDataType of the factors and of the result, and the cublasComputeType_t.
  static const std::map<std::string_view, std::array<int, 3>> types{
      {"half", {2, 2, 68}}, {"bfloat16", {14, 14, 68}}, {"i8", {3, 10, 72}},
      {"tf32", {0, 0, 77}}, {"float", {0, 0, 68}},      {"double", {1, 1, 70}}};
  static void* const handle = [&] {
    void* made = nullptr;
    call_cublas("cublasCreate_v2", &made);
    call_cublas("cublasSetStream_v2", made, cuda_stream(device.stream()));
    return made;
  }();
  static constexpr double one_double = 1, zero = 0;
  static constexpr float one_float = 1;
  static constexpr i32 one_integer = 1;
  const void* one = &one_float;
  if (product.factor == "double") one = &one_double;
  if (product.factor == "i8") one = &one_integer;
  const auto [given, made, computed] = types.at(product.factor);
  const int m = static_cast<int>(product.rows), n = static_cast<int>(product.columns),
            k = static_cast<int>(product.depth);
  // In Fortran's order, this is c' = b' a'.
  call_cublas("cublasGemmEx", handle, 0, 0, n, m, k, one, product.b, given, n, product.a, given, k, &zero,
              product.c, made, n, computed, -1);
}

void multiply_by_openblas(const Device& device, const PeerProduct& product) {
  call<void>({"libopenblas.so.0"}, "openblas_set_num_threads", device.traits().compute_units);
  product.factor == "double" ? call_gemm<double>("cblas_dgemm", product)
                             : call_gemm<float>("cblas_sgemm", product);
}

}  // namespace sennit::bench
