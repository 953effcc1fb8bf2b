sennit_add_test(tiles SOURCES matmul_test.cpp random_test.cpp targets_test.cpp tile_test.cpp LIBRARIES sennit_core_internals)
target_include_directories(test_tiles PRIVATE ${PROJECT_SOURCE_DIR}/examples ${PROJECT_SOURCE_DIR}/backends)
