find_package(dlpack REQUIRED)

add_executable(bundled_program bundled_program.cpp)
target_link_libraries(bundled_program PRIVATE Sennit::sennit)

sennit_add_test(interop SOURCES bundles.cpp memory.cpp recording.cpp LIBRARIES dlpack::dlpack sennit_core_internals)
add_dependencies(test_interop bundled_program)

sennit_add_test(block_cache SOURCES block_cache.cpp LIBRARIES sennit_core_internals)
target_include_directories(test_block_cache PRIVATE ${PROJECT_SOURCE_DIR}/backends)

if(SENNIT_CUDA)
  find_package(CUDAToolkit REQUIRED)
  target_sources(test_interop PRIVATE cuda.cpp cuda_memory.cpp)
  target_compile_definitions(test_interop PRIVATE SENNIT_CUDA)
  target_include_directories(test_interop PRIVATE ${PROJECT_SOURCE_DIR}/backends)
  target_include_directories(test_interop SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()

if(SENNIT_OPENCL)
  find_package(OpenCL REQUIRED)
  target_sources(test_interop PRIVATE opencl.cpp)
  target_link_libraries(test_interop PRIVATE OpenCL::OpenCL)
endif()
