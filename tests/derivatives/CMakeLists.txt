sennit_add_test(derivatives
  SOURCES arguments.cpp force.cpp groups.cpp items.cpp library.cpp random.cpp rules.cpp sums.cpp tape.cpp tiles.cpp
  LIBRARIES sennit_waves)
