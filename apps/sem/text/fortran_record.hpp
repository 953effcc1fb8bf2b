#pragma once

// A file of one unformatted Fortran record: floats between two copies of their 32-bit length in bytes.

#include <filesystem>
#include <span>
#include <vector>

namespace sennit::sem {

std::vector<float> read_fortran_record(const std::filesystem::path& path);
void write_fortran_record(const std::filesystem::path& path, std::span<const float> values);

}  // namespace sennit::sem
