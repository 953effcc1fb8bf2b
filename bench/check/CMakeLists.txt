sennit_add_benchmark(check SOURCES patterns.cpp speed.cpp)

add_executable(run_patterns patterns.cpp run_patterns.cpp)
target_include_directories(run_patterns PRIVATE ..)
target_link_libraries(run_patterns PRIVATE Sennit::sennit)
