#include "sem/text/fortran_record.hpp"

#include <algorithm>
#include <array>

#include "sem/ranks/joint_file.hpp"
#include "sem/text/text_file.hpp"

namespace sennit::sem {

constexpr std::int64_t marker_bytes = sizeof(std::int32_t);

FortranRecord::FortranRecord(const std::filesystem::path& path) : path_(path), file_(open_to_read(path)) {
  const auto marker = [&] {
    std::int32_t value = 0;
    if (!file_.read(reinterpret_cast<char*>(&value), marker_bytes)) refuse();
    return std::int64_t{value};
  };
  for (std::int64_t length = -1; length < 0;) {
    length = marker();
    file_.seekg(std::abs(length), std::ios::cur);
    if (length == 0 || std::abs(marker()) != std::abs(length)) refuse();
    starts_.push_back(starts_.back() + std::abs(length));
  }
  if (file_.peek() != EOF || starts_.back() % sizeof(float) != 0) refuse();
}

void FortranRecord::refuse() const {
  throw std::runtime_error(path_.string() + ": expected one Fortran record of single-precision values");
}

void FortranRecord::read(std::int64_t first, std::span<float> values) {
  const std::int64_t begin = first * std::int64_t{sizeof(float)};
  const std::int64_t end = begin + static_cast<std::int64_t>(values.size_bytes());
  for (std::int64_t part = 0; part + 1 < std::ssize(starts_); ++part) {
    const std::int64_t from = std::max(begin, starts_[part]), to = std::min(end, starts_[part + 1]);
    if (from >= to) continue;
    file_.seekg(from + (2 * part + 1) * marker_bytes);
    if (!file_.read(reinterpret_cast<char*>(values.data()) + (from - begin), to - from)) refuse();
  }
}

std::vector<float> read_fortran_record(const std::filesystem::path& path) {
  FortranRecord record(path);
  std::vector<float> values(record.size());
  record.read(0, values);
  return values;
}

void write_fortran_record(const std::filesystem::path& path, std::span<const float> values, Ranks& ranks,
                          std::int64_t part_bytes) {
  const std::string_view own = bytes_in(values);
  const std::int64_t before = ranks.count_before(std::ssize(own));
  const std::int64_t size = ranks.count(own.size());
  std::vector<std::array<std::int32_t, 2>> markers((size + part_bytes - 1) / part_bytes);
  std::vector<std::string_view> pieces;
  for (std::int64_t start = 0; start < size; start += part_bytes) {
    const auto length = static_cast<std::int32_t>(std::min(part_bytes, size - start));
    const std::span ends = markers[start / part_bytes] = {start + length < size ? -length : length,
                                                          start > 0 ? -length : length};
    const auto here = [&](std::int64_t place) {
      return std::clamp<std::int64_t>(place - before, 0, std::ssize(own));
    };
    pieces.insert(pieces.end(), {once(ranks, bytes_in(ends.first(1))),
                                 own.substr(0, here(start + length)).substr(here(start)),
                                 once(ranks, bytes_in(ends.last(1)))});
  }
  write_jointly(ranks, path, pieces);
}

}  // namespace sennit::sem
