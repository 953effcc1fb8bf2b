find_path(SENNIT_VULKAN_HEADERS vulkan/vulkan_core.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
find_path(SENNIT_SPIRV_HEADERS spirv/unified1/spirv.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
set(has_vulkan_headers OFF)
if(SENNIT_VULKAN_HEADERS AND SENNIT_SPIRV_HEADERS)
  set(has_vulkan_headers ON)
endif()
option(SENNIT_VULKAN "Build the Vulkan back end" ${has_vulkan_headers})
message(STATUS "Sennit: Vulkan ${SENNIT_VULKAN}")

target_sources(sennit_backends PRIVATE
  vulkan/spirv/cooperative_matrices.cpp vulkan/spirv/exact_floats.cpp vulkan/spirv/keep_subnormals.cpp
  vulkan/spirv/mark_barriers.cpp vulkan/spirv/module.cpp vulkan/spirv/separate_sizes.cpp
  vulkan/spirv/spell_arithmetic.cpp vulkan/spirv/spirv_source.cpp vulkan/spirv/write_arithmetic.cpp
  vulkan/spirv/write_loops.cpp vulkan/spirv/write_memory.cpp vulkan/spirv/writer.cpp
  vulkan/vulkan_back_end.cpp)
if(NOT SENNIT_VULKAN)
  target_sources(sennit_backends PRIVATE vulkan/absent.cpp)
  return()
endif()
if(NOT has_vulkan_headers)
  message(FATAL_ERROR "SENNIT_VULKAN needs the headers of Vulkan and SPIR-V: Debian's libvulkan-dev and spirv-headers")
endif()

# The assembler's table of names comes from Khronos's headers.
set(enumerants "")
foreach(header spirv.h GLSL.std.450.h)
  file(STRINGS ${SENNIT_SPIRV_HEADERS}/spirv/unified1/${header} lines REGEX "^ +(Spv|GLSLstd450)[A-Za-z0-9_]+ = ")
  string(REGEX MATCHALL "[A-Za-z0-9_]+ = [0-9a-fx]+" lines "${lines}")
  list(TRANSFORM lines REPLACE "^(Spv)?(.+) = (.+)$" "{\"\\2\", \\3},\n")
  string(APPEND enumerants ${lines})
endforeach()
file(CONFIGURE OUTPUT spirv/spirv_enumerants.inc CONTENT "${enumerants}")

target_sources(sennit_backends PRIVATE
  vulkan/adapter.cpp vulkan/spirv/assemble.cpp vulkan/timeline.cpp vulkan/vulkan_api.cpp
  vulkan/vulkan_device.cpp vulkan/vulkan_memory.cpp vulkan/vulkan_program.cpp vulkan/vulkan_queue.cpp)
target_include_directories(sennit_backends SYSTEM PRIVATE ${SENNIT_VULKAN_HEADERS} ${CMAKE_CURRENT_BINARY_DIR}/spirv)
