add_executable(cache_probe cache_probe.cpp)
target_link_libraries(cache_probe PRIVATE Sennit::sennit sennit_kokkos_if_any)

sennit_add_test(language SOURCES atomics.cpp kernels.cpp math.cpp tracing.cpp types.cpp)
sennit_add_test(runtime SOURCES generated.cpp runtime.cpp tuning.cpp)
sennit_add_test(cache SOURCES cache.cpp)
target_compile_definitions(test_cache PRIVATE CACHE_PROBE="$<TARGET_FILE:cache_probe>")
add_dependencies(test_cache cache_probe)
