// What a recording saves on small kernels, and what pinned memory saves on copies.

#include "graph/sizes.hpp"
#include "sennit/sennit.hpp"
#include "support/suite.hpp"

namespace sennit::bench {
namespace {

Timed chain(const Device& device, bool is_recorded) {
  const auto step = for_each("step", [](Val<i64> i, Val<float> by, InOut<float> x) { x[i] += by; });
  const Buffer x(device, std::vector<float>(chain_values));
  const auto enqueue = [=](const Stream& stream) {
    for (int i = 0; i < chain_length; ++i) stream.launch(step, chain_values, 1.0f, x);
  };
  const Recording recording(device, enqueue);
  device.stream().replay(recording);
  require(x.read().back() == chain_length);
  return timed_on_host([=] {
    for (int i = 0; i < chain_replays; ++i)
      is_recorded ? device.stream().replay(recording) : enqueue(device.stream());
    device.synchronize();
  });
}

/// Three streams take the pieces in turn, so one can copy each way while another computes.
template <class Host>
Timed pipeline(const Device& device, const std::shared_ptr<Host>& host) {
  const auto roots = for_each("roots", [](Val<i64> i, InOut<float> x) {
    Var<float> value = x[i];
    loop(0, 200, [&](Val<i32>) { value = sqrt(value + 2.0f); });
    x[i] = value;
  });
  std::fill(host->begin(), host->end(), 7.0f);
  const std::vector streams{device.new_stream(), device.new_stream(), device.new_stream()};
  const auto run = [=] {
    for (int piece = 0; piece < pipeline_pieces; ++piece) {
      const Stream& stream = streams[piece % streams.size()];
      const std::span<float> values = std::span(*host).subspan(piece * pipeline_values, pipeline_values);
      const Buffer<float> staged = stream.temporary<float>(pipeline_values);
      stream.copy(values, staged);
      stream.launch(roots, pipeline_values, staged);
      stream.copy(staged, values);
    }
    for (const Stream& stream : streams) stream.synchronize();
  };
  run();
  require(host->end()[-1] == 2);
  return timed_on_host(run);
}

[[maybe_unused]] const bool added = [] {
  for (const char* name : device_names) {
    constexpr double kernels = chain_length * chain_replays;
    add({"replay", name, "", kernels, "kernel", [=] { return chain(open_device(name), true); }});
    add({"replay", name, "plain launches", kernels, "kernel",
         [=] { return chain(open_device(name), false); }});
  }
  static constexpr int count = pipeline_pieces * pipeline_values;
  add({"pinned pipeline", "cuda", "", count, "value", [] {
         const Device device = Device::open("cuda");
         return pipeline(device, std::make_shared<PinnedBuffer<float>>(device, count));
       }});
  add({"pinned pipeline", "cuda", "std::vector", count, "value",
       [] { return pipeline(Device::open("cuda"), std::make_shared<std::vector<float>>(count)); }});
  return true;
}();

}  // namespace
}  // namespace sennit::bench
