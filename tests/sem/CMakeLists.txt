sennit_add_test(sem_files SOURCES case_test.cpp mesh_test.cpp output_test.cpp LIBRARIES sennit_sem_output)
target_compile_definitions(test_sem_files PRIVATE SENNIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
