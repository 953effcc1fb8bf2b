add_library(sennit_app_common STATIC devices.cpp output_file.cpp parallel.cpp printable.cpp signals.cpp svg.cpp)
target_include_directories(sennit_app_common PUBLIC ${PROJECT_SOURCE_DIR}/apps)
target_link_libraries(sennit_app_common PUBLIC fmt::fmt PRIVATE Sennit::sennit OpenMP::OpenMP_CXX)
