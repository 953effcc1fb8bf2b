#pragma once

#include <filesystem>

#include "sem/mesh_input/mesh_files.hpp"

namespace sennit::sem {

/// The material that a SPECFEM3D tomography file describes: values on a grid, interpolated linearly and held
/// constant beyond it. Throws if the file contradicts itself. Several ranks share its rows: see
/// `Material::fetch_model`.
Material read_tomography(const std::filesystem::path& path, Medium medium, const MeshContext& context);

/// Throws if much of a material lies beyond the grid of its file.
void check_coverage(const Mesh& mesh);

}  // namespace sennit::sem
