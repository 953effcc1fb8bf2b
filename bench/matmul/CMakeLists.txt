sennit_add_benchmark(matmul SOURCES matmul.cpp peers.cpp LIBRARIES ${CMAKE_DL_LIBS})
target_include_directories(bench_matmul PRIVATE ${PROJECT_SOURCE_DIR}/examples)
