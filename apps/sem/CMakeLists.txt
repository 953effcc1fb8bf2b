add_subdirectory(text)
add_subdirectory(mesh)
add_subdirectory(case)
add_subdirectory(output)
