# The workloads run twice. export_kernels runs them at build time, to write each kernel that they use as a Kokkos
# header; the tests then run them on those headers, compiled against the Kokkos that was found.
add_library(kokkos_workloads STATIC export_device.cpp workloads.cpp)
target_include_directories(kokkos_workloads PUBLIC ${PROJECT_SOURCE_DIR}/tests PRIVATE ${PROJECT_SOURCE_DIR}/backends)
target_link_libraries(kokkos_workloads PUBLIC Sennit::sennit sennit_core_internals PRIVATE sennit_sem_solver)

add_executable(export_kernels export_kernels.cpp)
target_link_libraries(export_kernels PRIVATE kokkos_workloads)
add_custom_command(OUTPUT exported/dispatch.cpp
  COMMAND ${CMAKE_COMMAND} -E make_directory exported
  COMMAND export_kernels exported
  DEPENDS export_kernels)

# With nothing of Sennit's on the include path, as C++17.
add_library(kokkos_exported STATIC ${CMAKE_CURRENT_BINARY_DIR}/exported/dispatch.cpp)
set_target_properties(kokkos_exported PROPERTIES CXX_STANDARD 17 EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(kokkos_exported PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(kokkos_exported PRIVATE ${sennit_kokkos_target})

sennit_add_test(kokkos SOURCES exported.cpp views.cpp LIBRARIES kokkos_workloads kokkos_exported ${sennit_kokkos_target})
