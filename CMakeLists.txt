cmake_minimum_required(VERSION 3.22)
project(Sennit VERSION 0.1.0 DESCRIPTION "Kernels written once for CUDA, OpenCL and the CPU" LANGUAGES CXX)

option(SENNIT_APPS "Build the sennit command" ${PROJECT_IS_TOP_LEVEL})
option(SENNIT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SENNIT_INSTALL "Add the rules for installing and packaging" ${PROJECT_IS_TOP_LEVEL})
option(SENNIT_BENCHMARKS "Build the benchmarks" OFF)
option(SENNIT_WERROR "Treat warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Settings)

find_package(fmt REQUIRED)
find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(core)
add_subdirectory(backends)
add_subdirectory(kernels)

# Users may link them into shared libraries, such as Python modules.
set_target_properties(sennit_core sennit_backends sennit_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(sennit INTERFACE)
add_library(Sennit::sennit ALIAS sennit)
target_link_libraries(sennit INTERFACE sennit_kernels sennit_backends sennit_core)
include(KokkosDevice)
include(SennitBenchmark)
sennit_add_harness(${PROJECT_SOURCE_DIR}/core/src/benchmark/benchmark.cpp)
if(SENNIT_TESTS OR SENNIT_BENCHMARKS)
  # The project's own programs share one compilation of it.
  find_package(benchmark REQUIRED)
  add_library(sennit_harness STATIC)
  target_link_libraries(sennit_harness PUBLIC Sennit::sennit PRIVATE Sennit::benchmark)
endif()

if(SENNIT_APPS)
  add_subdirectory(apps)
endif()
if(SENNIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SENNIT_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(SENNIT_INSTALL)
  include(Install)
endif()
