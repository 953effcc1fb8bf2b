find_package(LibLZMA REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(geographiclib REQUIRED IMPORTED_TARGET geographiclib)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# Everything that reads or writes the files of a case; none of it needs a device.
add_library(sennit_sem_case STATIC
  ranks/joint_file.cpp ranks/ranks.cpp
  text/fortran_record.cpp text/parameters.cpp text/text_file.cpp
  mesh/interior.cpp mesh/mesh.cpp mesh/projection.cpp
  mesh_input/external_mesh.cpp mesh_input/gmsh_mesh.cpp mesh_input/import.cpp mesh_input/layered_mesh.cpp
  mesh_input/layered_model.cpp mesh_input/material_table.cpp mesh_input/mesh_files.cpp mesh_input/outer_faces.cpp
  mesh_input/tomography.cpp
  division/bisection.cpp division/division.cpp division/migration.cpp
  case/case.cpp case/geography.cpp case/load_case.cpp case/par_file.cpp case/par_keys.cpp case/plane_wave.cpp
  case/sources.cpp case/stations.cpp
  output/checkpoint.cpp output/comparison.cpp output/plots.cpp output/run_state.cpp output/sac.cpp output/seismic_unix.cpp
  output/snapshots.cpp output/trace.cpp output/vtk.cpp
  process/folder_lock.cpp process/memory.cpp process/progress.cpp process/report.cpp process/stop_signal.cpp)
target_link_libraries(sennit_sem_case PUBLIC sennit_app_common PRIVATE LibLZMA::LibLZMA PkgConfig::geographiclib PkgConfig::xxhash)

add_subdirectory(solver)
add_subdirectory(commands)
