# Compiler settings shared by every target of this project.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  # The hot loops are generated at run time, so -O3 here would only lengthen the build.
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  # With CMAKE_UNITY_BUILD, as scripts/build sets it, each target is one unit. That takes a third of the time to
  # compile and to lint, and asks only that names private to a file be unique within its target.
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Designated initialisers leave fields at their defaults on purpose. Without contraction, host arithmetic
# gives the bits that kernels give.
set(sennit_flags -Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC's plain -Wshadow flags constructor arguments, and GCC 12 misreports std::string's operator+.
  list(TRANSFORM sennit_flags REPLACE "-Wshadow" "-Wshadow=local")
  list(APPEND sennit_flags -Wno-restrict)
  if(CMAKE_UNITY_BUILD)
    list(APPEND sennit_flags -Wno-subobject-linkage) # it takes an included source for a header
  endif()
else()
  list(APPEND sennit_flags -Wno-overloaded-shift-op-parentheses) # it takes a shift of Vals for stream output
  if(CMAKE_UNITY_BUILD)
    list(REMOVE_ITEM sennit_flags -Wshadow) # one file's names would seem to hide another's
  endif()
endif()
if(SENNIT_WERROR)
  list(APPEND sennit_flags -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${sennit_flags}>")
