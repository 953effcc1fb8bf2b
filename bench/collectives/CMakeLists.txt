sennit_add_benchmark(collectives SOURCES collectives.cpp openmp_peers.cpp CUDA_SOURCES cub_peers.cu)
# The peers are compiled for this machine, as our kernels are.
set_source_files_properties(openmp_peers.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native")
