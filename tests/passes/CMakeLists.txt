sennit_add_test(passes SOURCES groups.cpp indices.cpp ir.cpp language.cpp loops.cpp step.cpp vectors.cpp
  LIBRARIES sennit_core_internals)
