sennit_add_test(check SOURCES
  debug_test.cpp device_test.cpp environment_test.cpp host_code_test.cpp planted.cpp planted_memory.cpp planted_races.cpp profile_test.cpp)
target_compile_definitions(test_check PRIVATE SENNIT_CHECK_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")
