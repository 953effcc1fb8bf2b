// A kernel beside a peer, through the harness of Sennit's own benchmarks.

#include <numeric>
#include <sennit/benchmark.hpp>
#include <sennit/kernels/reduce.hpp>
#include <sennit/sennit.hpp>

using namespace sennit;

int main(int argc, char** argv) {
  const std::vector<float> ones(1 << 20, 1);
  const auto count = static_cast<float>(ones.size());
  const auto check = [=](float total) {
    if (total != count) throw Error("the sum is wrong");
  };
  const auto ours = [&] {
    const Buffer values(Device::open("cpu"), ones);
    return timed_on_host([=] { check(sum(values.device().stream(), values)); });
  };
  const auto theirs = [&] { return timed_on_host([&] { check(std::reduce(ones.begin(), ones.end())); }); };
  return run_benchmarks(
      argc, argv,
      {{"sum", "cpu", "", count, "value", ours}, {"sum", "cpu", "std::reduce", count, "value", theirs}});
}
