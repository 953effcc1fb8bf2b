#pragma once

#include "reduce/command.hpp"

namespace sennit::app {

/// `sennit reduce --histogram`.
void run_histogram(const ReduceOptions& options, std::ostream& out);

}  // namespace sennit::app
