add_library(sennit_select STATIC
  commands.cpp explanation.cpp filter.cpp ranks.cpp search.cpp
  data/dataset.cpp data/loaded_table.cpp data/segment.cpp
  formula/binding.cpp formula/bounds.cpp formula/builder.cpp formula/formula.cpp formula/operations.cpp
  formula/program.cpp formula/sums.cpp formula/sums_kernel.cpp formula/values.cpp
  language/expression.cpp language/lexer.cpp language/literals.cpp language/parser.cpp
  packed/pack_file.cpp packed/rounded.cpp
  scan/bitmaps.cpp scan/condition.cpp scan/plain_scan.cpp scan/screen.cpp)
target_link_libraries(sennit_select PUBLIC sennit_table Sennit::sennit PRIVATE PkgConfig::xxhash)
