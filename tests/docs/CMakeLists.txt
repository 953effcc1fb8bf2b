# Every ```cpp block in the README and the manual is a whole program. They are built as one, each with its main
# renamed and its own names in a namespace, and run one by one.

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})

set(includes "#include <string_view>\n")
set(programs "int run(int (*start)(), char**) { return start(); }
int run(int (*start)(int, char**), char** argv) { return start(1, argv); }\n")
set(dispatch "")
set(names "")
foreach(page IN LISTS pages)
  file(READ ${page} rest)
  cmake_path(GET page STEM stem)
  set(number 0)
  string(FIND "${rest}" "```cpp\n" start)
  while(start GREATER -1)
    math(EXPR number "${number} + 1")
    math(EXPR start "${start} + 7")
    string(SUBSTRING "${rest}" ${start} -1 rest)
    string(FIND "${rest}" "```" length)
    string(SUBSTRING "${rest}" 0 ${length} program)
    string(MAKE_C_IDENTIFIER "${stem}_${number}" name)

    string(REGEX MATCHALL "#include <[^\n]*\n" wanted "${program}")
    string(APPEND includes ${wanted})
    string(REGEX REPLACE "#include <[^\n]*\n" "" program "${program}")
    # Only a real main may leave its return out.
    string(REGEX REPLACE "}\n*$" "  return 0;\n}\n" program "${program}")
    string(APPEND programs "namespace ${name} {\n${program}}\n")
    string(APPEND dispatch "  if (std::string_view(argv[1]) == \"${name}\") return run(${name}::main, argv);\n")
    list(APPEND names ${name})
    string(FIND "${rest}" "```cpp\n" start)
  endwhile()
endforeach()
file(CONFIGURE OUTPUT examples.cc CONTENT "@includes@@programs@int main(int, char** argv) {\n@dispatch@  return 1;\n}\n" @ONLY)

add_executable(doc_examples ${CMAKE_CURRENT_BINARY_DIR}/examples.cc)
set_target_properties(doc_examples PROPERTIES UNITY_BUILD OFF)
target_link_libraries(doc_examples PRIVATE Sennit::sennit sennit_harness)
foreach(name IN LISTS names)
  add_test(NAME doc_${name} COMMAND doc_examples ${name})
  set_tests_properties(doc_${name} PROPERTIES ENVIRONMENT "${sennit_test_environment}")
endforeach()
