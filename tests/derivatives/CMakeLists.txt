sennit_add_test(derivatives
  SOURCES arguments.cpp force.cpp groups.cpp items.cpp library.cpp random.cpp random_tapes.cpp rules.cpp sums.cpp
    tape.cpp tiles.cpp
  LIBRARIES sennit_waves)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_test(NAME derivatives_bundled COMMAND sh -ec [[
    rm -f $SENNIT_BUNDLE
    SENNIT_POSE=x86-64 "$0" -tc='*bundled*'
    SENNIT_CXX=absent "$0" -tc='*bundled*']] $<TARGET_FILE:test_derivatives>)
  set_tests_properties(derivatives_bundled PROPERTIES
    ENVIRONMENT "${sennit_test_environment};SENNIT_BUNDLE=adjoints.bundle")
endif()
