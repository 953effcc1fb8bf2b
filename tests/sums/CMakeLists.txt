# GMP's rationals are the exact arithmetic that sums are checked against.
find_package(PkgConfig REQUIRED)
pkg_check_modules(gmp REQUIRED IMPORTED_TARGET gmpxx)
sennit_add_test(sums SOURCES exact_test.cpp keyed_test.cpp LIBRARIES PkgConfig::gmp)
