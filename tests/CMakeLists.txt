find_package(doctest REQUIRED)

# Tests spend their time in the library and in generated code; optimising them only lengthens the build.
add_compile_options(-O0)

add_library(sennit_test_support STATIC support/main.cpp support/devices.cpp support/files.cpp support/program.cpp)
target_include_directories(sennit_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(sennit_test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(sennit_test_support PUBLIC doctest::doctest Sennit::sennit)

# Suites run side by side, where the spinning threads of OpenMP loops would starve each other.
set(sennit_test_environment SENNIT_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache OMP_WAIT_POLICY=passive
  SENNIT_VERIFY_IR=1)

# sennit_add_test(NAME SOURCES ... LIBRARIES ...) builds the suite test_NAME and registers it with CTest.
function(sennit_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE sennit_test_support sennit_kokkos_if_any ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${sennit_test_environment}")
endfunction()

add_subdirectory(tables)
add_subdirectory(language)
add_subdirectory(runtime)
add_subdirectory(passes)
add_subdirectory(fuzz)
add_subdirectory(derivatives)
add_subdirectory(check)
add_subdirectory(oclgrind)
add_subdirectory(vulkan)
add_subdirectory(collectives)
add_subdirectory(tiles)
add_subdirectory(interop)
add_subdirectory(sums)
add_subdirectory(package)
add_subdirectory(planes)
add_subdirectory(gallery)
if(SENNIT_KOKKOS AND SENNIT_APPS)
  add_subdirectory(kokkos)
endif()
if(SENNIT_APPS)
  add_subdirectory(hip)
  add_subdirectory(sem)
  add_subdirectory(wave)
endif()
add_subdirectory(command)
add_subdirectory(docs)
