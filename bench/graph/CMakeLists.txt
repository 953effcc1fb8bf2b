sennit_add_benchmark(graph SOURCES graph.cpp CUDA_PEERS cuda_peers.cu)
