# `sennit sem init` writes the example case, so its files are compiled in.
set(example ${PROJECT_SOURCE_DIR}/examples/basin)
file(GLOB_RECURSE example_files CONFIGURE_DEPENDS RELATIVE ${example} ${example}/DATA/*)
foreach(name IN LISTS example_files)
  file(READ ${example}/${name} text)
  string(APPEND entries "{\"${name}\", R\"file(${text})file\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${example}/${name})
endforeach()
file(CONFIGURE OUTPUT example_files.inc CONTENT "@entries@" @ONLY)

# All of the commands but the way to other ranks, which one of the two libraries below supplies.
add_library(sennit_sem_tasks STATIC
  adjoint_run.cpp checkpoint_file.cpp compare.cpp info.cpp init.cpp invert.cpp method.cpp output_claim.cpp
  prepared_case.cpp results.cpp run.cpp
  ../imaging/adjoint_files.cpp ../imaging/filter.cpp ../imaging/kernel_files.cpp ../imaging/misfit.cpp
  ../imaging/noise.cpp ../imaging/noise_distribution.cpp ../imaging/observed.cpp ../imaging/point_files.cpp
  ../imaging/point_model.cpp ../imaging/windows.cpp
  ../inversion/event_folders.cpp ../inversion/event_groups.cpp
  ../inversion/experiment.cpp ../inversion/history.cpp ../inversion/inversion_files.cpp ../inversion/lbfgs.cpp
  ../inversion/model_space.cpp ../inversion/pictures.cpp ../inversion/smoother.cpp ../inversion/stage.cpp
  ../team/gather.cpp ../team/team.cpp)
target_include_directories(sennit_sem_tasks PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sennit_sem_tasks PUBLIC sennit_sem_solver)

add_library(sennit_sem_no_mpi STATIC ../team/no_mpi.cpp)
target_link_libraries(sennit_sem_no_mpi PRIVATE sennit_sem_case)
add_library(sennit_sem_commands INTERFACE)

option(SENNIT_MPI "Let the wave solver run on many ranks, if MPI and METIS are found" ON)
if(SENNIT_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI COMPONENTS CXX)
  find_library(METIS_LIBRARY metis)
  find_path(METIS_INCLUDE_DIR metis.h)
endif()
if(SENNIT_MPI AND MPI_FOUND AND METIS_LIBRARY AND METIS_INCLUDE_DIR)
  add_library(sennit_sem_mpi STATIC ../team/mpi_team.cpp ../team/partition.cpp)
  target_include_directories(sennit_sem_mpi SYSTEM PRIVATE ${METIS_INCLUDE_DIR})
  target_link_libraries(sennit_sem_mpi PRIVATE sennit_sem_case MPI::MPI_CXX ${METIS_LIBRARY} ${CMAKE_DL_LIBS})
  set_target_properties(sennit_sem_mpi PROPERTIES LAUNCHER_OF_RANKS ${MPIEXEC_EXECUTABLE})
  target_link_libraries(sennit_sem_commands INTERFACE sennit_sem_tasks sennit_sem_mpi)
else()
  target_link_libraries(sennit_sem_commands INTERFACE sennit_sem_tasks sennit_sem_no_mpi)
endif()
