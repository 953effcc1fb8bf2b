add_library(sennit_select STATIC
  commands.cpp condition.cpp dataset.cpp explanation.cpp expression.cpp filter.cpp loaded_table.cpp ranks.cpp
  search.cpp segment.cpp
  formula/binding.cpp formula/bounds.cpp formula/builder.cpp formula/formula.cpp formula/operations.cpp
  formula/program.cpp formula/sums.cpp formula/sums_kernel.cpp formula/values.cpp
  language/lexer.cpp language/literals.cpp language/parser.cpp
  packed/pack_file.cpp packed/rounded.cpp
  scan/bitmaps.cpp scan/plain_scan.cpp scan/screen.cpp)
target_link_libraries(sennit_select PUBLIC sennit_table Sennit::sennit PRIVATE PkgConfig::xxhash)
