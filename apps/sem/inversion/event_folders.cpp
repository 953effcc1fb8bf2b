#include "sem/inversion/event_folders.hpp"

#include <fmt/core.h>

#include <set>
#include <stdexcept>

#include "sem/text/text_file.hpp"

namespace sennit::sem {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> entries_of(const fs::path& folder) {
  std::error_code error;
  std::set<fs::path> paths(fs::directory_iterator(folder, error), {});
  if (error) throw std::system_error(error, fmt::format("cannot list '{}'", folder.string()));
  return paths;
}

/// An editor may add ".txt" unseen, and SPECFEM3D has its files in DATA.
void check_optional_files(const fs::path& event) {
  std::set<fs::path> paths = entries_of(event);
  if (fs::is_directory(event / "DATA")) paths.merge(entries_of(event / "DATA"));
  for (const std::string name : {"STATIONS", "WINDOWS"}) {
    if (TextFile::exists(event / name)) continue;
    for (const fs::path& path : paths) {
      const std::string found = to_upper(path.filename().string());
      if (found != name && found != name + ".TXT") continue;
      throw std::runtime_error(fmt::format("'{}' would not be read; rename it '{}', or remove it",
                                           path.string(), (event / name).string()));
    }
  }
}

}  // namespace

std::vector<fs::path> list_events(const fs::path& events, const fs::path& output) {
  std::error_code no_output_yet;
  if (fs::equivalent(events, output, no_output_yet))
    throw std::runtime_error("the results would be taken for events; choose another folder with --out");
  std::vector<fs::path> folders;
  for (const fs::path& path : entries_of(events)) {
    if (path.filename().string().starts_with('.') || fs::equivalent(path, output, no_output_yet)) continue;
    if (!fs::exists(path))
      throw std::runtime_error(fmt::format("'{}' is a link to '{}', which is missing; restore or remove it",
                                           path.string(), fs::read_symlink(path).string()));
    if (!fs::is_directory(path)) continue;
    check_optional_files(path);
    folders.push_back(path);
  }
  if (!folders.empty()) return folders;
  throw std::runtime_error(
      fmt::format("'{}' holds no events; give each a folder there, with its CMTSOLUTION or FORCESOLUTION and "
                  "its seismograms",
                  events.string()));
}

}  // namespace sennit::sem
