#include <fmt/core.h>

#include <array>

#include "common/output_file.hpp"
#include "sem/commands/commands.hpp"

namespace sennit::sem {
namespace {

struct ExampleFile {
  std::string_view path;
  std::string_view text;
};

constexpr auto example = std::to_array<ExampleFile>({
#include "example_files.inc"
});

}  // namespace

void init_case(const std::filesystem::path& folder) {
  for (const ExampleFile& file : example) {
    if (std::filesystem::exists(folder / file.path)) {
      throw std::runtime_error(
          fmt::format("'{}' already exists, and nothing was written; name another folder",
                      (folder / file.path).string()));
    }
  }
  for (const ExampleFile& file : example) {
    app::make_folder((folder / file.path).parent_path());
    app::write_file(folder / file.path, file.text);
  }
  fmt::print("Wrote a case to {}. Look at it with 'sennit sem info', and run it with 'sennit sem run'.\n",
             folder.string());
}

}  // namespace sennit::sem
