#include <stdexcept>

#include "reduce/command.hpp"

// Stands in for the commands on tables in a build that has no Apache Arrow.
namespace sennit::app {
namespace {

[[noreturn]] void absent() {
  throw std::runtime_error(
      "this sennit was built without Apache Arrow, which select, reduce and pack need to read tables; run "
      "scripts/setup-arrow, then configure and build again");
}

}  // namespace

void run_select(const SelectOptions&, std::ostream&, std::ostream&) { absent(); }
void run_pack(const PackFileOptions&, std::ostream&) { absent(); }
void run_reduce(const ReduceOptions&, std::ostream&) { absent(); }

}  // namespace sennit::app
