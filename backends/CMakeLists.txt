find_package(dlpack REQUIRED)

add_library(sennit_backends STATIC
  bundle/bundle.cpp
  bundle/bundle_file.cpp
  bundle/posing_device.cpp
  bundle/targets.cpp
  check/check_back_end.cpp
  check/check_device.cpp
  check/check_queue.cpp
  check/environment.cpp
  check/history.cpp
  check/host_code.cpp
  check/profile_table.cpp
  check/profiler.cpp
  check/races.cpp
  check/watcher.cpp
  cpu/compiled_program.cpp
  cpu/compiler.cpp
  cpu/cpu_back_end.cpp
  cpu/cpu_device.cpp
  cpu/host.cpp
  cpu/host_queue.cpp
  cpu/source/amx.cpp
  cpu/source/cpp_printer.cpp
  cpu/source/cpp_source.cpp
  cpu/source/vector_arithmetic.cpp
  cpu/source/vector_masks.cpp
  cpu/source/vector_memory.cpp
  cpu/source/vector_printer.cpp
  cpu/stack.cpp
  cpu/threads.cpp
  gpu/context.cpp
  gpu/gpu_driver.cpp
  gpu/gpu_memory.cpp
  gpu/gpu_printer.cpp
  gpu/gpu_queue.cpp
  hip/hip_back_end.cpp
  hip/hip_device.cpp
  hip/hip_runtime.cpp
  hip/hip_source.cpp
  hip/hiprtc.cpp
  hip/matrix_cores.cpp
  kokkos/kokkos_back_end.cpp
  kokkos/kokkos_source.cpp
  printer/dialect.cpp
  printer/printer.cpp
  printer/thread_printer.cpp
  ptx/ptx.cpp
  ptx/tensor_cores.cpp
  support/block_cache.cpp
  support/compile_error.cpp
  support/probe.cpp
  support/shared_library.cpp
  devices.cpp
  emit.cpp
  registry.cpp)
target_include_directories(sennit_backends PRIVATE .)
target_link_libraries(sennit_backends
  PUBLIC sennit_core
  PRIVATE $<BUILD_INTERFACE:sennit_core_internals> $<BUILD_INTERFACE:dlpack::dlpack> OpenMP::OpenMP_CXX
    Threads::Threads ${CMAKE_DL_LIBS})

# Only headers are needed to build these: the vendors' libraries are loaded at run time.
include(cuda/cuda.cmake)
include(opencl/opencl.cmake)
include(vulkan/vulkan.cmake)
