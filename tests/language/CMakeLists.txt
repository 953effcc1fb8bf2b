sennit_add_test(language SOURCES atomics.cpp complex.cpp habits.cpp kernels.cpp math.cpp tracing.cpp types.cpp)
sennit_add_test(constructs SOURCES calls.cpp exits.cpp locals.cpp parameters.cpp random.cpp shapes.cpp walks.cpp
  LIBRARIES sennit_core_internals)
add_test(NAME refused COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/refused.sh
  ${CMAKE_CXX_COMPILER} ${PROJECT_SOURCE_DIR}/core/include ${CMAKE_CURRENT_SOURCE_DIR}/refused.cpp)
sennit_add_test(functions SOURCES functions.cpp)
