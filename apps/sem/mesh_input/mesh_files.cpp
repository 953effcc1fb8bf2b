#include "sem/mesh_input/mesh_files.hpp"

#include <fmt/core.h>

#include "sem/mesh_input/tomography.hpp"
#include "sem/text/text_file.hpp"

namespace sennit::sem {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> gmsh_files(const fs::path& path) {
  if (fs::is_regular_file(path)) return {path};
  std::vector<fs::path> files;
  std::error_code no_folder;
  for (const auto& entry : fs::directory_iterator(path, no_folder)) {
    const std::string name = to_upper(entry.path().filename().string());
    if (name.ends_with(".MSH") || name.ends_with(".MSH.XZ")) files.push_back(entry.path());
  }
  return files;
}

Mesh read_any_mesh(const fs::path& path, const MeshContext& context) {
  if (holds_external_mesh(path)) return read_external_mesh(path, context);
  const std::vector<fs::path> gmsh = gmsh_files(path);
  if (gmsh.empty()) return build_layered_mesh(path, context);
  if (gmsh.size() > 1) {
    throw std::runtime_error(
        fmt::format("'{}' holds {} Gmsh files; choose one with --mesh FILE", path.string(), gmsh.size()));
  }
  return read_gmsh_mesh(gmsh[0], context);
}

}  // namespace

bool holds_mesh(const fs::path& path) {
  return !gmsh_files(path).empty() || TextFile::exists(path / "mesh_file") ||
         TextFile::exists(path / "nodes_coords_file") || TextFile::exists(path / "Mesh_Par_file");
}

bool holds_external_mesh(const fs::path& path) {
  return TextFile::exists(path / "mesh_file") ||
         (gmsh_files(path).empty() && !TextFile::exists(path / "Mesh_Par_file"));
}

Mesh read_mesh(const fs::path& path, const MeshContext& context) {
  if (!holds_mesh(path)) {
    throw std::runtime_error(fmt::format(
        "no mesh at '{}': expected a Gmsh file, or a folder with a mesh_file, a .msh file or a Mesh_Par_file",
        path.string()));
  }
  Mesh mesh = read_any_mesh(path, context);
  check_coverage(mesh);
  return mesh;
}

}  // namespace sennit::sem
