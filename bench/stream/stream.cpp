// Memory bandwidth, and the cost of a launch.

#include "sennit/kernels/stream.hpp"

#include "sennit/sennit.hpp"
#include "stream/sizes.hpp"
#include "support/device_timer.hpp"

namespace sennit::bench {
namespace {

template <class T>
Timed triad(const Device& device, i64 count) {
  const Buffer<T> a(device, count);
  const Buffer<T> b(device, stream_values<T>(count));
  const Buffer<T> c(device, count);
  device.stream().copy(b, c);
  const auto kernel = triad_kernel<T>();
  device.launch(kernel, count, T{3}, b, c, a);
  if (a.slice(count - 1, 1).read()[0] != 4 * b.slice(count - 1, 1).read()[0])
    throw Error("the triad is wrong");
  return [=] { return time_on(device, [&] { device.launch(kernel, count, T{3}, b, c, a); }); };
}

Timed launch(const Device& device) {
  const Buffer a(device, std::vector{1.0f});
  const Buffer b(device, std::vector{1.0f});
  const auto kernel = triad_kernel<float>();
  return [=] {
    return time_on_host([&] {
      for (int i = 0; i < launches; ++i) device.launch(kernel, 1, 3.0f, b, b, a);
      device.synchronize();
    });
  };
}

template <class T>
void add_triad(const std::string& name) {
  const auto count = static_cast<i64>(name == "cuda" || name == "opencl" ? gpu_values : cpu_values);
  add({.work = work_name<T>("triad"),
       .device = name,
       .amount = 3.0 * sizeof(T) * count,
       .unit = "B",
       .prepare = [=] { return triad<T>(Device::open(name), count); }});
}

[[maybe_unused]] const bool added = [] {
  for (const char* name : device_names) {
    add_triad<float>(name);
    add_triad<double>(name);
    add({.work = "launch", .device = name, .amount = launches, .unit = "launch", .prepare = [=] {
           return launch(Device::open(name));
         }});
  }
  return true;
}();

}  // namespace
}  // namespace sennit::bench
