# With no AMD GPU at hand, the back end is tested against a stand-in for ROCm, which runs its source on the CPU.
set(stand_in ${CMAKE_CURRENT_BINARY_DIR}/rocm)
add_library(hip_stand_in_runtime SHARED stand_in/module.cpp stand_in/runtime.cpp)
add_library(hip_stand_in_compiler SHARED stand_in/compiler.cpp)
foreach(part IN ITEMS "runtime;amdhip64" "compiler;hiprtc")
  list(POP_FRONT part target)
  set_target_properties(hip_stand_in_${target} PROPERTIES
    OUTPUT_NAME ${part} SOVERSION 7 LIBRARY_OUTPUT_DIRECTORY ${stand_in}/lib)
  target_include_directories(hip_stand_in_${target} PRIVATE .. ${PROJECT_SOURCE_DIR}/core/include)
endforeach()
target_compile_definitions(hip_stand_in_compiler PRIVATE
  HOST_COMPILER="${CMAKE_CXX_COMPILER}" DEVICE_CODE="${CMAKE_CURRENT_SOURCE_DIR}/stand_in/device_code.hpp")

sennit_add_test(hip SOURCES compile_test.cpp device_test.cpp LIBRARIES sennit_core_internals sennit_self_test sennit_waves)
add_dependencies(test_hip hip_stand_in_runtime hip_stand_in_compiler sennit_command)
target_compile_definitions(test_hip PRIVATE
  STAND_IN="${stand_in}" SENNIT_COMMAND="$<TARGET_FILE:sennit_command>")

# That run has the machine's own ROCm, if there is one. These have the stand-in.
function(sennit_add_hip_test suite)
  add_test(NAME hip_stand_in_${suite} COMMAND test_${suite} ${ARGN})
  set_tests_properties(hip_stand_in_${suite} PROPERTIES
    ENVIRONMENT "${sennit_test_environment};ROCM_PATH=${stand_in};SENNIT_TEST_DEVICES=hip:1")
endfunction()

sennit_add_hip_test(hip --test-suite-exclude=hiprtc,command)
sennit_add_hip_test(tiles "--test-case=products of tiles*,tiles are mapped*")
sennit_add_hip_test(interop "--test-case-exclude=*bundle*")
