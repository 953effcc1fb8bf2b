target_sources(sennit_kernels PRIVATE gll.cpp hexahedra.cpp)
