add_library(sennit_table STATIC
  chain.cpp column.cpp formats.cpp memory.cpp moment.cpp npy_source.cpp sort_texts.cpp source.cpp table.cpp text.cpp
  wide_decimal.cpp writer.cpp
  arrow/carried.cpp arrow/columns.cpp arrow/compression.cpp arrow/ipc_source.cpp arrow/parquet_file.cpp
  arrow/parquet_folder.cpp arrow/parquet_source.cpp arrow/parquet_statistics.cpp arrow/writer.cpp
  csv/layout.cpp csv/quotes.cpp csv/records.cpp csv/source.cpp csv/types.cpp)
target_link_libraries(sennit_table PUBLIC sennit_app_common OpenMP::OpenMP_CXX PRIVATE ArrowLibraries::ArrowLibraries)
