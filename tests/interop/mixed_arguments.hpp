#pragma once

#include "interop/support.hpp"

// What is asked of a foreign kernel "mixed", whose parameters need padding between each two.
namespace sennit::test {

struct Record {
  i8 tag;
  double weight;
  i16 count;
};

template <class Third = i16, class Sixth = Record, class Last = Buffer<double>>
using MixedKernel = ForeignKernel<i8, double, Third, float4, u8, Sixth, float3, Last>;

inline void check_mixed_arguments(const Device& device, const ForeignCode& code,
                                  std::string_view name = "mixed") {
  const Buffer<double> out(device, 10);
  MixedKernel<>(device, code, name)
      .launch(device.stream(), {}, -1, 2.5, -3, {4, 0, 0, 5}, 200, {-7, 8.25, 9}, {0, 0, 10}, out);
  CHECK(out.read() == std::vector<double>{-1, 2.5, -3, 4, 5, 200, -7, 8.25, 9, 10});
}

inline void check_wrong_signatures(const Device& device, const ForeignCode& code,
                                   std::string_view of_struct) {
  struct Shorter {
    double weight;
    i16 count;
  };
  check_error([&] { ForeignKernel<i8>(device, code, "mixed"); }, {"'mixed' has 8 parameters", "lists 1"});
  check_error([&] { MixedKernel<u16>(device, code, "mixed"); }, {"parameter 3 is short", "ushort"});
  check_error([&] { MixedKernel<i16, Shorter>(device, code, "mixed"); }, {of_struct, "16"});
  check_error([&] { MixedKernel<i16, Record, Buffer<float>>(device, code, "mixed"); },
              {"parameter 8 is double*", "Buffer of float"});
  check_error([&] { MixedKernel<i16, Record, double>(device, code, "mixed"); }, {"parameter 8 is double*"});
}

}  // namespace sennit::test
