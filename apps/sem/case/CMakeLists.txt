add_library(sennit_sem_case STATIC case.cpp)
target_link_libraries(sennit_sem_case PUBLIC sennit_sem_mesh)
