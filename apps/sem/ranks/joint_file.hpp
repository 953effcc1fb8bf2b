#pragma once

#include <functional>

#include "sem/ranks/ranks.hpp"

namespace sennit::sem {

/// Calls `work`. If that throws on any rank, it throws on all, with the message of the lowest.
void fail_together(Ranks& ranks, const std::function<void()>& work);

/// Writes one file, which appears whole or not at all. All ranks give the same number of pieces. The file has
/// the first piece of each rank in turn, then the second of each, and so on. Last come the `rows` of each
/// rank in turn, of which there may be any number. A failure is thrown on all.
void write_jointly(Ranks& ranks, const std::filesystem::path& path, std::span<const std::string_view> pieces,
                   std::span<const std::string_view> rows = {},
                   app::Durability durability = app::Durability::cached);

/// A piece that all ranks know, and that the file is to have once.
inline std::string_view once(const Ranks& ranks, std::string_view piece) {
  return ranks.is_root() ? piece : "";
}

template <class Range>
std::string_view bytes_in(const Range& values) {
  return {reinterpret_cast<const char*>(std::data(values)), std::span(values).size_bytes()};
}

}  // namespace sennit::sem
