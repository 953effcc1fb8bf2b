target_sources(sennit_kernels PRIVATE chain.cpp radix.cpp)
