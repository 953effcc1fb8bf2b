target_sources(sennit_kernels PRIVATE catalog.cpp gather.cpp keys.cpp layout.cpp mapping.cpp pack.cpp pack_kernels.cpp plan.cpp query.cpp
  query_kernels.cpp row_numbers.cpp storage.cpp text_dictionary.cpp verdicts.cpp)
