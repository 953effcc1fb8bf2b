sennit_add_benchmark(sums SOURCES sums.cpp data.cpp openmp_peers.cpp CUDA_SOURCES cuda_peers.cu)
# The peer must have the vectors that generated code has.
set_source_files_properties(openmp_peers.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native")
