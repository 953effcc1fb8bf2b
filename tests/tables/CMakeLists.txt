if(TARGET sennit_table)
  sennit_add_test(tables SOURCES read_test.cpp LIBRARIES sennit_select)
endif()
