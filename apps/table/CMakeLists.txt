add_library(sennit_table STATIC
  arrow_columns.cpp arrow_writer.cpp carried.cpp column.cpp csv_layout.cpp csv_quotes.cpp csv_records.cpp
  csv_source.cpp csv_types.cpp formats.cpp ipc_source.cpp memory.cpp moment.cpp npy_source.cpp parquet_file.cpp
  parquet_folder.cpp parquet_source.cpp source.cpp table.cpp text.cpp wide_decimal.cpp writer.cpp)
target_link_libraries(sennit_table PUBLIC sennit_app_common OpenMP::OpenMP_CXX PRIVATE ArrowLibraries::ArrowLibraries)
