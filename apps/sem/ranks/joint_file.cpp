#include "sem/ranks/joint_file.hpp"

#include <fmt/core.h>

#include <optional>
#include <stdexcept>
#include <utility>

#include "sem/ranks/mail.hpp"

namespace sennit::sem {
namespace {

std::string first_text(Ranks& ranks, std::string_view own) {
  const std::vector<char> text = of_first_rank(ranks, std::vector(own.begin(), own.end()));
  return {text.begin(), text.end()};
}

}  // namespace

void fail_together(Ranks& ranks, const std::function<void()>& work) {
  if (ranks.size() == 1) return work();
  std::string failure;
  try {
    work();
  } catch (const std::runtime_error& error) {
    failure = error.what();
  }
  if (ranks.any(!failure.empty())) throw std::runtime_error(first_text(ranks, failure));
}

void write_jointly(Ranks& ranks, const std::filesystem::path& path, std::span<const std::string_view> pieces,
                   std::span<const std::string_view> rows, app::Durability durability) {
  if (ranks.size() == 1) {
    std::vector all(pieces.begin(), pieces.end());
    all.insert(all.end(), rows.begin(), rows.end());
    return app::write_file(path, all, durability);
  }
  std::vector<FilePiece> placed;
  std::int64_t start = 0;
  for (const std::string_view piece : pieces) {
    placed.push_back({start + ranks.count_before(std::ssize(piece)), piece});
    start += ranks.count(piece.size());
  }
  std::int64_t own_size = 0;
  for (const std::string_view row : rows) own_size += std::ssize(row);
  start += ranks.count_before(own_size);
  for (const std::string_view row : rows)
    placed.push_back({std::exchange(start, start + std::ssize(row)), row});

  std::optional<app::OutputFile> file;
  fail_together(ranks, [&] {
    if (ranks.is_root()) file.emplace(path);
  });
  const std::string temporary = first_text(ranks, file ? absolute(file->path()).string() : "");
  fail_together(ranks, [&] {
    try {
      ranks.write(temporary, placed, durability);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("cannot write '{}': {}", path.string(), error.what()));
    }
  });
  fail_together(ranks, [&] {
    if (file) file->commit();
  });
}

}  // namespace sennit::sem
