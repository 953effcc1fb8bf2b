# `sennit sem init` writes the example case, so its files are compiled in.
set(example ${PROJECT_SOURCE_DIR}/examples/basin)
file(GLOB_RECURSE example_files CONFIGURE_DEPENDS RELATIVE ${example} ${example}/DATA/*)
foreach(name IN LISTS example_files)
  file(READ ${example}/${name} text)
  string(APPEND entries "{\"${name}\", R\"file(${text})file\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${example}/${name})
endforeach()
file(CONFIGURE OUTPUT example_files.inc CONTENT "@entries@" @ONLY)

add_library(sennit_sem_commands STATIC
  compare.cpp info.cpp init.cpp prepared_case.cpp report.cpp results.cpp run.cpp stop_signal.cpp)
target_include_directories(sennit_sem_commands PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sennit_sem_commands PUBLIC sennit_app_common PRIVATE sennit_sem_solver)
