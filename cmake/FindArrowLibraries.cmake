# Finds Apache Arrow, with its Parquet and Dataset libraries, and defines the target ArrowLibraries::ArrowLibraries.
#
# Looks under ArrowLibraries_ROOT (an install prefix, or the folder of the pyarrow package), then in .deps/,
# which scripts/setup-arrow fills, then on the system. The wheel has no CMake package and no unversioned
# library names, hence this module.

set(arrow_places ${PROJECT_SOURCE_DIR}/.deps/pyarrow ${PROJECT_SOURCE_DIR}/.deps/conda)
find_path(ArrowLibraries_INCLUDE_DIR arrow/util/config.h HINTS ${arrow_places} PATH_SUFFIXES include)

if(ArrowLibraries_INCLUDE_DIR)
  file(READ ${ArrowLibraries_INCLUDE_DIR}/arrow/util/config.h arrow_config)
  string(REGEX MATCH "ARROW_VERSION_STRING \"([0-9.]+)" _ "${arrow_config}")
  set(ArrowLibraries_VERSION ${CMAKE_MATCH_1})
  string(REGEX MATCH "ARROW_SO_VERSION \"([0-9]+)" _ "${arrow_config}")
  set(arrow_abi ${CMAKE_MATCH_1})

  cmake_path(GET ArrowLibraries_INCLUDE_DIR PARENT_PATH arrow_prefix)
  find_library(ArrowLibraries_ARROW libarrow.so.${arrow_abi} HINTS ${arrow_prefix} PATH_SUFFIXES lib)
  find_library(ArrowLibraries_PARQUET libparquet.so.${arrow_abi} HINTS ${arrow_prefix} PATH_SUFFIXES lib)
  find_library(ArrowLibraries_DATASET libarrow_dataset.so.${arrow_abi} HINTS ${arrow_prefix} PATH_SUFFIXES lib)
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(ArrowLibraries
  REQUIRED_VARS ArrowLibraries_ARROW ArrowLibraries_PARQUET ArrowLibraries_DATASET ArrowLibraries_INCLUDE_DIR
  VERSION_VAR ArrowLibraries_VERSION)

if(ArrowLibraries_FOUND AND NOT TARGET ArrowLibraries::ArrowLibraries)
  cmake_path(GET ArrowLibraries_ARROW PARENT_PATH arrow_library_folder)
  add_library(ArrowLibraries::ArrowLibraries INTERFACE IMPORTED)
  target_include_directories(ArrowLibraries::ArrowLibraries INTERFACE ${ArrowLibraries_INCLUDE_DIR})
  target_link_libraries(ArrowLibraries::ArrowLibraries INTERFACE
    ${ArrowLibraries_DATASET} ${ArrowLibraries_PARQUET} ${ArrowLibraries_ARROW})
  # conda-forge's build needs its own, newer libstdc++, which lies beside it.
  target_link_directories(ArrowLibraries::ArrowLibraries INTERFACE ${arrow_library_folder})
endif()
