#include "support/suite.hpp"

#include "sennit/error.hpp"

namespace sennit::bench {
namespace {

std::vector<Benchmark>& suite() {
  static std::vector<Benchmark> all;
  return all;
}

}  // namespace

Device open_device(const std::string& name) {
  if (name != "opencl" && name != "pocl") return Device::open(name);
  static const std::vector<DeviceInfo> present = Device::list();
  const auto kind = is_gpu(name) ? Traits::Kind::gpu : Traits::Kind::cpu;
  for (const DeviceInfo& info : present) {
    if (info.available() && info.name.starts_with("opencl") && info.traits.kind == kind)
      return Device::open(info.name);
  }
  throw DeviceUnavailable(is_gpu(name) ? "OpenCL has no GPU here" : "OpenCL has no CPU here; install PoCL");
}

bool add(Benchmark benchmark) {
  if (benchmark.device == "opencl") benchmark.baseline_device = "cuda";
  if (benchmark.device == "cpu") benchmark.baseline_device = "pocl";
  suite().push_back(std::move(benchmark));
  return true;
}

void require(bool is_right) {
  if (!is_right) throw Error("the answer is wrong");
}

}  // namespace sennit::bench

int main(int argc, char** argv) { return sennit::run_benchmarks(argc, argv, sennit::bench::suite()); }
