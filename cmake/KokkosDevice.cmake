# Kokkos has no stable ABI, so no library of ours links it: Sennit::kokkos compiles one file in its user's build.
include(SennitKokkos)
sennit_find_kokkos(sennit_kokkos_target "PROJECT_IS_TOP_LEVEL;OR;SENNIT_KOKKOS")
string(COMPARE NOTEQUAL "${sennit_kokkos_target}" "" has_kokkos)
option(SENNIT_KOKKOS "Provide Sennit::kokkos, and give the command and the tests the kokkos device" ${has_kokkos})
message(STATUS "Sennit: Kokkos ${SENNIT_KOKKOS}")

# What the project's own programs link: that file, compiled once for all of them, or nothing.
add_library(sennit_kokkos_if_any INTERFACE)
if(NOT SENNIT_KOKKOS)
  return()
elseif(NOT has_kokkos)
  message(FATAL_ERROR "SENNIT_KOKKOS is on, and there is no Kokkos: set Kokkos_ROOT, or install libtrilinos-kokkos-dev")
endif()

add_library(sennit_kokkos INTERFACE)
add_library(Sennit::kokkos ALIAS sennit_kokkos)
target_sources(sennit_kokkos INTERFACE ${PROJECT_SOURCE_DIR}/backends/kokkos/kokkos_threads.cpp)
target_link_libraries(sennit_kokkos INTERFACE sennit ${sennit_kokkos_target})

add_library(sennit_kokkos_threads OBJECT EXCLUDE_FROM_ALL)
target_link_libraries(sennit_kokkos_threads PRIVATE sennit_kokkos)
target_link_libraries(sennit_kokkos_if_any INTERFACE $<TARGET_OBJECTS:sennit_kokkos_threads> $<LINK_ONLY:${sennit_kokkos_target}>)
add_dependencies(sennit_kokkos_if_any sennit_kokkos_threads)
