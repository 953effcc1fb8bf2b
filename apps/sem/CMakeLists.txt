add_subdirectory(mesh)
add_subdirectory(case)
