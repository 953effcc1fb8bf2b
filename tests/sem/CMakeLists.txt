sennit_add_test(sem SOURCES case_test.cpp command_test.cpp mesh_test.cpp output_test.cpp LIBRARIES sennit_sem_case)
add_dependencies(test_sem sennit_command)
target_compile_definitions(test_sem PRIVATE
  SENNIT_PROGRAM="$<TARGET_FILE:sennit_command>" SENNIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
