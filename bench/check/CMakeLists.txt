add_library(sennit_bench_patterns STATIC patterns.cpp)
target_include_directories(sennit_bench_patterns PUBLIC ..)
target_link_libraries(sennit_bench_patterns PUBLIC Sennit::sennit)

sennit_add_benchmark(check SOURCES speed.cpp LIBRARIES sennit_bench_patterns)

add_executable(run_patterns run_patterns.cpp)
target_link_libraries(run_patterns PRIVATE sennit_bench_patterns)
