sennit_add_benchmark(stream SOURCES stream.cpp openmp_peers.cpp CUDA_SOURCES cuda_peers.cu)
