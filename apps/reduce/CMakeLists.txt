add_library(sennit_reduce STATIC
  chart.cpp command.cpp grouped_rows.cpp groups.cpp histogram.cpp join.cpp order.cpp parcel.cpp text_index.cpp
  totals/bounds.cpp totals/distinct.cpp totals/report.cpp totals/row_counts.cpp totals/statistics.cpp
  totals/wide_statistics.cpp)
target_link_libraries(sennit_reduce PUBLIC sennit_select)
