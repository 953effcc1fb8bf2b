#pragma once

#include <filesystem>

#include "sem/mesh/mesh.hpp"
#include "sem/text/warn.hpp"

namespace sennit::sem {

/// The most elements that a mesh may have for each rank that reads it.
constexpr std::int64_t element_limit = 1 << 27;

/// Where the Par_file wants absorbing layers.
struct LayerSides {
  bool sides = false;   ///< PML_CONDITIONS
  bool bottom = false;  ///< And not BOTTOM_FREE_SURFACE.
  bool top = false;     ///< And PML_INSTEAD_OF_FREE_SURFACE.
};

/// What the Par_file says about reading a mesh.
struct MeshContext {
  std::filesystem::path tomography_folder{};  ///< TOMOGRAPHY_PATH
  bool tomography_everywhere = false;         ///< MODEL = tomo
  bool anisotropy = false;                    ///< ANISOTROPY, without which a material's flag means nothing.
  LayerSides layers{};
  Warn warn = [](const std::string&) {};
  /// Several, which then all call the reader, may each get an excerpt that is ready for `divide_mesh`.
  Ranks* ranks = &alone();
};

/// Reads a folder of SPECFEM3D's external mesh files, with 8 or 27 nodes an element.
Mesh read_external_mesh(const std::filesystem::path& folder, const MeshContext& context);

/// Holds such a folder's missing boundary files against the shape of the mesh: a file of no faces says that
/// its boundary reflects, and a missing one says nothing. The reader does this, but an excerpt must be
/// divided first.
void check_missing_files(const std::filesystem::path& folder, Mesh& mesh);

/// Reads an ASCII Gmsh file of version 2.2 or 4.1, and the nummaterial_velocity_file beside it. Of several
/// ranks, the first gets all the elements.
Mesh read_gmsh_mesh(const std::filesystem::path& path, const MeshContext& context);

/// Builds the mesh that a Mesh_Par_file in `folder` describes, as SPECFEM3D's internal mesher would.
Mesh build_layered_mesh(const std::filesystem::path& folder, const MeshContext& context);

/// Whether `read_mesh` would find a mesh at `path`.
bool holds_mesh(const std::filesystem::path& path);

/// Whether that would be a folder of external mesh files.
bool holds_external_mesh(const std::filesystem::path& path);

/// Reads a Gmsh file, or a folder with any of the three kinds of mesh, in the order above.
Mesh read_mesh(const std::filesystem::path& path, const MeshContext& context);

}  // namespace sennit::sem
