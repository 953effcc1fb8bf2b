sennit_add_test(fuzz
  SOURCES accesses.cpp collectives.cpp expressions.cpp fuzz.cpp generator.cpp records.cpp targets.cpp
  LIBRARIES sennit_core_internals)
target_include_directories(test_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/backends)
