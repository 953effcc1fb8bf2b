sennit_add_test(fuzz SOURCES accesses.cpp collectives.cpp expressions.cpp fuzz.cpp generator.cpp LIBRARIES sennit_core_internals)
