sennit_add_test(planes SOURCES naive.cpp column_test.cpp query_test.cpp)
