target_sources(sennit_kernels PRIVATE matmul_plan.cpp)
