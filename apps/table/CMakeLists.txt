add_library(sennit_table STATIC
  arrow_columns.cpp arrow_sources.cpp arrow_writer.cpp column.cpp csv_layout.cpp csv_records.cpp csv_source.cpp
  csv_types.cpp folder_source.cpp memory.cpp moment.cpp npy_source.cpp source.cpp table.cpp text.cpp writer.cpp)
target_link_libraries(sennit_table PUBLIC sennit_app_common OpenMP::OpenMP_CXX PRIVATE ArrowLibraries::ArrowLibraries)
