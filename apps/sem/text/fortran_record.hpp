#pragma once

// A file of one unformatted Fortran record: floats between two copies of their 32-bit length in bytes. A
// longer record than that can say is cut into parts of the same form, as gfortran does. The first length of a
// part is then negative if another part follows, and the second if another came before.

#include <filesystem>
#include <fstream>
#include <span>
#include <vector>

#include "sem/ranks/ranks.hpp"

namespace sennit::sem {

class FortranRecord {
public:
  explicit FortranRecord(const std::filesystem::path& path);

  /// The number of floats.
  std::int64_t size() const { return starts_.back() / std::int64_t{sizeof(float)}; }
  void read(std::int64_t first, std::span<float> values);

private:
  [[noreturn]] void refuse() const;

  std::filesystem::path path_;
  std::ifstream file_;
  std::vector<std::int64_t> starts_{0};  ///< The first byte of each part, and then the end of the last.
};

std::vector<float> read_fortran_record(const std::filesystem::path& path);

/// The record has the values of each rank in turn.
void write_fortran_record(const std::filesystem::path& path, std::span<const float> values,
                          Ranks& ranks = alone(), std::int64_t part_bytes = 2147483639);

}  // namespace sennit::sem
