# A project of its own: a Python module on an installed Sennit. scripts/test-pytorch builds and tests it.
cmake_minimum_required(VERSION 3.22)
project(SennitPyTorch LANGUAGES CXX)

find_package(Sennit 0.1 REQUIRED)
find_package(Python 3.9 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(diffusion_kernels diffusion_kernels.cpp)
target_link_libraries(diffusion_kernels PRIVATE Sennit::sennit)
