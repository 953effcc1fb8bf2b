find_program(SENNIT_SPIRV_VAL spirv-val)
if(NOT SENNIT_VULKAN OR NOT SENNIT_SPIRV_VAL)
  message(STATUS "Sennit: skipping the tests of SPIR-V, as Vulkan or spirv-val is missing")
  return()
endif()

sennit_add_test(vulkan SOURCES device_test.cpp exact_floats_test.cpp spirv_test.cpp
  LIBRARIES sennit_core_internals sennit_self_test)
target_compile_definitions(test_vulkan PRIVATE SPIRV_VAL="${SENNIT_SPIRV_VAL}")

# The validation layer's reports do not change the exit status.
set(environment ${sennit_test_environment} VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation)
set_tests_properties(vulkan PROPERTIES ENVIRONMENT "${environment}" FAIL_REGULAR_EXPRESSION "Validation Error")

# Suites leave out a driver that runs on the CPU, since it is slow to compile. These run again on Vulkan alone.
function(sennit_add_vulkan_test suite)
  add_test(NAME vulkan_${suite} COMMAND test_${suite} ${ARGN})
  set_tests_properties(vulkan_${suite} PROPERTIES
    ENVIRONMENT "${environment};SENNIT_TEST_DEVICES=vulkan;SENNIT_FUZZ_SEEDS=1-40"
    FAIL_REGULAR_EXPRESSION "Validation Error" SKIP_REGULAR_EXPRESSION "device 'vulkan' cannot be opened")
endfunction()

sennit_add_vulkan_test(language "--test-case-exclude=elementary functions of complex*")
sennit_add_vulkan_test(collectives "--test-case-exclude=sorts are stable*,2^31*")
foreach(suite constructs runtime functions fuzz gallery sums planes)
  sennit_add_vulkan_test(${suite})
endforeach()
if(SENNIT_APPS)
  sennit_add_vulkan_test(tables)
  sennit_add_vulkan_test(wave)
endif()
