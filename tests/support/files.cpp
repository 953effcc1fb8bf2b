#include "support/files.hpp"

#include <doctest/doctest.h>

#include <cstdlib>
#include <fstream>
#include <iterator>

namespace sennit::test {

Scratch::Scratch() {
  std::string pattern = std::filesystem::temp_directory_path() / "sennit-test-XXXXXX";
  REQUIRE(mkdtemp(pattern.data()) != nullptr);
  path_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path Scratch::write(const std::filesystem::path& name, std::string_view bytes) const {
  auto file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

std::string read_file(const std::filesystem::path& path) {
  std::ifstream stream(path, std::ios::binary);
  REQUIRE_MESSAGE(stream.is_open(), path);
  return {std::istreambuf_iterator<char>(stream), {}};
}

std::optional<std::filesystem::path> reference_data(const std::filesystem::path& name) {
  const char* root = std::getenv("SENNIT_REFERENCE_DATA");
  if (root != nullptr && exists(root / name)) return root / name;
  MESSAGE("skipped: SENNIT_REFERENCE_DATA has no ", name);
  return std::nullopt;
}

}  // namespace sennit::test
