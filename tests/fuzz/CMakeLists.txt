sennit_add_test(fuzz
  SOURCES access_kernels.cpp emulated_arm.cpp fuzz.cpp index_kernels.cpp interpreting_device.cpp targets.cpp trials.cpp
  LIBRARIES sennit_core_internals sennit_self_test)
