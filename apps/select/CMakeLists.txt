add_library(sennit_select STATIC condition.cpp expression.cpp)
target_link_libraries(sennit_select PUBLIC sennit_table)
