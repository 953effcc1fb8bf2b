# The wave solver's kernels. They are not part of the installed library, and are built only for the command.
add_library(sennit_waves STATIC EXCLUDE_FROM_ALL catalog.cpp tuning.cpp
  forces/flux.cpp forces/force.cpp measures/energy.cpp measures/image.cpp)
target_include_directories(sennit_waves PUBLIC ${PROJECT_SOURCE_DIR}/kernels)
target_link_libraries(sennit_waves PUBLIC sennit_kernels PRIVATE fmt::fmt)
# This code only traces kernels; optimising its many templates would only lengthen the build.
target_compile_options(sennit_waves PRIVATE -O0)
