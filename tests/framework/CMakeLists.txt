sennit_add_test(language SOURCES kernels.cpp)
