set(host_peers openmp_peers.cpp)
if(SENNIT_KOKKOS)
  list(APPEND host_peers kokkos_peers.cpp)
endif()
sennit_add_benchmark(kernels SOURCES ours.cpp problems.cpp HOST_PEERS ${host_peers} CUDA_PEERS cuda_peers.cu
  LIBRARIES $<$<BOOL:${SENNIT_KOKKOS}>:${sennit_kokkos_target}>)

find_package(OpenCL QUIET)
if(SENNIT_OPENCL AND OpenCL_FOUND)
  target_sources(bench_kernels PRIVATE opencl_peers.cpp)
  target_link_libraries(bench_kernels PRIVATE OpenCL::OpenCL)
endif()
