target_sources(sennit_kernels PRIVATE
  by_key.cpp deposit.cpp exact_kernels.cpp exact_sum.cpp histogram.cpp key_index.cpp limbs.cpp long_totals.cpp
  rounding.cpp rows.cpp staging.cpp tuning.cpp)
