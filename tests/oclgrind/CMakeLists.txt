# Runs other suites again with Oclgrind as their only device. It watches the generated OpenCL, barriers
# included, where `check` watches the kernel as it was written.
find_library(SENNIT_OCLGRIND oclgrind-rt-icd PATH_SUFFIXES oclgrind)
if(NOT SENNIT_OCLGRIND OR NOT SENNIT_OPENCL)
  message(STATUS "Sennit: skipping the tests under Oclgrind, which or whose OpenCL is missing")
  return()
endif()

set(environment
  OCL_ICD_VENDORS=${SENNIT_OCLGRIND} OCLGRIND_DATA_RACES=1 OCLGRIND_UNIFORM_WRITES=1 OCLGRIND_MAX_ERRORS=5
  OCLGRIND_NUM_THREADS=1 OCLGRIND_LOCAL_MEM_SIZE=65536
  SENNIT_TEST_DEVICES=opencl SENNIT_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)

function(sennit_add_oclgrind_test suite)
  add_test(NAME oclgrind_${suite} COMMAND test_${suite} ${ARGN})
  # Each of Oclgrind's reports names its kernel so, and none changes the exit status.
  set_tests_properties(oclgrind_${suite} PROPERTIES
    ENVIRONMENT "${environment};SENNIT_FUZZ_SEEDS=1-3" FAIL_REGULAR_EXPRESSION "\tKernel: ")
endfunction()

sennit_add_oclgrind_test(language --source-file=*kernels.cpp)
sennit_add_oclgrind_test(collectives --source-file=*group_test* --test-case-exclude=*commute*,*earlier?groups*)
sennit_add_oclgrind_test(fuzz)
sennit_add_oclgrind_test(check --source-file=*debug_test* --test-case-exclude=*flood*)

# The silence above means something only if Oclgrind speaks up about a real race.
add_test(NAME oclgrind_sees_races COMMAND test_check --no-skip "--test-case=a race for other tools*")
set_tests_properties(oclgrind_sees_races PROPERTIES
  ENVIRONMENT "${environment}" PASS_REGULAR_EXPRESSION "data race[^\n]*\n\tKernel: ")
