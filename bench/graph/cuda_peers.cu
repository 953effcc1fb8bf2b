#include "graph/sizes.hpp"
#include "support/cuda_peer.cuh"

namespace sennit::bench {
namespace {

/// Four values a thread, as ours takes, so that the grids are the same.
__global__ void step_kernel(int count, float by, float4* x) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float4 old = x[i];
  x[i] = {old.x + by, old.y + by, old.z + by, old.w + by};
}

/// The same chain as ours, built node by node.
Timed hand_built_graph() {
  const Buffer x(Device::open("cuda"), std::vector<float>(chain_values));
  int count = chain_values / 4;
  float by = 1;
  float* data = native_pointer(x);
  void* arguments[] = {&count, &by, &data};
  const cudaKernelNodeParams launch{
      reinterpret_cast<void*>(step_kernel), chain_values / 1024, 256, 0, arguments, nullptr};

  cudaGraph_t graph = nullptr;
  check(cudaGraphCreate(&graph, 0));
  cudaGraphNode_t last = nullptr;
  for (int i = 0; i < chain_length; ++i) {
    const cudaGraphNode_t before = last;
    check(cudaGraphAddKernelNode(&last, graph, &before, i == 0 ? 0 : 1, &launch));
  }
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph));
  check(cudaGraphDestroy(graph));
  const cudaStream_t stream = cuda_stream(x.device().stream());
  check(cudaGraphLaunch(executable, stream));
  require(x.read().back() == chain_length);
  return timed_on_host([x, executable, stream] {
    for (int i = 0; i < chain_replays; ++i) check(cudaGraphLaunch(executable, stream));
    check(cudaStreamSynchronize(stream));
  });
}

[[maybe_unused]] const bool added =
    add({"replay", "cuda", "CUDA graph", chain_length* chain_replays, "kernel", hand_built_graph});

}  // namespace
}  // namespace sennit::bench
