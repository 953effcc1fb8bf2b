add_subdirectory(common)
add_subdirectory(sem)

find_package(ArrowLibraries 24)
if(ArrowLibraries_FOUND)
  add_subdirectory(table)
  add_subdirectory(select)
endif()
add_subdirectory(cli)
