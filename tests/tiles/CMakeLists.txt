sennit_add_test(tiles SOURCES matmul_test.cpp tile_test.cpp)
target_include_directories(test_tiles PRIVATE ${PROJECT_SOURCE_DIR}/examples)
