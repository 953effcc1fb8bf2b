add_library(sennit_table STATIC
  column.cpp memory.cpp sort_texts.cpp table.cpp writer.cpp
  arrow/carried.cpp arrow/columns.cpp arrow/compression.cpp arrow/ipc_source.cpp arrow/parquet_file.cpp
  arrow/parquet_folder.cpp arrow/parquet_source.cpp arrow/parquet_statistics.cpp arrow/writer.cpp
  cells/moment.cpp cells/text.cpp cells/wide_decimal.cpp
  csv/layout.cpp csv/quotes.cpp csv/records.cpp csv/source.cpp csv/types.cpp
  sources/chain.cpp sources/formats.cpp sources/npy_source.cpp sources/source.cpp)
target_link_libraries(sennit_table PUBLIC sennit_app_common OpenMP::OpenMP_CXX PRIVATE ArrowLibraries::ArrowLibraries)
