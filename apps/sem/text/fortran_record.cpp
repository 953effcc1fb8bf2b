#include "sem/text/fortran_record.hpp"

#include <fmt/core.h>

#include <array>
#include <cstring>

#include "common/output_file.hpp"
#include "sem/text/text_file.hpp"

namespace sennit::sem {

std::vector<float> read_fortran_record(const std::filesystem::path& path) {
  const std::string bytes = read_bytes(path);
  std::uint32_t length = 0;
  if (bytes.size() >= 2 * sizeof length) std::memcpy(&length, bytes.data(), sizeof length);
  if (length + 2 * sizeof length != bytes.size() || length < sizeof(float))
    throw std::runtime_error(path.string() + ": expected one Fortran record of single-precision values");
  std::vector<float> values(length / sizeof(float));
  std::memcpy(values.data(), bytes.data() + sizeof length, values.size() * sizeof(float));
  return values;
}

void write_fortran_record(const std::filesystem::path& path, std::span<const float> values) {
  if (values.size_bytes() > INT32_MAX) {
    throw std::runtime_error(
        fmt::format("cannot write '{}': a Fortran record holds 2 GiB, and this has {} bytes", path.string(),
                    values.size_bytes()));
  }
  const auto length = static_cast<std::uint32_t>(values.size_bytes());
  const std::string_view marker(reinterpret_cast<const char*>(&length), sizeof length);
  app::write_file(
      path,
      std::array{marker, std::string_view(reinterpret_cast<const char*>(values.data()), length), marker});
}

}  // namespace sennit::sem
