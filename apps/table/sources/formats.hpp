#pragma once

#include "table/sources/source.hpp"

namespace sennit::app {

/// The reader for these files and folders. Formats that cannot be read are refused by name.
std::unique_ptr<Source> open_source(std::span<const TableFile> files, const CsvOptions& options);

}  // namespace sennit::app
