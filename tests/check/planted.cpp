#include "planted.hpp"

#include <filesystem>
#include <fstream>
#include <set>

namespace sennit::test {
namespace {

/// The marked lines of the test case that holds `call`.
std::set<int> marked_lines(Where call) {
  std::ifstream source(std::filesystem::path(SENNIT_CHECK_TESTS) /
                       std::filesystem::path(call.file).filename());
  std::set<int> marked;
  int number = 0;
  for (std::string line; std::getline(source, line);) {
    ++number;
    if (line.starts_with("TEST_CASE") && number > call.line) break;
    if (line.starts_with("TEST_CASE")) marked.clear();
    if (line.ends_with("// bug")) marked.insert(number);
  }
  return marked;
}

}  // namespace

std::optional<CheckError> error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const CheckError& error) {
    return error;
  }
  return std::nullopt;
}

Finding catch_bug(Kind kind, const std::function<void()>& program, Where call) {
  Finding finding{};
  for (const u64 seed : {2, 1, 0}) {
    const WithOptions options(checker(), {.seed = seed});
    const std::optional<CheckError> error = error_of(program);
    REQUIRE_MESSAGE(error, "nothing was found with seed ", seed);
    const std::string report = error->what();
    INFO("seed ", seed, ": ", report);
    finding = error->finding();
    CHECK(finding.kind == kind);
    std::set<int> lines;
    for (const Finding::Use& use : {finding.use, finding.earlier.value_or(finding.use)}) {
      lines.insert(use.where.line);
      CHECK(report.find(std::string(call.file) + ":" + std::to_string(use.where.line)) != std::string::npos);
    }
    CHECK(lines == marked_lines(call));
  }
  return finding;
}

}  // namespace sennit::test
