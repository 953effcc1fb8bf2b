find_package(PROJ REQUIRED CONFIG)

add_library(sennit_sem_mesh STATIC
  external_mesh.cpp gmsh_mesh.cpp import.cpp layered_mesh.cpp layered_model.cpp material_table.cpp mesh.cpp
  mesh_files.cpp projection.cpp tomography.cpp)
target_link_libraries(sennit_sem_mesh PUBLIC sennit_sem_text PRIVATE PROJ::proj)
