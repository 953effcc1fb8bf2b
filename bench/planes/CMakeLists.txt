sennit_add_benchmark(planes SOURCES planes.cpp workloads.cpp loop_peer.cpp CUDA_SOURCES cub_peers.cu)
# The peer gets the same instructions as generated code.
set_source_files_properties(loop_peer.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native")
