find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

add_library(sennit_sem_output STATIC
  checkpoint.cpp comparison.cpp plots.cpp progress.cpp sac.cpp snapshots.cpp trace.cpp vtk.cpp)
target_link_libraries(sennit_sem_output PUBLIC sennit_sem_case PRIVATE PkgConfig::xxhash)
