# sennit_find_kokkos(RESULT MAY_SEARCH) sets RESULT to the target of the Kokkos that Sennit::kokkos is compiled
# against, or to nothing. The program's own Kokkos::kokkos comes first. Kokkos' package may change the compiler
# of the whole project, so it is searched for only if MAY_SEARCH is true.
macro(sennit_find_kokkos result may_search)
  find_path(SENNIT_TRILINOS_INCLUDE_DIR trilinos/Kokkos_Core.hpp)
  find_library(SENNIT_TRILINOS_KOKKOS trilinos_kokkoscore)
  mark_as_advanced(SENNIT_TRILINOS_INCLUDE_DIR SENNIT_TRILINOS_KOKKOS)

  # Debian's Kokkos is part of Trilinos, and loading its package fails, since that names a missing folder.
  if(${may_search} AND NOT TARGET Kokkos::kokkos AND (Kokkos_ROOT OR Kokkos_DIR OR NOT SENNIT_TRILINOS_KOKKOS))
    find_package(Kokkos QUIET)
  endif()

  set(${result} "")
  if(TARGET Kokkos::kokkos)
    set(${result} Kokkos::kokkos)
  elseif(SENNIT_TRILINOS_INCLUDE_DIR AND SENNIT_TRILINOS_KOKKOS)
    set(${result} Sennit::trilinos_kokkos)
    if(NOT TARGET Sennit::trilinos_kokkos)
      add_library(Sennit::trilinos_kokkos INTERFACE IMPORTED GLOBAL)
      target_include_directories(Sennit::trilinos_kokkos INTERFACE ${SENNIT_TRILINOS_INCLUDE_DIR}/trilinos)
      target_link_libraries(Sennit::trilinos_kokkos INTERFACE ${SENNIT_TRILINOS_KOKKOS})
    endif()
  endif()
endmacro()
