add_library(sennit_sem_case STATIC
  case.cpp geography.cpp load_case.cpp par_file.cpp par_keys.cpp sources.cpp stations.cpp)
target_link_libraries(sennit_sem_case PUBLIC sennit_sem_mesh)
