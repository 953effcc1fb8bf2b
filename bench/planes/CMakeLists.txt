sennit_add_benchmark(planes SOURCES planes.cpp columns.cpp HOST_PEERS openmp_peer.cpp CUDA_PEERS cub_peers.cu)
