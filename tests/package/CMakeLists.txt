# Both tests build examples/ as a project of its own, outside the source and build trees.

if(SENNIT_APPS AND SENNIT_INSTALL)
  add_test(NAME installed_package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed.sh ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  set_tests_properties(installed_package PROPERTIES LABELS package COST 60
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};OMP_WAIT_POLICY=passive;HAS_ARROW=$<BOOL:${ArrowLibraries_ARROW}>")
endif()

# One build from scratch serves three ends: FetchContent, the smallest preset, and Clang.
file(READ ${PROJECT_SOURCE_DIR}/CMakePresets.json presets)
string(JSON smallest GET "${presets}" configurePresets 0 cacheVariables)
string(REGEX MATCHALL "\"[A-Z_]+\" *: *\"[A-Z]+\"" settings "${smallest}")
list(TRANSFORM settings REPLACE "\"([A-Z_]+)\" *: *\"([A-Z]+)\"" "-D\\1=\\2")
add_test(NAME fetched_with_clang COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fetched.sh ${PROJECT_SOURCE_DIR} ${settings})
set_tests_properties(fetched_with_clang PROPERTIES LABELS package COST 200 SKIP_RETURN_CODE 77
  ENVIRONMENT OMP_WAIT_POLICY=passive)
