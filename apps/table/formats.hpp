#pragma once

#include "table/source.hpp"

namespace sennit::app {

/// The reader for a folder, or for a file with these contents. Formats that cannot be read are refused by
/// name.
std::unique_ptr<Source> open_source(const std::filesystem::path& path, const Memory& bytes,
                                    const CsvOptions& options);

}  // namespace sennit::app
