find_package(LibLZMA REQUIRED)

add_library(sennit_sem_text STATIC parameters.cpp text_file.cpp)
target_link_libraries(sennit_sem_text PUBLIC sennit_app_common PRIVATE LibLZMA::LibLZMA)
