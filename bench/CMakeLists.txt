find_package(benchmark REQUIRED)

include(CheckLanguage)
check_language(CUDA)
if(SENNIT_CUDA AND CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_ARCHITECTURES 90-real CACHE STRING "GPUs that the hand-written peers are built for")
  set(CMAKE_CUDA_STANDARD 17) # CMake before 3.25.2 knows no later one for nvcc
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  set(sennit_cuda_peers ON)
endif()

add_library(sennit_bench_support STATIC support/harness.cpp)
target_include_directories(sennit_bench_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(sennit_bench_support PUBLIC Sennit::sennit benchmark::benchmark fmt::fmt OpenMP::OpenMP_CXX)

# sennit_add_benchmark(NAME SOURCES ... CUDA_SOURCES ... LIBRARIES ...) builds bench_NAME.
# CUDA_SOURCES hold hand-written peers, and are left out where there is no nvcc.
function(sennit_add_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;CUDA_SOURCES;LIBRARIES")
  add_executable(bench_${name} ${arg_SOURCES})
  target_link_libraries(bench_${name} PRIVATE sennit_bench_support ${arg_LIBRARIES})
  if(sennit_cuda_peers AND arg_CUDA_SOURCES)
    target_sources(bench_${name} PRIVATE ${arg_CUDA_SOURCES})
  endif()
endfunction()

add_subdirectory(stream)
add_subdirectory(check)
add_subdirectory(graph)
add_subdirectory(sums)
add_subdirectory(collectives)
add_subdirectory(planes)
add_subdirectory(wave)
