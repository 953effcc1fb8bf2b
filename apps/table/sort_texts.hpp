#pragma once

#include "table/column.hpp"

namespace sennit::app {

/// Fills `sorted` with the distinct texts in byte order, and returns the new code of each old one.
std::vector<std::int32_t> sort_texts(const Dictionary& texts, Dictionary& sorted);

}  // namespace sennit::app
