# sennit_add_harness(SOURCE) makes Sennit::benchmark, if there is a Google Benchmark. SOURCE is compiled in its
# user's build, so that Sennit is built and installed without one.
macro(sennit_add_harness source)
  if(NOT TARGET benchmark::benchmark)
    find_package(benchmark 1.6.1 QUIET)
  endif()
  if(TARGET benchmark::benchmark AND NOT TARGET Sennit::benchmark)
    add_library(Sennit::benchmark INTERFACE IMPORTED GLOBAL)
    target_sources(Sennit::benchmark INTERFACE ${source})
    target_link_libraries(Sennit::benchmark INTERFACE Sennit::sennit benchmark::benchmark fmt::fmt)
  endif()
endmacro()
