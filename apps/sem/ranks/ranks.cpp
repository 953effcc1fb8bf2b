#include "sem/ranks/ranks.hpp"

#include <array>
#include <cerrno>
#include <fstream>
#include <numeric>
#include <system_error>
#include <vector>

namespace sennit::sem {

void Ranks::write(const std::filesystem::path& file, std::span<const FilePiece> pieces, app::Durability) {
  std::fstream stream(file, std::ios::binary | std::ios::in | std::ios::out);
  for (const auto& [offset, bytes] : pieces) stream.seekp(offset).write(bytes.data(), std::ssize(bytes));
  if (!stream.flush()) throw std::system_error(errno, std::generic_category());
}

double Ranks::total(double value) {
  sum({&value, 1});
  return value;
}

double Ranks::largest(double value) {
  maximum({&value, 1});
  return value;
}

std::int64_t Ranks::count_before(std::int64_t own) {
  std::vector<double> counts(size());
  counts[rank()] = static_cast<double>(own);
  sum(counts);
  return static_cast<std::int64_t>(std::accumulate(counts.begin(), counts.begin() + rank(), 0.0));
}

std::uint64_t Ranks::checksum(std::uint64_t own) {
  std::array halves{static_cast<double>(own >> 32), static_cast<double>(own & UINT32_MAX)};
  sum(halves);
  return (static_cast<std::uint64_t>(halves[0]) << 32) + static_cast<std::uint64_t>(halves[1]);
}

Ranks& alone() {
  static Ranks process;
  return process;
}

}  // namespace sennit::sem
