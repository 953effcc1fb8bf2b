if(TARGET sennit_table)
  sennit_add_test(tables SOURCES read_test.cpp reduce_test.cpp select_test.cpp LIBRARIES sennit_reduce)
  target_compile_definitions(test_tables PRIVATE SENNIT_COMMAND="$<TARGET_FILE:sennit_command>"
    SENNIT_STORED_TABLE="${CMAKE_CURRENT_SOURCE_DIR}/version1.sennit")
  add_dependencies(test_tables sennit_command)
endif()
