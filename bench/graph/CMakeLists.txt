sennit_add_benchmark(graph SOURCES graph.cpp CUDA_SOURCES cuda_peers.cu)
